"""Step rules: what becomes of the step αg that a learner asks for. A rule's fields are its config keys.

They are plain arithmetic on each component, so they run on NumPy values and on the engine's symbols alike.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Annotated, Any, ClassVar

from numpy import sqrt

from rlrun.values import NonNegative, Range

ADAGRAD_EPSILON = 1e-8

Memory = Mapping[str, Any]  # all of it starts at 0
Persistence = Annotated[float, Range(0, 1 - 1e-9)]  # at 1, a running mean would never leave 0
Epsilon = Annotated[float, Range(1e-30)]


@dataclass(frozen=True)
class Constant:
    """The step as it is. The other rules change some of these three parts."""

    counters: ClassVar[tuple[str, ...]] = ()  # the numbers that it keeps, once for all the weights
    moments: ClassVar[tuple[str, ...]] = ()  # what it keeps for each weight

    def factor(self, counters: Memory) -> Any:
        """On every step size, from the counters before this update."""
        return 1

    def counted(self, counters: Memory) -> Memory:
        """The counters with this update."""
        return {}

    def adapted(self, step: Any, g: Any, moments: Memory, counters: Memory) -> tuple[Any, Memory]:
        """The step to take in place of `step`, which is αg, and the new moments. The counters include this update."""
        return step, {}


@dataclass(frozen=True)
class Decay(Constant):
    """α / (1 + t/τ)^p, after t updates."""

    counters = ("updates",)
    decay_time: Annotated[float, Range(1e-9)] = 1000
    decay_power: NonNegative = 1

    def factor(self, counters: Memory) -> Any:
        return (1 + counters["updates"] / self.decay_time) ** -self.decay_power

    def counted(self, counters: Memory) -> Memory:
        return {"updates": counters["updates"] + 1}


@dataclass(frozen=True)
class Adagrad(Constant):
    """Duchi, Hazan and Singer, JMLR 12, 2011."""

    moments = ("squares",)

    def adapted(self, step: Any, g: Any, moments: Memory, counters: Memory) -> tuple[Any, Memory]:
        squares = moments["squares"] + g * g
        return step / (sqrt(squares) + ADAGRAD_EPSILON), {"squares": squares}


@dataclass(frozen=True)
class RMSProp(Constant):
    """Tieleman and Hinton, 2012."""

    moments = ("squares",)
    rmsprop_beta: Persistence = 0.99
    rmsprop_epsilon: Epsilon = 1e-8

    def adapted(self, step: Any, g: Any, moments: Memory, counters: Memory) -> tuple[Any, Memory]:
        squares = _running_mean(moments["squares"], g * g, self.rmsprop_beta)
        return step / (sqrt(squares) + self.rmsprop_epsilon), {"squares": squares}


@dataclass(frozen=True)
class Adam(Constant):
    """Kingma and Ba, ICLR 2015. A mean's bias, 1 − βᵗ, is the same running mean of ones, which needs no power."""

    counters = ("mean_bias", "squares_bias")
    moments = ("mean", "squares")
    adam_beta1: Persistence = 0.9
    adam_beta2: Persistence = 0.999
    adam_epsilon: Epsilon = 1e-8

    def counted(self, counters: Memory) -> Memory:
        return {
            "mean_bias": _running_mean(counters["mean_bias"], 1, self.adam_beta1),
            "squares_bias": _running_mean(counters["squares_bias"], 1, self.adam_beta2),
        }

    def adapted(self, step: Any, g: Any, moments: Memory, counters: Memory) -> tuple[Any, Memory]:
        mean = _running_mean(moments["mean"], step, self.adam_beta1)
        squares = _running_mean(moments["squares"], g * g, self.adam_beta2)
        scale = sqrt(squares * (1 / counters["squares_bias"])) + self.adam_epsilon
        return mean * (1 / counters["mean_bias"]) / scale, {"mean": mean, "squares": squares}


def _running_mean(mean: Any, value: Any, beta: Any) -> Any:
    return beta * mean + (1 - beta) * value


STEP_RULES: dict[str, type[Constant]] = {
    rule.__name__.lower(): rule for rule in (Constant, Decay, Adagrad, RMSProp, Adam)
}
RULE_OF_KEY = {key.name: name for name, rule in STEP_RULES.items() for key in fields(rule)}
