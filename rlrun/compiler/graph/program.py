"""A learner's recorded arithmetic, and what can be proved from it."""

import io
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

from rlrun.compiler.graph.symbols import Symbol, apply, constant, is_constant, symbol, variable, walk
from rlrun.compiler.graph.update import NUMBERS, Update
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
    """Hides calls that only examine a user's function from their debugger and their terminal."""
    debugger = sys.gettrace()
    sys.settrace(None)
    try:
        with _no_breakpoints(), redirect_stdout(io.StringIO()):
            yield
    finally:
        sys.settrace(debugger)


class Idle(NamedTuple):
    """What a step does at a feature that is not active in it."""

    # The fields that can change there, or change others. Wherever they are all 0, nothing happens.
    moving: tuple[str, ...]
    # Those of them that only shrink, by a factor that depends on nothing but the parameters.
    decays: dict[str, Symbol]

    def decay(self, field: str, parameters: Mapping[str, float]) -> float:
        return float(_substituted([self.decays[field]], parameters)[self.decays[field].key].label)


@dataclass(frozen=True, eq=False)
class Program:
    update: Update
    outputs: dict[str, Symbol]  # the new value of each field of the state

    @classmethod
    def trace(cls, update: Update) -> Self:
        with _no_breakpoints():
            new = update({name: variable(name, *kind) for name, kind in update.inputs.items()})
        return cls(update, {name: symbol(value) for name, value in new.items()})

    @property
    def fingerprint(self) -> str:
        """Changes with any edit that changes the arithmetic, in the learner or in anything that it calls."""
        return digest({name: node.key for name, node in self.outputs.items()})

    @property
    def changes(self) -> dict[str, Symbol]:
        """The fields that the update does not leave as they are, by their names as inputs."""
        return {f"s.{name}": node for name, node in self.outputs.items() if not _is_old_value(name, node)}

    @cached_property
    def _inputs(self) -> set[str]:
        return {name.partition(" on ")[0] for name in _inputs_of(self.outputs.values())}

    def reads(self, name: str) -> bool:
        """A vector counts on any set of features."""
        return name in self._inputs

    @property
    def numbers(self) -> tuple[str, ...]:
        """Those of the transition that it reads."""
        return tuple(name for name in NUMBERS if self.reads(f"t.{name}"))

    def given(self, values: Mapping[str, float]) -> "Program":
        """The shorter program that does the same wherever some inputs have these values."""
        nodes = _substituted(self.outputs.values(), values)
        return Program(self.update, {name: nodes[node.key] for name, node in self.outputs.items()})

    def given_zero(self, names: Collection[str]) -> "Program":
        return self.given(dict.fromkeys(names, 0))

    def moves_along(self, field: str, vector: str) -> bool:
        """Whether a vector is one of the directions in which a field moves, and not just part of a dot product."""
        return vector in self._directions[field]

    @cached_property
    def _directions(self) -> dict[str, set[str]]:
        directions: dict[str, set[str]] = {}
        for node in walk(self.outputs.values()):
            own = {node.label.partition(" on ")[0]} if node.op == "input" else set()
            directions[node.key] = own.union(*(directions[arg.key] for arg in node.args if arg.ndim))
        return {name: directions[node.key] for name, node in self.outputs.items()}

    @cached_property
    def carried(self) -> list[str]:
        """The traces and scalars whose old values have a say in what is learned."""
        roles = self.update.roles
        needed = _inputs_of(node for name, node in self.outputs.items() if roles[name].is_learned)
        return [name for name, role in roles.items() if not role.is_learned and f"s.{name}" in needed]

    @cached_property
    def carries_trace(self) -> bool:
        """Whether what it learns from a transition depends on the ones just before. A mere counter does not."""
        fields, sources = set[str](), {f"s.{name}" for name in self.carried}
        while new := {name for name in sources if name.startswith("s.")} - fields:
            fields |= new
            sources |= _inputs_of(self.outputs[name.removeprefix("s.")] for name in new)
        return any(name.startswith("t.") for name in sources)

    @cached_property
    def ignores_unseen_features(self) -> bool:
        """Whether a feature that is always 0 can be left out."""
        entries = self._idle_entries([name for name, role in self.update.roles.items() if role.rank])
        return entries is not None and all(is_constant(node, 0) for node in entries.values())

    @cached_property
    def is_sparse(self) -> bool:
        """Whether a step needs only the weights of the features that are active in it."""
        entries, roles = self._idle_entries([]), self.update.roles
        if entries is None or any(name in self.update.own_roles or roles[name].rank for name in self.carried):
            return False
        return all(_is_old_value(name, node) for name, node in entries.items() if roles[name].is_learned)

    @cached_property
    def idle(self) -> Idle | None:
        """None if a step can change a feature where all is 0, so that each step must visit all of them."""
        traces = [name for name, role in self.update.roles.items() if role.rank and not role.is_learned]
        entries = self._idle_entries(traces)
        if entries is None:
            moving = [name for name, role in self.update.roles.items() if role.rank]
        else:
            moving = traces + [
                name for name, node in entries.items() if name not in traces and not _is_old_value(name, node)
            ]
        still = self._idle_entries(moving)
        if still is None or not all(is_constant(still[name], 0) for name in moving):
            return None
        if not all(_is_old_value(name, node) for name, node in still.items() if name not in moving):
            return None
        factors = {name: _decay_factor(name, entries[name]) for name in moving if name not in traces} if entries else {}
        decays = {name: factor for name, factor in factors.items() if factor is not None}
        only_decays = entries and len(decays) == len(factors) and all(is_constant(entries[name], 0) for name in traces)
        return Idle(tuple(moving), decays if only_decays else {})

    def _idle_entries(self, zero_fields: Collection[str]) -> dict[str, Symbol] | None:
        """The new vectors at an inactive feature where some fields are 0, or None if it adds to a dot product."""
        vectors = [name for name, kind in self.update.inputs.items() if kind.rank and name.startswith("t.")]
        zeros = dict.fromkeys([*vectors, *(f"s.{name}" for name in zero_fields)], 0)
        nodes = _substituted(self.outputs.values(), zeros, through_dots=False)
        for node in walk(self.outputs.values()):
            if node.op == "dot" and not any(is_constant(nodes[arg.key], 0) for arg in node.args):
                return None
        return {name: nodes[node.key] for name, node in self.outputs.items() if node.ndim}


