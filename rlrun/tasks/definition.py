"""A user's finite MDP, whether from a file or from arrays, and the checks that it must pass."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rlrun.errors import InputError
from rlrun.notices import notify
from rlrun.tasks.exact import TargetPolicy, refuse_endless
from rlrun.tasks.inputs.feature_table import checked_features
from rlrun.tasks.model import Model
from rlrun.tasks.task import ControlTask, PredictionTask, Task, World
from rlrun.values import Array

MAX_STATES = 100_000
MAX_PAIRS = 5_000_000  # states × actions
MAX_OUTCOMES = 20_000_000
SUM_TOLERANCE = 1e-6
POLICIES = ("behavior_policy", "target_policy")

Place = tuple[Any, ...]  # a section's name, then perhaps a state and an action


def check_size(states: int, actions: int, outcomes: int, source: object) -> None:
    for count, limit, what in (
        (states, MAX_STATES, "states"),
        (states * actions, MAX_PAIRS, "pairs of a state and an action"),
        (outcomes, MAX_OUTCOMES, "transitions"),
    ):
        if count > limit:
            raise InputError(f"{source} has {count:,} {what}. The limit is {limit:,}.")


@dataclass(frozen=True, eq=False)
class Definition:
    source: str
    states: tuple[str, ...]
    actions: tuple[str, ...]
    gamma: float
    start: Array
    outcomes: Array  # rows of state, action, probability, next state and reward
    policies: Mapping[str, Array]  # both of POLICIES, the behaviour alone, or neither
    features: Array | None = None
    interest: Array | None = None
    numbered: bool = False  # whether a log may give actions by number
    lines: Mapping[Place, int] = field(default_factory=dict)

    def build(self) -> tuple[Task, ...]:
        """The task for prediction, if there are policies, and the task for control."""
        model = self._model()
        sets = {}
        if self.features is not None:
            sets["given"] = checked_features(self.features, self.states, self._where("features"))
        if self.interest is not None:
            self._refuse_negative("interest", self.interest)
        control = ControlTask(self.gamma, World(model), sets, source=self.source, interest=self.interest)
        if not self.policies:
            return (control,)
        if "target_policy" not in self.policies:
            notify(
                f"{self.source} has a behavior_policy but no target_policy, so it is for control only. "
                "exploration=behavior follows it, as off-policy actors do by default."
            )
            return (replace(control, behavior=self._policy("behavior_policy", model)),)
        behavior, target = self._policies(model)
        questions = (TargetPolicy(target),)
        prediction = PredictionTask(model, self.gamma, behavior, questions, sets, self.interest, source=self.source)
        return prediction, replace(control, behavior=behavior, target_policy=target)

    def _model(self) -> Model:
        if not 0 <= self.gamma <= 1:
            raise self._error(("gamma",), f"gamma is {self.gamma:g}, but must be from 0 to 1.")
        self._refuse_negative("start", self.start)
        self._refuse_bad_sums("start", np.array(self.start.sum()), True)
        pairs, shape = tuple(self.outcomes[:, :2].T.astype(int)), (len(self.states), len(self.actions))
        least, total, listed, rewards = np.zeros((4, *shape))
        with np.errstate(invalid="ignore"):
            np.minimum.at(least, pairs, self.outcomes[:, 2])
            for sums, values in ((total, self.outcomes[:, 2]), (listed, 1), (rewards, 0 * self.outcomes[:, 4])):
                np.add.at(sums, pairs, values)
        self._refuse_negative("transitions", least)
        self._refuse_bad_sums("transitions", total, listed > 0)
        if place := _first("transitions", np.isnan(rewards)):
            raise self._error(place, f"a reward{self._of(place)} is not a finite number.")
        model = Model(self.states, self.actions, self.start, self.outcomes, numbered=self.numbered)
        reached = model.reachable(model.start > 0, model.uniform_policy)
        if place := _first("transitions", reached & ~model.allowed.any(axis=1)):
            raise self._error(place, f"state {self.states[place[1]]} has no action, and is not marked as terminal.")
        if self.gamma == 1:
            refuse_endless(model, model.uniform_policy, reached, "under any policy", self._where("gamma"))
        return model

    def _policies(self, model: Model) -> tuple[Array, Array]:
        if "behavior_policy" not in self.policies:
            raise self._error(("target_policy",), "there is a target_policy but no behavior_policy. Give both.")
        behavior, target = (self._policy(name, model) for name in POLICIES)
        reached = model.reachable(model.start > 0, behavior)
        if place := _first("target_policy", reached[:, None] & (target > 0) & (behavior == 0)):
            raise self._error(
                place,
                f"target_policy takes action {self.actions[place[2]]} in state {self.states[place[1]]}, but "
                "behavior_policy never does, so its value cannot be learned. Give it a probability above 0 there.",
            )
        if self.gamma == 1:
            refuse_endless(model, target, reached, "under target_policy", self._where("target_policy"))
        return behavior, target

    def _policy(self, name: str, model: Model) -> Array:
        acts = model.allowed.sum(axis=1) > 0
        policy = np.where(acts[:, None], self.policies[name], 0)
        self._refuse_negative(name, policy)
        if place := _first(name, (policy > 0) & ~model.allowed):
            raise self._error(
                place,
                f"{name} takes action {self.actions[place[2]]} in state {self.states[place[1]]}, "
                "where it has no transitions.",
            )
        self._refuse_bad_sums(name, policy.sum(axis=1), acts)
        return policy / np.where(acts, policy.sum(axis=1), 1)[:, None]

    def _refuse_negative(self, section: str, values: Array) -> None:
        if place := _first(section, ~(np.isfinite(values) & (values >= 0))):
            raise self._error(
                place, f"{section} has {values[place[1:]]:g}{self._of(place)}, but must be finite and at least 0."
            )

    def _refuse_bad_sums(self, section: str, sums: Array, counted: Array | bool) -> None:
        if place := _first(section, counted & (np.abs(sums - 1) > SUM_TOLERANCE)):
            total = sums[place[1:]]
            hint = " A fraction such as 1/3 can be written as it is." if self.lines and abs(total - 1) < 0.011 else ""
            raise self._error(
                place, f"the probabilities in {section}{self._of(place)} sum to {total:.9g}, not 1.{hint}"
            )

    def _of(self, place: Place) -> str:
        named = zip((" for state ", " and action "), (self.states, self.actions), place[1:], strict=False)
        return "".join(word + names[index] for word, names, index in named)

    def _where(self, *place: str | int) -> str:
        line = next((self.lines[place[:size]] for size in (3, 2, 1) if place[:size] in self.lines), None)
        return f"{self.source}, line {line}" if line else self.source

    def _error(self, place: Place, complaint: str) -> InputError:
        return InputError(f"{self._where(*place)}: {complaint}")


def _first(section: str, wrong: Array) -> Place | None:
    found = np.argwhere(wrong)
    return (section, *found[0].tolist()) if len(found) else None
