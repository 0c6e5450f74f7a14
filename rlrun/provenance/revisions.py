"""Corrections to the numbers of rlrun's own tasks, learners, explorations and targets.

Stored results know a built-in by its function's name and its revision, so that rewriting its code costs nobody their
results. A change that does alter its numbers must raise its revision here.
"""

REVISIONS: dict[str, int] = {}  # by the function's name; 1 where it is not listed
