"""The ways of learning."""

from enum import StrEnum


class Mode(StrEnum):
    """The four choices fit together if they have one of these in common."""

    PREDICTION = "prediction"
    ACTION_VALUES = "action_values"
    DISCRETE_ACTOR = "discrete_actor"
    CONTINUOUS_ACTOR = "continuous_actor"
