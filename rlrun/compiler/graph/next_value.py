"""Whether a learner needs nothing of the next state but its value, and whether that value can be part of its reward.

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
from rlrun.learners.contract import Role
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


def reads_reward_by_itself(program: Program) -> bool:
    """Whether the update changes when r and γ' w·x' change, but their sum does not. One that clips r does."""
    higher = _outputs_with_shift(program, 10.0)
    lower = _outputs_with_shift(program, -10.0)
    return not np.allclose(higher, lower, equal_nan=True)


def _outputs_with_shift(program: Program, weight: float) -> Array:
    """The new state, from random inputs in which the first feature is active in x' alone and has this weight.

    What that weight adds to the next state's value is taken off the reward. Its own new value is left out.
    """
    update = program.update
    rng = np.random.default_rng(0)
    inputs = {name: rng.uniform(0.1, 1, (_LENGTH,) * shape.rank) for name, shape in update.inputs.items()}
    for name, shape in update.inputs.items():
        if shape.rank > 0 and name.startswith("t."):
            inputs[name][0] = without_features(name) == "t.x_next"
    for name, role in update.roles.items():
        if role is Role.TRACE:
            inputs[f"s.{name}"][0] = 0
    inputs["s.w"][0] = weight
    inputs["t.reward"] -= inputs["t.gamma_next"] * weight

    values: dict[str, Array] = {}
    for node in walk(program.outputs.values()):
        if node.op == "input":
            values[node.key] = inputs[node.label]
        elif node.op == "constant":
            values[node.key] = np.full((_LENGTH,) * node.ndim, node.number)
        else:
            with np.errstate(all="ignore"):
                values[node.key] = _result(node, values).astype(float)
    new_fields = [values[node.key] for node in program.outputs.values()]
    return np.hstack([field[1:] if field.ndim > 0 else field for field in new_fields])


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
