"""What a target can read, which keys it has, and where it fits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from rlrun.choice import Keys, KeyValues, arguments_for, own_keys, reads_of
from rlrun.compiler import Constant
from rlrun.compiler.origin import is_users
from rlrun.errors import InputError
from rlrun.exploration.behavior import SUM_TOLERANCE
from rlrun.modes import Mode
from rlrun.signatures import hints_of, mistake
from rlrun.targets.inputs import Steps
from rlrun.targets.returns import ActionReturn, Greedy, Return
from rlrun.values import END, Array, Key, NonNegative, Range

TargetFunction = Callable[..., Return | ActionReturn]
Policy = Literal["greedy", "softmax", "behavior", "task"]
WindowKind = Literal["rollout", "sliding"]

# The inputs that each way of learning provides. docs/own-target.md says what each one holds.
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

# Any target gets one of these as a key by giving it a default in its YAML file.
WINDOW_KEYS = {"n": Annotated[int, Range(1, 10_000)], "window": WindowKind}


class Target:
    """A target with the values of its keys. Calling it on a step's window gives that step's return."""

    arguments: Constant[KeyValues]

    def __init__(self, name: str, function: TargetFunction, values: KeyValues, policy: str = "greedy") -> None:
        """`policy` is the one that action values are about, unless `values` names another."""
        self.name = name
        self.function = function
        self.is_users = is_users(function)
        self.reads = reads_of(function, INPUTS)
        self.arguments = arguments_for(function, values)
        self.return_type: type = hints_of(function).get("return", Return)
        self.n: int = values.get("n", 1)
        self.sliding: bool = values.get("window", "sliding") == "sliding"
        self.policy: str = values.get("policy") or policy
        self.corrects_for_behavior = any(name in self.reads for name in ("rho", "pi", "mu"))
        self.estimators = 2 if "q_other" in self.reads else 1  # Double Q keeps two estimates of the values

        self.temperature = 1.0  # of a softmax target policy
        if values.get("temperature") is not None:
            self.temperature = values["temperature"]
            if self.policy != "softmax" and "temperature" not in self.arguments:
                raise InputError("target.temperature is for target.policy=softmax.")

    def __call__(self, steps: Steps) -> Return | ActionReturn:
        inputs = {name: getattr(steps, name) for name in self.reads}
        result = self.function(**inputs, **self.arguments)
        if self.is_users:
            self._check(result, steps)
        return result

    def weight(self, steps: Steps, result: Return) -> float:
        """Return the ρ that the learner gets. Unless the target corrects for the behaviour, that has all the ratios."""
        if self.corrects_for_behavior:
            return result.rho
        return result.rho * steps.rho[: result.steps].prod()

    def _check(self, result: Return | ActionReturn, steps: Steps) -> None:
        if not isinstance(result, self.return_type):
            raise InputError(f"target={self.name} must return what its annotation says.")
        if not isinstance(result.steps, int | np.integer) or not 1 <= result.steps <= steps.length:
            raise InputError(f"target={self.name} must return `steps` from 1 to the length of its window.")
        if not result.discount >= 0:
            raise InputError(f"target={self.name} must return a discount of at least 0.")
        if isinstance(result, ActionReturn):
            assert steps.estimates is not None
            self._check_action(result.action, steps.estimates.actions)
            self._check_probabilities(result, steps)
            if result.values is not None and not _is_row(result.values, steps.estimates.actions):
                raise InputError(f"target={self.name} must return as `values` a vector with a value for each action.")

    def _check_action(self, action: object, actions: int) -> None:
        if isinstance(action, int | np.integer):
            if not 0 <= action < actions:
                raise InputError(f"target={self.name} returned an action that the task does not have.")
            return
        row = action.values if isinstance(action, Greedy) else action
        if not _is_row(row, actions):
            raise InputError(
                f"target={self.name} must return an action's number, Greedy, or a probability for each action."
            )

    def _check_probabilities(self, result: ActionReturn, steps: Steps) -> None:
        if not isinstance(result.action, np.ndarray):
            return
        # After a termination `pi_next` is all 0, and no action's value counts.
        has_terminated = steps.window[steps.time + result.steps - 1].next_state == END
        if result.discount > 0 and not has_terminated and not _are_probabilities(result.action):
            raise InputError(f"target={self.name} returned probabilities that are negative or do not sum to 1.")


def _is_row(value: object, actions: int) -> bool:
    return isinstance(value, np.ndarray) and len(value) == actions


def _are_probabilities(row: Array) -> bool:
    return bool(abs(row.sum() - 1) < SUM_TOLERANCE and (row > -SUM_TOLERANCE).all())


@dataclass(frozen=True)
class TargetDefinition:
    """What a target's YAML file says."""

    function: TargetFunction
    declared: Sequence[str] = ()  # the names that the file gives defaults to
    learns_about: str | None = None  # the default of target.policy

    @property
    def modes(self) -> tuple[Mode, ...]:
        """The ways of learning that take the kind of return that it gives, and provide all that it reads."""
        returns = hints_of(self.function).get("return")
        if returns is ActionReturn:
            candidates = [Mode.ACTION_VALUES]
        elif returns is Return:
            candidates = [Mode.PREDICTION, Mode.DISCRETE_ACTOR, Mode.CONTINUOUS_ACTOR]
        else:
            raise mistake(self.function, "needs `-> Return` or `-> ActionReturn`, to say what it bootstraps from.")
        fitting = tuple(mode for mode in candidates if self._reads <= PROVIDED[mode])
        if not fitting:
            raise self._reads_too_much(candidates, returns)
        return fitting

    @property
    def keys(self) -> Keys:
        """All its config keys: the window's, the function's own, and the target policy's if it reads `pi_next`."""
        own = own_keys(self.function, INPUTS)
        keys = {}
        for name, annotation in WINDOW_KEYS.items():
            if name in own:
                keys[name] = Key(annotation, own[name].default)
            elif name in self.declared:
                keys[name] = Key(annotation, None)
        for name, key in own.items():
            keys.setdefault(name, key)
        if "pi_next" in self._reads:
            keys.setdefault("policy", Key(Policy | None, None))
            keys.setdefault("temperature", Key(NonNegative | None, None))
        return keys

    def build(self, name: str, values: KeyValues) -> Target:
        """Return the target with these values of its keys."""
        if self.learns_about:
            policy = self.learns_about
        elif self._reads & _OF_NEXT_STATE:
            policy = "greedy"
        else:
            policy = "behavior"
        return Target(name, self.function, values, policy)

    @property
    def _reads(self) -> set[str]:
        return set(reads_of(self.function, INPUTS))

    def _reads_too_much(self, candidates: list[Mode], returns: type) -> InputError:
        closest = min(candidates, key=lambda mode: len(self._reads - PROVIDED[mode]))
        missing = min(self._reads - PROVIDED[closest])
        offers = []
        for mode in candidates[:2]:  # both kinds of actor provide the same
            offers.append(f"in {mode}, {', '.join(sorted(PROVIDED[mode]))}")
        complaint = f"reads {missing}, but with -> {returns.__name__} it can read: {'; '.join(offers)}."
        return mistake(self.function, complaint)
