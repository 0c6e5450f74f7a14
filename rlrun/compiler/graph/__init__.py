"""Turns a learner's function into machine code: for many settings side by side, or for many features."""
