"""What an approximator is asked for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Shape:
    """What an approximator is asked for."""

    actions: int = 1
    weight_sets: int = 1
    has_targets: bool = False  # whether each member has a target copy, which is numbered `members` higher
    has_x_next: bool = True  # false where other weights give the bootstrap value, and x' has no other use
    acting: str = "w"  # the field that `values` reads
    mixtures: tuple[str, ...] = ()  # the vectors of a transition that can have a weight on each action
