"""A user's finite MDP, whether from a file or from arrays, and the checks that it must pass."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from rlrun.errors import InputError
from rlrun.notices import notify
from rlrun.tasks.environment import NO_LIMIT
from rlrun.tasks.exact import TargetPolicy, refuse_endless
from rlrun.tasks.inputs.feature_table import checked_features
from rlrun.tasks.model import ACTION, PROBABILITY, REWARD, STATE, Model
from rlrun.tasks.task import ControlTask, PredictionTask, Task, World
from rlrun.values import END, Array

MAX_STATES = 100_000
MAX_PAIRS = 5_000_000  # states × actions
MAX_OUTCOMES = 20_000_000
SUM_TOLERANCE = 1e-6
POLICIES = ("behavior_policy", "target_policy")

_ROUNDED_SUM = 0.011  # a sum that is off by less probably holds a rounded fraction, such as 0.33


def check_size(states: int, actions: int, outcomes: int, source: object) -> None:
    """Raise an error if an MDP is past a limit. `source` is its name in the message."""
    limits = [
        (states, MAX_STATES, "states"),
        (states * actions, MAX_PAIRS, "pairs of a state and an action"),
        (outcomes, MAX_OUTCOMES, "transitions"),
    ]
    for count, limit, what in limits:
        if count > limit:
            raise InputError(f"{source} has {count:,} {what}. The limit is {limit:,}.")


class Place(NamedTuple):
    """A part of a definition that a message can point at."""

    section: str  # such as "transitions" or "target_policy"
    state: int | None = None
    action: int | None = None


@dataclass(frozen=True, eq=False)
class Definition:
    """A finite MDP as the user gave it, with nothing checked yet."""

    source: str  # its name in messages
    states: tuple[str, ...]
    actions: tuple[str, ...]
    gamma: float
    start: Array
    outcomes: Array  # an `Outcome` in each row
    policies: Mapping[str, Array]  # both of POLICIES, the behaviour alone, or neither
    features: Array | None = None
    interest: Array | None = None
    continuing: bool = False  # whether it never ends, and is never cut off
    numbered: bool = False  # whether a log may give actions by number
    lines: Mapping[Place, int] = field(default_factory=dict)  # where things stand in its file, if it has one

    def build(self) -> tuple[Task, ...]:
        """Check everything, and return the task for prediction, if there are policies, and the task for control."""
        model = self._checked_model()
        feature_sets = {}
        if self.features is not None:
            feature_sets["given"] = checked_features(self.features, self.states, self._where(Place("features")))
        if self.interest is not None:
            self._refuse_negative("interest", self.interest)

        control = ControlTask(self.gamma, World(model), feature_sets, source=self.source, interest=self.interest)
        if self.continuing:
            control = replace(control, continuing=True, max_steps=NO_LIMIT)
        if not self.policies:
            return (control,)
        if "behavior_policy" not in self.policies:
            raise self._error(Place("target_policy"), "there is a target_policy but no behavior_policy. Give both.")
        if "target_policy" not in self.policies:
            notify(
                f"{self.source} has a behavior_policy but no target_policy, so it is for control only. "
                "exploration=behavior follows it, as off-policy actors do by default."
            )
            behavior = self._checked_policy("behavior_policy", model)
            return (replace(control, behavior=behavior),)

        behavior = self._checked_policy("behavior_policy", model)
        target = self._checked_policy("target_policy", model)
        self._refuse_unlearnable(model, behavior, target)
        prediction = PredictionTask(
            model,
            self.gamma,
            behavior,
            (TargetPolicy(target),),
            feature_sets,
            self.interest,
            source=self.source,
            continuing=self.continuing,
        )
        return prediction, replace(control, behavior=behavior, target_policy=target)

    def _checked_model(self) -> Model:
        if not 0 <= self.gamma <= 1:
            raise self._error(Place("gamma"), f"gamma is {self.gamma:g}, but must be from 0 to 1.")
        self._refuse_negative("start", self.start)
        self._refuse_bad_sums("start", np.array(self.start.sum()), counted=True)
        self._check_outcomes()

        model = Model(self.states, self.actions, self.start, self.outcomes, numbered=self.numbered)
        dead_end = _first_true(model.dead_ends())
        if dead_end is not None:
            (state,) = dead_end
            raise self._error(
                Place("transitions", state), f"state {self.states[state]} has no action, and is not marked as terminal."
            )
        if self.continuing:
            self._refuse_ends(model)
        elif self.gamma == 1:
            visited = model.visited(model.uniform_policy)
            refuse_endless(model, model.uniform_policy, visited, "under any policy", self._where(Place("gamma")))
        return model

    def _refuse_ends(self, model: Model) -> None:
        ending = _first_true(model.expectation(model.next_state == END) > 0)
        if ending is not None:
            place = Place("transitions", *ending)
            raise self._error(place, f"the task is continuing, but the episode can end{self._for(place)}.")

    def _check_outcomes(self) -> None:
        """For each state and action that is listed, the probabilities must be valid and the rewards finite."""
        probabilities = self.outcomes[:, PROBABILITY]
        self._refuse_negative("transitions", self._by_pair(np.minimum, probabilities))

        counts = self._by_pair(np.add, 1)
        self._refuse_bad_sums("transitions", self._by_pair(np.add, probabilities), counted=counts > 0)

        is_bad_reward = ~np.isfinite(self.outcomes[:, REWARD])
        wrong = _first_true(self._by_pair(np.add, is_bad_reward) > 0)
        if wrong is not None:
            place = Place("transitions", *wrong)
            raise self._error(place, f"a reward{self._for(place)} is not a finite number.")

    def _by_pair(self, combine: np.ufunc, per_outcome: Array | float) -> Array:
        """For each state and action, its outcomes' values combined into one, starting from 0."""
        states = self.outcomes[:, STATE].astype(int)
        actions = self.outcomes[:, ACTION].astype(int)
        combined = np.zeros((len(self.states), len(self.actions)))
        with np.errstate(invalid="ignore"):  # a NaN gets a message of its own
            combine.at(combined, (states, actions), per_outcome)
        return combined

    def _checked_policy(self, name: str, model: Model) -> Array:
        """The policy, with rows that sum to exactly 1, or to 0 in a state that has no action."""
        has_action = model.has_action()
        policy = np.where(has_action[:, None], self.policies[name], 0)
        self._refuse_negative(name, policy)
        absent = _first_true((policy > 0) & ~model.allowed)
        if absent is not None:
            state, action = absent
            raise self._error(
                Place(name, state, action),
                f"{name} takes action {self.actions[action]} in state {self.states[state]}, "
                "where it has no transitions.",
            )
        sums = policy.sum(axis=1)
        self._refuse_bad_sums(name, sums, counted=has_action)
        return policy / np.where(has_action, sums, 1)[:, None]

    def _refuse_unlearnable(self, model: Model, behavior: Array, target: Array) -> None:
        """The behaviour must try all that the target policy does, and the target policy's values must be finite."""
        visited = model.visited(behavior)
        untried = _first_true(visited[:, None] & (target > 0) & (behavior == 0))
        if untried is not None:
            state, action = untried
            raise self._error(
                Place("target_policy", state, action),
                f"target_policy takes action {self.actions[action]} in state {self.states[state]}, but "
                "behavior_policy never does, so its value cannot be learned. Give it a probability above 0 there.",
            )
        if self.gamma == 1 and not self.continuing:
            refuse_endless(model, target, visited, "under target_policy", self._where(Place("target_policy")))

    def _refuse_negative(self, section: str, values: Array) -> None:
        is_valid = np.isfinite(values) & (values >= 0)
        wrong = _first_true(~is_valid)
        if wrong is not None:
            place = Place(section, *wrong)
            raise self._error(
                place, f"{section} has {values[wrong]:g}{self._for(place)}, but must be finite and at least 0."
            )

    def _refuse_bad_sums(self, section: str, sums: Array, counted: Array | bool) -> None:
        """Each sum of probabilities must be 1, wherever `counted` is true."""
        wrong = _first_true(counted & (np.abs(sums - 1) > SUM_TOLERANCE))
        if wrong is None:
            return
        place = Place(section, *wrong)
        complaint = f"the probabilities in {section}{self._for(place)} sum to {sums[wrong]:.9g}, not 1."
        is_from_file = bool(self.lines)
        if is_from_file and abs(sums[wrong] - 1) < _ROUNDED_SUM:
            complaint += " A fraction such as 1/3 can be written as it is."
        raise self._error(place, complaint)

    def _for(self, place: Place) -> str:
        """Words for a message, such as " for state a and action go"."""
        words = ""
        if place.state is not None:
            words += f" for state {self.states[place.state]}"
        if place.action is not None:
            words += f" and action {self.actions[place.action]}"
        return words

    def _where(self, place: Place) -> str:
        """The source, with the line of the place, or else of the closest thing around it that has one."""
        for candidate in (place, Place(place.section, place.state), Place(place.section)):
            if candidate in self.lines:
                return f"{self.source}, line {self.lines[candidate]}"
        return self.source

    def _error(self, place: Place, complaint: str) -> InputError:
        return InputError(f"{self._where(place)}: {complaint}")


def _first_true(mask: Array) -> tuple[int, ...] | None:
    """The index of a mask's first true entry, with a number for each axis, or None if there is none."""
    found = np.argwhere(mask)
    if len(found) == 0:
        return None
    return tuple(found[0].tolist())
