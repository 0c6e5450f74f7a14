"""Prediction: the loop of a shared trajectory, from which every setting of a grid learns."""
