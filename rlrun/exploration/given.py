"""Following a policy as it is."""

from rlrun.values import Array


def task_behavior(behavior: Array) -> Array:
    return behavior


def actors_policy(actor: Array) -> Array:
    return actor
