"""A learner's function in the form that the engine runs: named values in, named values out."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, NamedTuple, get_type_hints

import numpy as np

from rlrun.errors import InputError, blame, nearest
from rlrun.learners.contract import (
    FEATURE_SETS,
    ActorTransition,
    Parameters,
    Role,
    Scalar,
    Transition,
    Vector,
    td_error,
)
from rlrun.learners.step_rules import STEP_RULES, Constant
from rlrun.values import Array

EMPHASIS_ERROR = "emphasis error"  # not an identifier, so no learner's field can clash with it
TD_ERROR, UPDATES = "td_error", "number of updates"
TARGET_N = "target.n"
MAIN = "main"  # the features of task.features
NUMBERS = tuple(part.name for part in fields(Transition) if part.type is Scalar)
_RANK_NAMES = ("a number", "a vector", "a matrix")


class Input(NamedTuple):
    rank: int
    features: str | None = None  # the set that a vector or a matrix lives on


def total_of(watched: str) -> str:
    return f"total of {watched}"


def vector_input(name: str, features: str) -> str:
    return f"t.{name}" if features == MAIN else f"t.{name} on {features}"


@dataclass(frozen=True)
class Update:
    """A learner's function, with the step-size rule and the running totals of metrics wrapped around it.

    Inputs are named as the learner sees them: `s.w`, `t.reward`, `p.alpha`.
    """

    function: Callable[..., Any]
    parameters: tuple[str, ...]  # the learner's, and its step rule's
    step_sizes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # for each field, its step size's factors
    step_rule: str = "constant"
    measures_emphasis: bool = False
    watched: tuple[str, ...] = ()  # what else is summed over the updates: some of `watchable`, or UPDATES
    separate_sets: tuple[str, ...] = ()  # the feature sets that differ from the main one
    lengths: Mapping[str, int] = field(default_factory=dict)  # the values of its `length_keys`

    @cached_property
    def state_type(self) -> Any:
        arguments = list(inspect.signature(self.function).parameters)
        try:
            hint = get_type_hints(self.function).get(arguments[0]) if len(arguments) == 3 else None
        except NameError as error:
            raise self.mistake(f"has an annotation that cannot be read: {error}") from error
        if not hasattr(hint, "_fields"):
            raise self.mistake("must take (state, transition, parameters), with the state annotated as a NamedTuple")
        return hint

    @cached_property
    def _annotations(self) -> dict[str, tuple[Any, ...]]:
        hints = get_type_hints(self.state_type, self.function.__globals__, include_extras=True)
        return {name: getattr(hints.get(name), "__metadata__", (None,)) for name in self.state_type._fields}

    @cached_property
    def named_sets(self) -> dict[str, str]:
        """The fields that name their set of features."""
        named = {name: extras[1] for name, extras in self._annotations.items() if len(extras) > 1}
        named = {name: features for name, features in named.items() if name not in self.length_keys}
        for name, features in named.items():
            if features not in FEATURE_SETS:
                raise self.mistake(f"puts {name} on the features {features!r}. {nearest(features, FEATURE_SETS)[:-1]}")
        return named

    @cached_property
    def length_keys(self) -> dict[str, str]:
        """For each field of Scalars, the key that gives its length."""
        keys = {name: extras[-1] for name, extras in self._annotations.items() if extras[0] is Role.SCALARS}
        for name, key in keys.items():
            if key not in (*self.parameters, TARGET_N):
                raise self.mistake(
                    f'needs the length of {name}, as in Annotated[Scalars, "n"], where n is a parameter or {TARGET_N}'
                )
        return keys

    def _entries(self, name: str) -> list[str]:
        """The engine keeps each of a field's Scalars as a field of its own."""
        return [f"{name}[{index}]" for index in range(self.lengths[self.length_keys[name]])]

    def state(self, value_of: Callable[[str], Any]) -> Any:
        """The learner's state, from a way to get each field in `own_roles`."""
        return self.state_type(
            *(
                list(map(value_of, self._entries(name))) if name in self.length_keys else value_of(name)
                for name in self.state_type._fields
            )
        )

    def features_of(self, field: str) -> str:
        named = self.named_sets.get(field.split()[0])  # a wrapper's field begins with the name of the one it serves
        return named if named in self.separate_sets else MAIN

    @cached_property
    def feature_sets(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([MAIN, *map(self.features_of, self.named_sets)]))

    @cached_property
    def vectors(self) -> tuple[str, ...]:
        """Those of its transition."""
        return tuple(part.name for part in fields(self.transition_type) if part.type is Vector)

    @cached_property
    def inputs(self) -> dict[str, Input]:
        found = {
            f"s.{name}": Input(role.rank, self.features_of(name) if role.rank else None)
            for name, role in self.roles.items()
        }
        found |= {f"p.{name}": Input(0) for name in self.parameters} | {f"t.{name}": Input(0) for name in NUMBERS}
        return found | {vector_input(name, one): Input(1, one) for one in self.feature_sets for name in self.vectors}

    @cached_property
    def own_roles(self) -> dict[str, Role]:
        roles = {name: extras[0] for name, extras in self._annotations.items()}
        for name, role in roles.items():
            if not isinstance(role, Role):
                raise self.mistake(f"needs its state's {name} annotated as one of {', '.join(r.value for r in Role)}")
        if roles.get("w") is not Role.WEIGHTS and not self.solves:
            raise self.mistake("needs the field `w: Weights` in its state, for the weights that are measured")
        for name in self.length_keys:
            del roles[name]
            roles |= dict.fromkeys(self._entries(name), Role.SCALAR)
        return roles

    @cached_property
    def roles(self) -> dict[str, Role]:
        """The learner's own fields and the wrappers', ordered by rank as they lie in memory."""
        own = self.own_roles
        roles = own | {f"{name} {one}": own[name] for name in self.adapted for one in self.rule.moments}
        roles |= {f"step_rule {one}": Role.SCALAR for one in self.rule.counters}
        roles |= dict.fromkeys(self.totals, Role.SCALAR)
        return dict(sorted(roles.items(), key=lambda item: item[1].rank))

    @property
    def fields(self) -> list[str]:
        """Those that a user can look at."""
        return list(dict.fromkeys(["w", *self.own_roles]))

    @property
    def totals(self) -> list[str]:
        """The fields that sum a metric over the updates, until it is read."""
        return [EMPHASIS_ERROR] * self.measures_emphasis + list(map(total_of, self.watched))

    @property
    def watchable(self) -> dict[str, str]:
        """The numbers of each update that can be metrics, with their labels."""
        scalars = {name: name for name, role in self.own_roles.items() if role.rank == 0 and name.isidentifier()}
        return scalars if self.solves else {TD_ERROR: "Mean |δ|"} | scalars

    @property
    def rule(self) -> type[Constant]:
        return STEP_RULES[self.step_rule]

    @cached_property
    def adapted(self) -> Mapping[str, tuple[str, ...]]:
        """The fields whose steps the rule rescales, with their step sizes' factors."""
        adapted, known = self.step_sizes if self.rule.moments else {}, self.own_roles
        for name in adapted.keys() - known.keys():
            raise self.mistake(f"has no field {name}, which its step_sizes name. {nearest(name, known)[:-1]}")
        return adapted

    @cached_property
    def scaled(self) -> list[str]:
        """The parameters that take the rule's factor: one in each step size, so that αη does not take it twice."""
        scaled: list[str] = []
        for factors in sorted(self.step_sizes.values(), key=len):
            scaled += factors[: set(factors).isdisjoint(scaled)]
        return scaled

    @property
    def solves(self) -> bool:
        return hasattr(self.state_type, "solve")

    @cached_property
    def emphasis_field(self) -> str | None:
        return next((name for name, role in self.own_roles.items() if role is Role.EMPHASIS), None)

    @cached_property
    def transition_type(self) -> type[Transition]:
        return ActorTransition if ActorTransition in get_type_hints(self.function).values() else Transition

    def zeros(self, setting: Array) -> frozenset[str]:
        """The inputs that are 0 in a setting."""
        return frozenset(f"p.{name}" for name, value in zip(self.parameters, setting, strict=True) if value == 0)

    def per_tiling(self, setting: Array, tilings: Mapping[str, int]) -> Array:
        """With tile coding, each step size is divided by the number of tilings."""
        divisors = {factors[0]: tilings[self.features_of(name)] for name, factors in self.step_sizes.items()}
        return setting / [divisors.get(name, 1) for name in self.parameters]

    def __call__(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """The new value of every field."""
        rule, counters = self._rule_at(inputs)
        parameters = {name: inputs[f"p.{name}"] for name in self.parameters if name not in vars(rule)}
        parameters |= {name: parameters[name] * rule.factor(counters) for name in self.scaled}
        t = self._transition(inputs)
        new = self._own_step(inputs, t, parameters)
        new |= {f"step_rule {one}": value for one, value in rule.counted(counters).items()}
        for name, factors in self.adapted.items():
            step, step_size = new[name] - inputs[f"s.{name}"], math.prod(parameters[factor] for factor in factors)
            new |= self.stepped(name, step, step / np.where(step_size > 0, step_size, 1), inputs)
        if self.measures_emphasis:
            error = abs(new[str(self.emphasis_field)] - inputs["t.exact_emphasis"])
            new[EMPHASIS_ERROR] = inputs[f"s.{EMPHASIS_ERROR}"] + error
        for name in self.watched:
            new[total_of(name)] = inputs[f"s.{total_of(name)}"] + self._watched_value(name, inputs, t, new)
        return new

    def _watched_value(self, name: str, inputs: Mapping[str, Any], t: Transition, new: Mapping[str, Any]) -> Any:
        if name in new:
            return new[name]
        if name == UPDATES:
            return 1
        features = self.features_of("w")
        return abs(td_error(inputs["s.w"], t if features == MAIN else t.with_features(features)))

    def stepped(self, name: str, step: Any, g: Any, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """A field and its moments, after the rule has adapted the learner's step αg."""
        rule, counters = self._rule_at(inputs)
        moments = {one: inputs[f"s.{name} {one}"] for one in rule.moments}
        step, new_moments = rule.adapted(step, g, moments, rule.counted(counters))
        return {name: inputs[f"s.{name}"] + step} | {f"{name} {one}": value for one, value in new_moments.items()}

    def _rule_at(self, inputs: Mapping[str, Any]) -> tuple[Constant, dict[str, Any]]:
        """With its counters before this update."""
        rule = self.rule(**{key.name: inputs[f"p.{key.name}"] for key in fields(self.rule)})
        return rule, {one: inputs[f"s.step_rule {one}"] for one in rule.counters}

    def _transition(self, inputs: Mapping[str, Any]) -> Transition:
        vectors = {one: {name: inputs[vector_input(name, one)] for name in self.vectors} for one in self.feature_sets}
        numbers = {name: inputs[f"t.{name}"] for name in NUMBERS}
        return self.transition_type(**numbers, **vectors[MAIN], _vectors_by_set=vectors)

    def _own_step(self, inputs: Mapping[str, Any], t: Transition, parameters: Mapping[str, Any]) -> dict[str, Any]:
        state = self.state(lambda name: inputs[f"s.{name}"])
        try:
            result = self.function(state, t, Parameters(**parameters))
        except Exception as error:
            raise blame(error, self.function.__code__.co_filename) from error
        if not isinstance(result, self.state_type):
            raise self.mistake(f"must return a {self.state_type.__name__}, not {type(result).__name__}")
        new: dict[str, Any] = result._asdict()
        for name, key in self.length_keys.items():
            entries, values = self._entries(name), new.pop(name)
            if not isinstance(values, list | tuple) or len(values) != len(entries):
                raise self.mistake(f"must return a list of {key} numbers for {name}")
            new |= zip(entries, values, strict=True)
        for name, role in self.own_roles.items():
            if (rank := getattr(new[name], "ndim", 0)) != role.rank or not _is_numeric(new[name]):
                found = _RANK_NAMES[min(rank, 2)] if _is_numeric(new[name]) else type(new[name]).__name__
                raise self.mistake(f"returns {found} for {name}, which must be {_RANK_NAMES[role.rank]}")
            if role.rank and getattr(new[name], "features", None) not in (None, self.features_of(name)):
                raise self.mistake(
                    f"returns a vector on the {new[name].features} features for {name}, which is on others"
                )
        return new

    def mistake(self, complaint: str) -> InputError:
        code = self.function.__code__
        return InputError(f"{code.co_filename}, line {code.co_firstlineno}: {code.co_name} {complaint}.")


def _is_numeric(value: Any) -> bool:
    return isinstance(value, int | float) or hasattr(value, "ndim")
