"""Whether a learner needs nothing of the next state but its value.

TD(λ) reads r, γ' and x' only as the sum r + γ' w·x'. It does the same if it gets that sum as its reward, with γ' and x'
at 0, and that is much cheaper. To find out, the graph is worked out both ways, in exact fractions and on large random
numbers. Two different polynomials all but never agree on those.
"""

from collections.abc import Mapping
from fractions import Fraction
from random import Random

import numpy as np

from rlrun.compiler.graph.inputs import vector_input, without_features
from rlrun.compiler.graph.program import Program
from rlrun.compiler.graph.symbols import Symbol, walk
from rlrun.values import Array

_POLYNOMIAL = ("add", "subtract", "multiply", "negative", "dot", "outer")
_LENGTH = 3  # of the random vectors


def needs_only_next_value(program: Program) -> bool:
    """Whether the update stays the same when γ' w·x' is added to its reward, and γ' and x' are 0."""
    rng = Random(0)
    inputs = {name: _random(shape.rank, rng) for name, shape in program.update.inputs.items()}
    other_inputs = _with_value_in_reward(inputs, program.update.features_of("w"))

    values: dict[str, Array] = {}
    other_values: dict[str, Array] = {}
    for node in walk(program.outputs.values()):
        if node.op == "input":
            values[node.key] = inputs[node.label]
            other_values[node.key] = other_inputs[node.label]
        elif node.op in _POLYNOMIAL:
            values[node.key] = _result(node, values)
            other_values[node.key] = _result(node, other_values)
        elif all(np.array_equal(values[arg.key], other_values[arg.key]) for arg in node.args):
            # A constant, or a function such as sqrt. Whatever it gives, it gives the same both ways.
            values[node.key] = _constant(node) if np.isfinite(node.number) else _random(node.ndim, rng)
            other_values[node.key] = values[node.key]
        else:
            return False
    return all(np.array_equal(values[node.key], other_values[node.key]) for node in program.outputs.values())


def _with_value_in_reward(inputs: Mapping[str, Array], features: str) -> dict[str, Array]:
    changed = dict(inputs)
    next_value = inputs["s.w"] @ inputs[vector_input("x_next", features)]
    changed["t.reward"] = inputs["t.reward"] + inputs["t.gamma_next"] * next_value
    for name in inputs:
        if without_features(name) in ("t.gamma_next", "t.x_next"):
            changed[name] = 0 * inputs[name]
    return changed


def _result(node: Symbol, values: Mapping[str, Array]) -> Array:
    operands = [values[arg.key] for arg in node.args]
    return np.asarray(getattr(np, node.op)(*operands), object)


def _constant(node: Symbol) -> Array:
    return np.full((_LENGTH,) * node.ndim, Fraction(node.number), object)


def _random(rank: int, rng: Random) -> Array:
    numbers = [Fraction(rng.getrandbits(64)) for _ in range(_LENGTH**rank)]
    return np.array(numbers, object).reshape((_LENGTH,) * rank)
