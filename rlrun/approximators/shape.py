"""What an approximator is asked for."""

from dataclasses import dataclass

from rlrun.tasks.features.observations import Observations
from rlrun.tasks.features.tables import SparseFeatures

# One set of features. Only networks can read observations.
Features = SparseFeatures | Observations


@dataclass(frozen=True)
class Shape:
    """How many values and weight sets an approximator needs, and what its transitions look like."""

    actions: int = 1
    weight_sets: int = 1
    has_targets: bool = False  # whether each weight set has a target copy, which is numbered `weight_sets` higher
    has_x_next: bool = True  # false where the bootstrap value is part of the reward, and x' has no other use
    acting: str = "w"  # the field that `values` reads
    mixtures: tuple[str, ...] = ()  # the vectors of a transition that can have a weight on each action
