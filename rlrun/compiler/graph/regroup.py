"""Fewer vector operations for the same algebra: w + α(δz − cx) becomes w + (αδ)z − (αc)x.

So a learner can be written as its paper has it, and still cost one multiply-add for each term.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from rlrun.compiler.graph.symbols import Symbol, apply, constant, is_constant, walk


def regrouped(outputs: Mapping[str, Symbol], varying: Collection[str]) -> dict[str, Symbol]:
    """The outputs with each vector as one sum of scaled vectors.

    A vector stays whole if it is used twice, or is not in `varying` and so is worked out once for all settings.
    """
    nodes = walk(outputs.values())
    uses = Counter(arg.key for user in (*(node.args for node in nodes), outputs.values()) for arg in user)
    new: dict[str, Symbol] = {}

    def terms(node: Symbol, factor: Symbol) -> Iterator[tuple[Symbol, Symbol]]:
        if node.op == "multiply":
            number, vector = sorted(node.args, key=lambda arg: arg.ndim)
            parts = [(vector, factor * new[number.key])]
        else:
            parts = [(node.args[0], factor), (node.args[1], factor if node.op == "add" else -factor)]
        for part, scale in parts:
            if _is_linear(part) and uses[part.key] == 1 and part.key in varying:
                yield from terms(part, scale)
            else:
                yield new[part.key], scale

    for node in nodes:
        if _is_linear(node) and node.key in varying:
            new[node.key] = _total(terms(node, constant(1)))
        else:
            new[node.key] = apply(node.op, *(new[arg.key] for arg in node.args)) if node.args else node
    return {name: new[node.key] for name, node in outputs.items()}


def _is_linear(node: Symbol) -> bool:
    ranks = sorted(arg.ndim for arg in node.args)
    return (node.op in ("add", "subtract") and ranks == [1, 1]) or (node.op == "multiply" and ranks == [0, 1])


def _total(terms: Iterator[tuple[Symbol, Symbol]]) -> Symbol:
    merged: dict[str, tuple[Symbol, Symbol]] = {}
    for vector, factor in terms:
        merged[vector.key] = (vector, merged[vector.key][1] + factor if vector.key in merged else factor)
    total = constant(0, 1)
    for vector, factor in sorted(merged.values(), key=lambda term: not is_constant(term[1], 1)):
        total = total - vector if is_constant(factor, -1) else total + factor * vector
    return total
