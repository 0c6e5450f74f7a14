"""Builds each job into a Problem, and notes what it was built from."""
