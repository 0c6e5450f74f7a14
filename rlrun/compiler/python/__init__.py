"""Compiles plain Python loops, once for each combination of the objects that they are given."""
