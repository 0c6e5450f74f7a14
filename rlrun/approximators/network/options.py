"""The keys under `network`."""

from dataclasses import dataclass
from typing import Annotated, Literal

from rlrun.values import Range

MAX_WIDTH = 4096


@dataclass(frozen=True)
class Network:
    """A kind of multilayer perceptron. docs/networks.md says what each key means."""

    hidden: list[Annotated[int, Range(1, MAX_WIDTH)]]
    activation: Literal["relu", "leaky_relu", "tanh"] = "relu"
    layer_norm: bool = False
    secondary: Literal["separate", "head"] = "separate"
    init: Literal["uniform", "truncated_normal", "sparse"] = "uniform"
    normalize: bool | None = None  # off by default
