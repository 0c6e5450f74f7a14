"""Corrections to the numbers of rlrun's own tasks, learners, explorations and targets.

Stored results know a built-in by its function's name and its revision, so that rewriting its code costs nobody their
results. A change that does alter its numbers must raise its revision here.
"""

REVISIONS: dict[str, int] = {}  # such as {"gemetd": 2}. A function that is not listed is at revision 1
