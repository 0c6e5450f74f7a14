"""Following a policy as it is."""

from rlrun.values import Array


def task_behavior(behavior: Array) -> Array:
    """Follow the task's own behaviour policy."""
    return behavior


def actors_policy(actor: Array) -> Array:
    """Follow the policy that the actor has learned."""
    return actor
