"""Multilayer perceptrons in place of a learner's weight vectors, with the learner's function unchanged."""
