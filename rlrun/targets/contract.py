"""What a target can read, which keys it has, and where it fits."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np

from rlrun.choice import Keys, arguments_for, hints_of, mistake, own_keys, reads_of
from rlrun.compiler import Constant
from rlrun.compiler.origin import is_users
from rlrun.errors import InputError
from rlrun.exploration.behavior import SUM_TOLERANCE
from rlrun.modes import Mode
from rlrun.targets.inputs import Steps
from rlrun.targets.returns import ActionReturn, Greedy, Return
from rlrun.values import END, Array, NonNegative, Range

_EVERYWHERE = {"rewards", "discounts"}
_OF_NEXT_STATE = {"q_next", "q_next_online", "pi_next"}  # a target that reads none of these is on-policy
_ACTION_VALUES = {*_OF_NEXT_STATE, "q", "q_frozen", "q_other"}
PROVIDED = {
    Mode.PREDICTION: {*_EVERYWHERE, "rho", "pi", "mu"},
    Mode.ACTION_VALUES: {*_EVERYWHERE, *_ACTION_VALUES, "actions", "next_action", "pi", "mu"},
    Mode.DISCRETE_ACTOR: {*_EVERYWHERE, "rho", "v_next"},
    Mode.CONTINUOUS_ACTOR: {*_EVERYWHERE, "rho", "v_next"},
}
INPUTS = sorted(set.union(*PROVIDED.values()))
Policy = Literal["greedy", "softmax", "behavior", "task"]
# Any target gets one of these as a key by giving it a default in its YAML file.
WINDOW_KEYS = {"n": Annotated[int, Range(1, 10_000)], "window": Literal["rollout", "sliding"]}


class Target:
    """A target with the values of its keys. `policy` is the one that action values are about."""

    arguments: Constant[dict[str, Any]]

    def __init__(
        self, name: str, function: Callable[..., Any], values: Mapping[str, Any], policy: str = "greedy"
    ) -> None:
        self.name, self.function, self.is_users = name, function, is_users(function)
        self.reads, self.arguments = reads_of(function, INPUTS), arguments_for(function, values)
        self.returns = hints_of(function).get("return")
        self.n, self.sliding = values.get("n", 1), values.get("window", "sliding") == "sliding"
        self.policy = values.get("policy") or policy
        self.temperature = 1.0 if values.get("temperature") is None else values["temperature"]
        self.corrects = bool({"rho", "pi", "mu"} & set(self.reads))  # for the behaviour, by itself
        self.estimators = 2 if "q_other" in self.reads else 1
        if values.get("temperature") is not None and self.policy != "softmax" and "temperature" not in self.arguments:
            raise InputError("target.temperature is for target.policy=softmax.")

    def __call__(self, steps: Steps) -> Any:
        result = self.function(**{name: getattr(steps, name) for name in self.reads}, **self.arguments)
        if self.is_users:
            self._check(result, steps)
        return result

    def _check(self, result: Any, steps: Steps) -> None:
        if not isinstance(result, self.returns):  # type: ignore[arg-type]
            raise InputError(f"target={self.name} must return what its annotation says.")
        if not isinstance(result.steps, int | np.integer) or not 1 <= result.steps <= steps.window.length(steps.time):
            raise InputError(f"target={self.name} must return `steps` from 1 to the length of its window.")
        if not result.discount >= 0:
            raise InputError(f"target={self.name} must return a discount of at least 0.")
        if isinstance(result, ActionReturn):
            self._check_action(result, steps)

    def _check_action(self, result: ActionReturn, steps: Steps) -> None:
        action, count = result.action, steps.estimates.actions
        if isinstance(action, int | np.integer):
            if not 0 <= action < count:
                raise InputError(f"target={self.name} returned an action that the task does not have.")
        elif not _is_row(action.values if isinstance(action, Greedy) else action, count):
            raise InputError(
                f"target={self.name} must return an action's number, Greedy, or a probability for each action."
            )
        elif isinstance(action, np.ndarray):
            # After a termination `pi_next` is all 0, and no action's value counts.
            has_ended = steps.window[steps.time + result.steps - 1].next_state == END
            if result.discount > 0 and not has_ended and not _are_probabilities(action):
                raise InputError(f"target={self.name} returned probabilities that are negative or do not sum to 1.")
        if result.values is not None and not _is_row(result.values, count):
            raise InputError(f"target={self.name} must return as `values` a vector with a value for each action.")

    def weight(self, steps: Steps, result: Return) -> float:
        """The learner's ρ."""
        return result.rho if self.corrects else result.rho * steps.rho[: result.steps].prod()


def _is_row(value: Any, actions: int) -> bool:
    return isinstance(value, np.ndarray) and len(value) == actions


def _are_probabilities(row: Array) -> bool:
    return bool(abs(row.sum() - 1) < SUM_TOLERANCE and (row > -SUM_TOLERANCE).all())


@dataclass(frozen=True)
class TargetDefinition:
    """What a target's YAML file says."""

    function: Callable[..., Any]
    declared: Sequence[str] = ()  # the names that it gives defaults to
    learns_about: str | None = None

    @property
    def modes(self) -> tuple[Mode, ...]:
        reads, returns = set(reads_of(self.function, INPUTS)), hints_of(self.function).get("return")
        if returns not in (Return, ActionReturn):
            raise mistake(self.function, "needs `-> Return` or `-> ActionReturn`, to say what it bootstraps from.")
        kind = [mode for mode in Mode if (mode is Mode.ACTION_VALUES) == (returns is ActionReturn)]
        if not (modes := tuple(mode for mode in kind if reads <= PROVIDED[mode])):
            missing = min((sorted(reads - PROVIDED[mode]) for mode in kind), key=len)[0]
            offered = "; ".join(f"in {mode}, {', '.join(sorted(PROVIDED[mode]))}" for mode in kind[:2])
            raise mistake(self.function, f"reads {missing}, but with -> {returns.__name__} it can read: {offered}.")
        return modes

    @property
    def keys(self) -> Keys:
        own = own_keys(self.function, INPUTS)
        keys: Keys = {
            name: (annotation, own[name][1] if name in own else None)
            for name, annotation in WINDOW_KEYS.items()
            if name in own or name in self.declared
        }
        keys |= {name: key for name, key in own.items() if name not in keys}
        if "pi_next" in reads_of(self.function, INPUTS):
            keys = keys | {"policy": (Policy | None, None), "temperature": (NonNegative | None, None)} | keys
        return keys

    def build(self, name: str, values: Mapping[str, Any]) -> Target:
        on_policy = not _OF_NEXT_STATE & set(reads_of(self.function, INPUTS))
        return Target(name, self.function, values, self.learns_about or ("behavior" if on_policy else "greedy"))
