"""Prediction: the loop of a shared trajectory, from which every setting of a grid learns.

Start with problem.py. A run's steps come from trajectory.py, and stream.py makes them into transitions. The settings
then learn from those side by side (lanes.py, with its loop in tile.py), or one at a time (one_by_one.py, with its loop
in predictor.py).
"""
