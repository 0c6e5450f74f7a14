"""A learner's recorded arithmetic, and what can be proved from it."""

import io
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from rlrun.compiler.graph.idle import Idle, find_idle, idle_entries, is_old_value
from rlrun.compiler.graph.inputs import NUMBERS, without_features
from rlrun.compiler.graph.symbols import Symbol, inputs_of, is_constant, is_total, substituted, symbol, variable, walk
from rlrun.compiler.graph.update import Update
from rlrun.errors import InputError
from rlrun.files import digest


@contextmanager
def _no_breakpoints() -> Iterator[None]:
    """A forgotten breakpoint() belongs to engine=numpy, where there are a run's numbers to look at."""
    hook = sys.breakpointhook
    sys.breakpointhook = lambda *args, **options: None
    try:
        yield
    finally:
        sys.breakpointhook = hook


@contextmanager
def unwatched() -> Iterator[None]:
    """Hide calls that only examine a user's function from their debugger and their terminal."""
    debugger = sys.gettrace()
    sys.settrace(None)
    try:
        with _no_breakpoints(), redirect_stdout(io.StringIO()):
            yield
    finally:
        sys.settrace(debugger)


@dataclass(frozen=True, eq=False)
class Program:
    """An update as a graph. It answers questions about the learner, so that learners need not declare the answers."""

    update: Update
    outputs: dict[str, Symbol]  # the new value of each field of the state

    @classmethod
    def trace(cls, update: Update) -> Self:
        """Record an update's arithmetic, by calling it once on symbols."""
        with _no_breakpoints():
            inputs = {name: variable(name, shape.rank, shape.features) for name, shape in update.inputs.items()}
            new = update(inputs)
        return cls(update, {name: symbol(value) for name, value in new.items()})

    @classmethod
    def trace_if_possible(cls, update: Update) -> Self | None:
        """The same, unseen by the user. It is None for a learner that runs only with engine=numpy."""
        try:
            with unwatched():
                return cls.trace(update)
        except InputError:
            return None

    @property
    def fingerprint(self) -> str:
        """A digest that changes with any edit to the arithmetic, in the learner or in anything that it calls."""
        return digest({name: node.key for name, node in self.outputs.items()})

    @property
    def changes(self) -> dict[str, Symbol]:
        """The fields that the update does not leave as they are, by their names as inputs."""
        return {f"s.{name}": node for name, node in self.outputs.items() if not is_old_value(name, node)}

    @cached_property
    def _inputs(self) -> set[str]:
        return {without_features(name) for name in inputs_of(self.outputs.values())}

    def reads(self, name: str) -> bool:
        """Whether any output depends on an input, such as `t.rho`. A vector counts on any set of features."""
        return name in self._inputs

    @property
    def numbers(self) -> tuple[str, ...]:
        """The names of the transition's numbers that it reads."""
        return tuple(name for name in NUMBERS if self.reads(f"t.{name}"))

    def given(self, values: Mapping[str, float]) -> "Program":
        """The shorter program that does the same wherever some inputs have these values."""
        new_nodes = substituted(self.outputs.values(), values)
        return Program(self.update, {name: new_nodes[node.key] for name, node in self.outputs.items()})

    def given_zero(self, names: Collection[str]) -> "Program":
        """The shorter program that does the same wherever these inputs are 0."""
        return self.given(dict.fromkeys(names, 0))

    def sets_own_step(self, field: str) -> bool:
        """Whether a field's step depends on a total or on a moment."""
        moments = {f"s.{name}" for name in self.update.weights_of_moments}
        return any(is_total(node) or node.label in moments for node in self._history([field]))

    def _history(self, fields: Collection[str]) -> list[Symbol]:
        """Every node that has a say in some fields, in this step or through the state in a later one."""
        needed = set(fields)
        while True:
            nodes = walk(self.outputs[name] for name in needed)
            read = {node.label.removeprefix("s.") for node in nodes if node.label.startswith("s.")}
            if read <= needed:
                return nodes
            needed |= read

    def moves_along(self, field: str, vector: str) -> bool:
        """Whether a vector is one of the directions in which a field moves, and not just part of a dot product."""
        return vector in self._directions[field]

    @cached_property
    def _directions(self) -> dict[str, set[str]]:
        """For each field, the inputs that reach its new value without passing through a number."""
        directions: dict[str, set[str]] = {}
        for node in walk(self.outputs.values()):
            found = set()
            if node.op == "input":
                found.add(without_features(node.label))
            for arg in node.args:
                if arg.ndim > 0:
                    found |= directions[arg.key]
            directions[node.key] = found
        return {name: directions[node.key] for name, node in self.outputs.items()}

    @cached_property
    def carried(self) -> list[str]:
        """The traces and scalars whose old values have a say in what is learned."""
        roles = self.update.roles
        needed = inputs_of(node for name, node in self.outputs.items() if roles[name].is_learned)
        return [name for name, role in roles.items() if not role.is_learned and f"s.{name}" in needed]

    @cached_property
    def carries_trace(self) -> bool:
        """Whether what it learns from a transition depends on the ones just before. A mere counter does not."""
        return any(node.label.startswith("t.") for node in self._history(self.carried))

    @cached_property
    def ignores_unseen_features(self) -> bool:
        """Whether a feature that is always 0 can be left out."""
        arrays = [name for name, role in self.update.roles.items() if role.rank > 0]
        entries = idle_entries(self.update, self.outputs, zero_fields=arrays)
        return entries is not None and all(is_constant(node, 0) for node in entries.values())

    @cached_property
    def is_sparse(self) -> bool:
        """Whether a step needs only the weights of the features that are active in it."""
        roles = self.update.roles
        if any(name in self.update.own_roles or roles[name].rank > 0 for name in self.carried):
            return False
        entries = idle_entries(self.update, self.outputs, zero_fields=[])
        if entries is None:
            return False
        return all(is_old_value(name, node) for name, node in entries.items() if roles[name].is_learned)

    @cached_property
    def idle(self) -> Idle | None:
        """What a step does at an inactive feature. It is None if each step must visit all features."""
        return find_idle(self.update, self.outputs)
