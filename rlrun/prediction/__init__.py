"""Prediction: every setting of a grid learns from the same trajectory."""
