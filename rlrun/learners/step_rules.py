"""Step rules: what becomes of the step αg that a learner asks for. A rule's fields are its config keys.

They are plain arithmetic on each component, so they run on NumPy values and on the engine's symbols alike.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Annotated, Any, ClassVar

from numpy import sqrt

from rlrun.values import NonNegative, Range

ADAGRAD_EPSILON = 1e-8

Value = Any  # a NumPy number or vector, or the engine's stand-in for one
Memory = Mapping[str, Value]  # what a rule keeps between updates. All of it starts at 0
Persistence = Annotated[float, Range(0, 1 - 1e-9)]  # at 1, a running mean would never leave 0
Epsilon = Annotated[float, Range(1e-30)]


@dataclass(frozen=True)
class Constant:
    """The rule that takes each step as it is. The other rules override some of its three methods."""

    counters: ClassVar[tuple[str, ...]] = ()  # the numbers that it keeps, once for all the weights
    moments: ClassVar[tuple[str, ...]] = ()  # what it keeps for each weight

    def factor(self, counters: Memory) -> Value:
        """Return the factor on every step size, given the counters before this update."""
        return 1

    def counted(self, counters: Memory) -> Memory:
        """Return the counters after this update."""
        return {}

    def adapted(self, step: Value, g: Value, moments: Memory, counters: Memory) -> tuple[Value, Memory]:
        """Return the step to take in place of `step`, which is αg, and the new moments.

        The counters already include this update.
        """
        return step, {}


@dataclass(frozen=True)
class Decay(Constant):
    """Shrinks the step size to α / (1 + t/τ)^p after t updates."""

    counters = ("updates",)
    decay_time: Annotated[float, Range(1e-9)] = 1000
    decay_power: NonNegative = 1

    def factor(self, counters: Memory) -> Value:
        return (1 + counters["updates"] / self.decay_time) ** -self.decay_power

    def counted(self, counters: Memory) -> Memory:
        return {"updates": counters["updates"] + 1}


@dataclass(frozen=True)
class Adagrad(Constant):
    """Divides each weight's step by the root of its sum of g². Duchi, Hazan and Singer, JMLR 12, 2011."""

    moments = ("squares",)

    def adapted(self, step: Value, g: Value, moments: Memory, counters: Memory) -> tuple[Value, Memory]:
        squares = moments["squares"] + g * g
        return step / (sqrt(squares) + ADAGRAD_EPSILON), {"squares": squares}


@dataclass(frozen=True)
class RMSProp(Constant):
    """Divides each weight's step by the root of its running mean of g². Tieleman and Hinton, 2012."""

    moments = ("squares",)
    rmsprop_beta: Persistence = 0.99
    rmsprop_epsilon: Epsilon = 1e-8

    def adapted(self, step: Value, g: Value, moments: Memory, counters: Memory) -> tuple[Value, Memory]:
        squares = _running_mean(moments["squares"], g * g, self.rmsprop_beta)
        return step / (sqrt(squares) + self.rmsprop_epsilon), {"squares": squares}


@dataclass(frozen=True)
class Adam(Constant):
    """Divides a running mean of the steps by the root of a running mean of g². Kingma and Ba, ICLR 2015.

    Both means are corrected for starting at 0. The bias 1 − βᵗ is the same running mean of ones, which needs no power.
    """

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

    def adapted(self, step: Value, g: Value, moments: Memory, counters: Memory) -> tuple[Value, Memory]:
        mean = _running_mean(moments["mean"], step, self.adam_beta1)
        squares = _running_mean(moments["squares"], g * g, self.adam_beta2)
        scale = sqrt(squares * (1 / counters["squares_bias"])) + self.adam_epsilon
        return mean * (1 / counters["mean_bias"]) / scale, {"mean": mean, "squares": squares}


def _running_mean(mean: Value, value: Value, beta: Value) -> Value:
    return beta * mean + (1 - beta) * value


STEP_RULES: dict[str, type[Constant]] = {
    "constant": Constant,
    "decay": Decay,
    "adagrad": Adagrad,
    "rmsprop": RMSProp,
    "adam": Adam,
}


def _rule_of_each_key() -> dict[str, str]:
    rules = {}
    for name, rule in STEP_RULES.items():
        for key in fields(rule):
            rules[key.name] = name
    return rules


RULE_OF_KEY = _rule_of_each_key()  # such as "adam" for "adam_beta1"
