"""A learner's function in the form that the engine runs: named values in, named values out."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property

import numpy as np

from rlrun.compiler.graph.inputs import MAIN, NUMBERS, Input, vector_input
from rlrun.compiler.graph.learner import LearnerFunction, Quantity
from rlrun.errors import Conflict, nearest
from rlrun.learners.contract import Parameters, Role, Transition, td_error
from rlrun.learners.step_rules import STEP_RULES, Constant
from rlrun.values import Array

EMPHASIS_ERROR = "emphasis error"  # not an identifier, so no learner's field can clash with it
TD_ERROR = "td_error"
UPDATES = "number of updates"


def total_of(watched: str) -> str:
    """The name of the field that sums a watched number over the updates."""
    return f"total of {watched}"


@dataclass(frozen=True)
class Update(LearnerFunction):
    """A learner's function, with the step-size rule and the running totals of metrics wrapped around it.

    Both add fields to the learner's own. Their names have spaces, as in `w squares` or `total of td_error`.
    """

    step_sizes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # for each field, its step size's factors
    step_rule: str = "constant"
    measures_emphasis: bool = False
    watched: tuple[str, ...] = ()  # what else is summed over the updates: some of `watchable`, or UPDATES

    @cached_property
    def roles(self) -> dict[str, Role]:
        """The role of every field, the wrappers' too. They are ordered by rank, as they lie in memory."""
        roles = dict(self.own_roles)
        for name in self.adapted:
            for moment in self.rule.moments:
                roles[f"{name} {moment}"] = roles[name]
        for counter in self.rule.counters:
            roles[f"step_rule {counter}"] = Role.SCALAR
        for total in self.totals:
            roles[total] = Role.SCALAR
        return dict(sorted(roles.items(), key=lambda item: item[1].rank))

    @cached_property
    def inputs(self) -> dict[str, Input]:
        """The shape of everything that a call takes, by name."""
        inputs = {}
        for name, role in self.roles.items():
            features = self.features_of(name) if role.rank > 0 else None
            inputs[f"s.{name}"] = Input(role.rank, features)
        for name in self.parameters:
            inputs[f"p.{name}"] = Input(0)
        for name in NUMBERS:
            inputs[f"t.{name}"] = Input(0)
        for features in self.feature_sets:
            for name in self.vectors:
                inputs[vector_input(name, features)] = Input(1, features)
        return inputs

    @property
    def totals(self) -> list[str]:
        """The fields that sum a metric over the updates, until it is read."""
        totals = [total_of(name) for name in self.watched]
        return [EMPHASIS_ERROR, *totals] if self.measures_emphasis else totals

    @property
    def watchable(self) -> dict[str, str]:
        """The numbers of each update that can be metrics, with their labels."""
        labels = {} if self.solves else {TD_ERROR: "Mean |δ|"}
        for name, role in self.own_roles.items():
            if role.rank == 0 and name.isidentifier():
                labels[name] = name
        return labels

    @property
    def rule(self) -> type[Constant]:
        """The class of its step rule."""
        return STEP_RULES[self.step_rule]

    @cached_property
    def adapted(self) -> Mapping[str, tuple[str, ...]]:
        """The fields whose steps the rule rescales, with their step sizes' factors."""
        known = self.own_roles
        if not self.rule.moments:
            return {}
        for name in self.step_sizes:
            if name not in known:
                raise self.mistake(f"has no field {name}, which its step_sizes name. {nearest(name, known)[:-1]}")
        return self._step_sizes_of_weights

    @property
    def _step_sizes_of_weights(self) -> dict[str, tuple[str, ...]]:
        """A `LearnedScalar` has no features, so neither a rule's moments nor the tilings rescale its step."""
        step_sizes = {}
        for name, factors in self.step_sizes.items():
            if self.own_roles.get(name) is not Role.LEARNED_SCALAR:
                step_sizes[name] = factors
        return step_sizes

    def second_step_rule(self) -> Conflict:
        """The error for a rule that would rescale a step which the learner has already set for itself."""
        reason = (
            f"{self.function.__name__} sets the size of its own steps, and step_rule={self.step_rule} would undo that."
        )
        # The default step sizes that came with a default rule were chosen for it, so they give way with it.
        return Conflict(reason, "step_rule=constant", [["step_rule", *self._scaled], ["step_rule"]])

    @cached_property
    def _scaled(self) -> list[str]:
        """The parameters that take the rule's factor: one in each step size, so that αη does not take it twice."""
        scaled: list[str] = []
        for factors in sorted(self.step_sizes.values(), key=len):
            if factors and set(factors).isdisjoint(scaled):
                scaled.append(factors[0])
        return scaled

    def zeros(self, setting: Array) -> frozenset[str]:
        """The inputs that are 0 in a setting."""
        return frozenset(f"p.{name}" for name, value in zip(self.parameters, setting, strict=True) if value == 0)

    def per_tiling(self, setting: Array, tilings: Mapping[str, int]) -> Array:
        """The setting with each step size divided by the number of tilings of its field's features."""
        step_sizes = self._step_sizes_of_weights
        divisors = {factors[0]: tilings[self.features_of(name)] for name, factors in step_sizes.items()}
        return setting / [divisors.get(name, 1) for name in self.parameters]

    def __call__(self, inputs: Mapping[str, Quantity]) -> dict[str, Quantity]:
        """The new value of every field."""
        parameters = self._learners_parameters(inputs)
        transition = self._transition(inputs)
        state = self.state(lambda name: inputs[f"s.{name}"])
        new = self.step(state, transition, Parameters(**parameters))
        for counter, value in self._new_counters(inputs).items():
            new[f"step_rule {counter}"] = value
        for name, factors in self.adapted.items():
            step = new[name] - inputs[f"s.{name}"]
            step_size = math.prod(parameters[factor] for factor in factors)
            g = step / np.where(step_size > 0, step_size, 1)
            new |= self.stepped(name, step, g, inputs)
        return new | self._new_totals(inputs, transition, new)

    def stepped(self, name: str, step: Quantity, g: Quantity, inputs: Mapping[str, Quantity]) -> dict[str, Quantity]:
        """A field and its moments, after the rule has adapted the learner's step αg."""
        moments = {moment: inputs[f"s.{name} {moment}"] for moment in self.rule.moments}
        step, new_moments = self._rule_at(inputs).adapted(step, g, moments, self._new_counters(inputs))
        new = {name: inputs[f"s.{name}"] + step}
        for moment, value in new_moments.items():
            new[f"{name} {moment}"] = value
        return new

    def _rule_at(self, inputs: Mapping[str, Quantity]) -> Constant:
        """The step rule, with its keys' values."""
        keys = {key.name: inputs[f"p.{key.name}"] for key in fields(self.rule)}
        return self.rule(**keys)

    def _old_counters(self, inputs: Mapping[str, Quantity]) -> dict[str, Quantity]:
        return {counter: inputs[f"s.step_rule {counter}"] for counter in self.rule.counters}

    def _new_counters(self, inputs: Mapping[str, Quantity]) -> Mapping[str, Quantity]:
        return self._rule_at(inputs).counted(self._old_counters(inputs))

    def _learners_parameters(self, inputs: Mapping[str, Quantity]) -> dict[str, Quantity]:
        """The parameters that are not the rule's keys, with the rule's factor on the step sizes."""
        rule = self._rule_at(inputs)
        parameters = {name: inputs[f"p.{name}"] for name in self.parameters if name not in vars(rule)}
        for name in self._scaled:
            parameters[name] = parameters[name] * rule.factor(self._old_counters(inputs))
        return parameters

    def _transition(self, inputs: Mapping[str, Quantity]) -> Transition:
        numbers = {name: inputs[f"t.{name}"] for name in NUMBERS}
        vectors = {}
        for features in self.feature_sets:
            vectors[features] = {name: inputs[vector_input(name, features)] for name in self.vectors}
        return self.transition_type(**numbers, **vectors[MAIN], _vectors_by_set=vectors)

    def _new_totals(
        self, inputs: Mapping[str, Quantity], transition: Transition, new: Mapping[str, Quantity]
    ) -> dict[str, Quantity]:
        terms = {}
        if self.measures_emphasis:
            terms[EMPHASIS_ERROR] = abs(new[str(self.emphasis_field)] - inputs["t.exact_emphasis"])
        for name in self.watched:
            if name in new:
                terms[total_of(name)] = new[name]
            elif name == UPDATES:
                terms[total_of(name)] = 1
            else:
                terms[total_of(name)] = self._absolute_td_error(inputs["s.w"], transition)
        return {total: inputs[f"s.{total}"] + term for total, term in terms.items()}

    def _absolute_td_error(self, w: Quantity, transition: Transition) -> Quantity:
        features = self.features_of("w")
        if features != MAIN:
            transition = transition.with_features(features)
        return abs(td_error(w, transition))