def _substituted(roots: Iterable[Symbol], values: Mapping[str, float], through_dots: bool = True) -> dict[str, Symbol]:
    """What each node becomes, by its key."""
    nodes: dict[str, Symbol] = {}
    for node in walk(roots):
        if node.op == "input" and node.label in values:
            nodes[node.key] = constant(values[node.label], node.ndim)
        elif not node.args or (node.op == "dot" and not through_dots):
            nodes[node.key] = node
        else:
            operands = [nodes[arg.key] for arg in node.args]
            nodes[node.key] = new = apply(node.op, *operands)
            if not any(new is operand for operand in operands):
                new.line = node.line
    return nodes


def _inputs_of(roots: Iterable[Symbol]) -> set[str]:
    return {node.label for node in walk(roots) if node.op == "input"}


def _is_old_value(name: str, node: Symbol) -> bool:
    return node.op == "input" and node.label == f"s.{name}"


def _decay_factor(name: str, node: Symbol) -> Symbol | None:
    """c, if the node is c times the field's old value, and c is made of parameters."""
    if _is_old_value(name, node):
        return constant(1)
    if node.op not in ("add", "subtract", "negative", "multiply"):
        return None
    parts = [_decay_factor(name, arg) if arg.ndim else arg for arg in node.args]
    vectors = sum(arg.ndim for arg in node.args)
    if any(part is None for part in parts) or vectors != (1 if node.op == "multiply" else len(parts)):
        return None
    factor = apply(node.op, *parts)
    return factor if all(source.startswith("p.") for source in _inputs_of([factor])) else None
