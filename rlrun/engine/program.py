"""A learner's recorded arithmetic, and what can be proved from it."""

import sys
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from rlrun.engine.layout import Layout
from rlrun.engine.symbols import Symbol, apply, constant, is_constant, symbol, variable, walk
from rlrun.files import digest
from rlrun.learners.rule import Rule


@dataclass(frozen=True, eq=False)
class Program:
    layout: Layout
    outputs: dict[str, Symbol]  # the new value of each field of the state

    @classmethod
    def trace(cls, rule: Rule) -> Self:
        layout = Layout(rule)
        # A forgotten breakpoint() belongs to engine=numpy, where there are numbers to look at.
        hook, sys.breakpointhook = sys.breakpointhook, lambda *args, **options: None
        try:
            new = rule({name: variable(name, place.rank) for name, place in layout.places.items()})
        finally:
            sys.breakpointhook = hook
        return cls(layout, {name: symbol(value) for name, value in new.items()})

    @property
    def fingerprint(self) -> str:
        """Changes with any edit that changes the arithmetic, in the learner or in anything that it calls."""
        return digest({name: node.key for name, node in self.outputs.items()})

    @property
    def changes(self) -> dict[str, Symbol]:
        """The fields that the update does not leave as they are, by their names as inputs."""
        return {f"s.{name}": node for name, node in self.outputs.items() if not _is_old_value(name, node)}

    def reads(self, name: str) -> bool:
        return any(node.label == name for node in walk(self.outputs.values()))

    def given_zero(self, names: Collection[str]) -> "Program":
        """The shorter program that does the same wherever these inputs are 0."""
        nodes = self._zeroed(names, through_dots=True)
        return Program(self.layout, {name: nodes[node.key] for name, node in self.outputs.items()})

    @property
    def carries_trace(self) -> bool:
        """Whether what it learns from a transition depends on the ones just before."""
        roles = self.layout.rule.roles
        needed = walk(node for name, node in self.outputs.items() if roles[name].is_learned)
        recent = {f"s.{name}" for name, role in roles.items() if not role.is_learned}
        return any(node.label in recent for node in needed)

    @property
    def ignores_unseen_features(self) -> bool:
        """Whether a feature that is always 0 can be left out."""
        entries = self._entries([name for name, place in self.layout.places.items() if place.rank])
        return entries is not None and all(is_constant(node, 0) for node in entries.values())

    @property
    def is_sparse(self) -> bool:
        """Whether a step needs only the weights of the features that are active in it."""
        entries = self._entries([name for name, place in self.layout.places.items() if place.rank and name[0] == "t"])
        if entries is None or self.carries_trace:
            return False
        roles = self.layout.rule.roles
        return all(_is_old_value(name, node) for name, node in entries.items() if roles[name].is_learned)

    def _entries(self, names: Collection[str]) -> dict[str, Symbol] | None:
        """The new vectors at an index where these vectors are 0, or None if that index adds to a dot product."""
        nodes = self._zeroed(names, through_dots=False)
        for node in walk(self.outputs.values()):
            if node.op == "dot" and not any(is_constant(nodes[arg.key], 0) for arg in node.args):
                return None
        return {name: nodes[node.key] for name, node in self.outputs.items() if node.ndim}

    def _zeroed(self, names: Collection[str], through_dots: bool) -> dict[str, Symbol]:
        nodes: dict[str, Symbol] = {}
        for node in walk(self.outputs.values()):
            if node.op == "input" and node.label in names:
                nodes[node.key] = constant(0, node.ndim)
            elif not node.args or (node.op == "dot" and not through_dots):
                nodes[node.key] = node
            else:
                nodes[node.key] = apply(node.op, *(nodes[arg.key] for arg in node.args))
        return nodes


def _is_old_value(name: str, node: Symbol) -> bool:
    return node.op == "input" and node.label == f"s.{name}"
