"""The ways of learning."""

from enum import StrEnum


class Mode(StrEnum):
    """A way of learning. A task, a learner, an exploration and a target fit together if they have one in common."""

    PREDICTION = "prediction"  # learning the state values of a given policy
    ACTION_VALUES = "action_values"  # control, by acting on learned action values
    DISCRETE_ACTOR = "discrete_actor"  # control, by learning a policy over a few actions
    CONTINUOUS_ACTOR = "continuous_actor"  # control, by learning a policy over actions that are real numbers
