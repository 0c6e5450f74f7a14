"""Fewer vector operations for the same algebra: w + α(δz − cx) becomes w + (αδ)z − (αc)x.

So a learner can be written as its paper has it, and still cost one multiply-add for each term.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

from rlrun.compiler.graph.symbols import Symbol, apply, constant, is_constant, walk


class _Term(NamedTuple):
    """A number times a vector."""

    factor: Symbol
    vector: Symbol


def regrouped(outputs: Mapping[str, Symbol], varying: Collection[str]) -> dict[str, Symbol]:
    """The outputs with each vector as one sum of scaled vectors.

    `varying` has the keys of the nodes whose values differ from setting to setting. Any other vector is worked out once
    for all settings, and so stays whole. So does a vector that is used twice.
    """
    nodes = walk(outputs.values())
    uses = Counter(node.key for node in outputs.values())
    for node in nodes:
        uses.update(arg.key for arg in node.args)
    new: dict[str, Symbol] = {}  # what each node has become, by its old key

    def terms_of(node: Symbol, factor: Symbol) -> list[_Term]:
        """factor × node, multiplied out."""
        if node.op == "multiply":
            number, vector = sorted(node.args, key=lambda arg: arg.ndim)
            parts = [_Term(factor * new[number.key], vector)]
        elif node.op == "add":
            parts = [_Term(factor, node.args[0]), _Term(factor, node.args[1])]
        else:
            parts = [_Term(factor, node.args[0]), _Term(-factor, node.args[1])]
        terms = []
        for scale, vector in parts:
            if _is_linear(vector) and uses[vector.key] == 1 and vector.key in varying:
                terms += terms_of(vector, scale)
            else:
                terms.append(_Term(scale, new[vector.key]))
        return terms

    for node in nodes:
        if not node.args:
            new[node.key] = node
        elif _is_linear(node) and node.key in varying:
            new[node.key] = _total(terms_of(node, constant(1)))
        else:
            operands = [new[arg.key] for arg in node.args]
            new[node.key] = apply(node.op, *operands)
    return {name: new[node.key] for name, node in outputs.items()}


def _is_linear(node: Symbol) -> bool:
    """Whether a node adds or subtracts two vectors, or scales one."""
    ranks = sorted(arg.ndim for arg in node.args)
    if node.op in ("add", "subtract"):
        return ranks == [1, 1]
    return node.op == "multiply" and ranks == [0, 1]


def _total(terms: list[_Term]) -> Symbol:
    """The sum of some terms, with each vector in it once."""
    merged: dict[str, _Term] = {}
    for factor, vector in terms:
        if vector.key in merged:
            factor = merged[vector.key].factor + factor
        merged[vector.key] = _Term(factor, vector)
    # Terms with the factor 1 come first, since starting from one saves a multiplication.
    ordered = sorted(merged.values(), key=lambda term: not is_constant(term.factor, 1))
    total = constant(0, 1)
    for factor, vector in ordered:
        total = total - vector if is_constant(factor, -1) else total + factor * vector
    return total
