"""Where a transition is laid out for the learner's kernel.

A sparse learner sees only the weights that the transition touches: they are gathered, updated and scattered back.
Any other learner works on its whole state in place.
"""

from typing import NamedTuple

import numpy as np

from rlrun.engine.layout import ACTOR_VECTORS, ROW_FIELDS, STEP_FIELDS, Layout
from rlrun.jit import call_kernel, inlined, natural
from rlrun.values import Array

X = len(ROW_FIELDS)  # where the features begin in a row
_REWARD, _GAMMA, _GAMMA_NEXT = map(STEP_FIELDS.index, ("reward", "gamma", "gamma_next"))


class Desk(NamedTuple):
    kernel: int
    parameters: Array
    sparse: bool
    size: int  # of a whole weight vector
    first_vector: int  # where the vectors begin in a state
    learned: Array  # which of them hold weights
    row_vectors: int
    touched: Array  # the weights in this transition
    rank: Array  # for each weight, its place in `touched` counted from 1, or 0
    numbers: Array
    row: Array
    next_row: Array
    gathered: Array


def new_desk(kernel: int, parameters: Array, layout: Layout, sparse: bool, size: int, most_touched: int) -> Desk:
    length = most_touched if sparse else size
    learned = [layout.field(name).vectors for name, role in layout.rule.roles.items() if role.is_learned]
    row_vectors = 1 + len(ACTOR_VECTORS) * (f"t.{ACTOR_VECTORS[0]}" in layout.places)
    rows = np.zeros((2, X + row_vectors * length))
    rows[:, :X] = 1  # like ρ, π and μ, the interest is 1 in control
    return Desk(
        *(kernel, parameters, sparse, size, layout.state_size(0), np.array(learned), row_vectors),
        *(np.zeros(most_touched, np.int64), np.zeros(size, np.int32), np.ones(len(STEP_FIELDS))),
        *(rows[0], rows[1], np.zeros(layout.state_size(length) * sparse)),
    )


@inlined
def touch(desk: Desk, weight: int, touched: int) -> tuple[int, int]:
    """The place of a weight's feature in the rows, and the new number of touched weights."""
    weight = natural(weight)
    if desk.rank[weight] == 0:
        desk.touched[natural(touched)] = weight
        touched += 1
        desk.rank[weight] = touched
    return natural(X + (desk.rank[weight] - 1 if desk.sparse else weight)), touched


@inlined
def vector_length(desk: Desk, touched: int) -> int:
    return touched if desk.sparse else desk.size


@inlined
def update(
    desk: Desk, states: Array, member: int, touched: int, reward: float, gamma: float, gamma_next: float
) -> None:
    """Apply the learner to the transition on the desk, and clear the desk."""
    desk.numbers[_REWARD], desk.numbers[_GAMMA], desk.numbers[_GAMMA_NEXT] = reward, gamma, gamma_next
    n, member = vector_length(desk, touched), natural(member)
    state = states.ctypes.data + member * states.strides[0]
    if desk.sparse:
        state = np.int64(desk.gathered.ctypes.data)  # type: ignore[assignment]
        for vector in desk.learned:
            short, whole = _starts(desk, vector, n)
            for k in range(n):
                desk.gathered[short + k] = states[member, whole + natural(desk.touched[k])]
    rows = desk.row.ctypes.data, desk.next_row.ctypes.data
    call_kernel(desk.kernel, state, desk.parameters.ctypes.data, desk.numbers.ctypes.data, rows[0], rows[1], n)
    if desk.sparse:
        for vector in desk.learned:
            short, whole = _starts(desk, vector, n)
            for k in range(n):
                states[member, whole + natural(desk.touched[k])] = desk.gathered[short + k]
    for k in range(touched):
        weight = natural(desk.touched[k])
        place = X + (k if desk.sparse else weight)
        desk.rank[weight] = 0
        desk.row[place] = desk.next_row[place] = 0.0
        for vector in range(1, desk.row_vectors):
            desk.row[place + vector * n] = 0.0


@inlined
def _starts(desk: Desk, vector: int, n: int) -> tuple[int, int]:
    """Where a vector begins in the gathered state, and in the whole one."""
    return natural(desk.first_vector + vector * n), natural(desk.first_vector + vector * desk.size)
