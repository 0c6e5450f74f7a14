"""What an update does at a feature that is not active in it. Where it does nothing, a step can skip the feature.

Everything here is proved from the graph, by setting the transition's vectors to 0 and simplifying.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from rlrun.compiler.graph.symbols import Symbol, apply, constant, inputs_of, is_constant, substituted, walk
from rlrun.compiler.graph.update import Update


class Idle(NamedTuple):
    """What a step does at a feature that is not active in it."""

    # The fields that can change there, or change others. Wherever they are all 0, nothing happens.
    moving: tuple[str, ...]
    # Those of them that only shrink, by a factor that depends on nothing but the parameters.
    decays: dict[str, Symbol]

    def decay(self, field: str, parameters: Mapping[str, float]) -> float:
        """The factor by which a field shrinks, given the parameters by their names as inputs."""
        factor = self.decays[field]
        return substituted([factor], parameters)[factor.key].number


def is_old_value(field: str, node: Symbol) -> bool:
    """Whether a node is just the field's value from before the update."""
    return node.op == "input" and node.label == f"s.{field}"


def idle_entries(
    update: Update, outputs: Mapping[str, Symbol], zero_fields: Collection[str]
) -> dict[str, Symbol] | None:
    """The new entry of each vector or matrix, at an inactive feature where some fields are 0.

    It is None if such a feature adds to a dot product, and so cannot be looked at by itself.
    """
    zeros = {f"s.{name}": 0 for name in zero_fields}
    for name, shape in update.inputs.items():
        if shape.rank > 0 and name.startswith("t."):
            zeros[name] = 0
    new_nodes = substituted(outputs.values(), zeros, through_dots=False)
    for node in walk(outputs.values()):
        if node.op == "dot" and not any(is_constant(new_nodes[arg.key], 0) for arg in node.args):
            return None
    return {name: new_nodes[node.key] for name, node in outputs.items() if node.ndim > 0}


def find_idle(update: Update, outputs: Mapping[str, Symbol]) -> Idle | None:
    """What a step does at an inactive feature. It is None if each step must visit all features."""
    arrays = [name for name, role in update.roles.items() if role.rank > 0]
    traces = [name for name in arrays if not update.roles[name].is_learned]
    entries = idle_entries(update, outputs, zero_fields=traces)
    if entries is None:
        moving = arrays
        decays = {}
    else:
        learned = [name for name, node in entries.items() if name not in traces and not is_old_value(name, node)]
        moving = traces + learned
        decays = _decays(entries, traces, learned)
    if not _rests_at_zero(update, outputs, moving):
        return None
    return Idle(tuple(moving), decays)


def _rests_at_zero(update: Update, outputs: Mapping[str, Symbol], moving: list[str]) -> bool:
    """Whether nothing changes at an inactive feature where the moving fields are 0."""
    entries = idle_entries(update, outputs, zero_fields=moving)
    if entries is None:
        return False
    if not all(is_constant(entries[name], 0) for name in moving):
        return False
    return all(is_old_value(name, node) for name, node in entries.items() if name not in moving)


def _decays(entries: Mapping[str, Symbol], traces: list[str], learned: list[str]) -> dict[str, Symbol]:
    """The factor of each learned field, if decaying is all that happens where the traces are 0. Otherwise none."""
    if not all(is_constant(entries[name], 0) for name in traces):
        return {}
    decays = {}
    for name in learned:
        factor = _decay_factor(name, entries[name])
        if factor is None:
            return {}
        decays[name] = factor
    return decays


def _decay_factor(field: str, node: Symbol) -> Symbol | None:
    """c, if the node is c times the field's old value, and c is made of parameters."""
    if is_old_value(field, node):
        return constant(1)
    vectors = sum(arg.ndim for arg in node.args)
    is_sum = node.op in ("add", "subtract", "negative") and vectors == len(node.args)
    is_scaling = node.op == "multiply" and vectors == 1
    if not is_sum and not is_scaling:
        return None
    parts = []
    for arg in node.args:
        part = arg if arg.ndim == 0 else _decay_factor(field, arg)
        if part is None:
            return None
        parts.append(part)
    factor = apply(node.op, *parts)
    if all(name.startswith("p.") for name in inputs_of([factor])):
        return factor
    return None
