"""Samples for a learner: random states and transitions, as its kernel takes them."""

from collections.abc import Iterator

import numpy as np

from rlrun.approximators.backend import Backend, CalledKernel
from rlrun.approximators.numpy_kernel import NumpyKernel
from rlrun.compiler.graph.arrays import WIDTH, array_kernel
from rlrun.compiler.graph.hidden_state import refuse_hidden_state
from rlrun.compiler.graph.inputs import NUMBERS
from rlrun.compiler.graph.layout import Layout
from rlrun.compiler.origin import is_users
from rlrun.training.crosscheck.compare import SAMPLES, Arguments, compare
from rlrun.values import Array

FEATURES = WIDTH + 3  # a whole SIMD vector, and a rest


def check_learner(backend: Backend, settings: Array) -> None:
    """Refuse a user's learner that is not pure, or that does something else when it is compiled."""
    update = backend.update
    if not is_users(update.function):
        return
    if backend.use_numpy:  # then it has no second form to compare with
        refuse_hidden_state(update, None)
        return
    refuse_hidden_state(update, backend.program)
    layout = Layout(update, dict.fromkeys(update.feature_sets, FEATURES), NUMBERS)
    python = NumpyKernel(layout)
    machine = CalledKernel(array_kernel(backend.program, layout))
    compare(update.function, python, machine, _samples(layout, settings, python))


def _samples(layout: Layout, settings: Array, python: NumpyKernel) -> Iterator[Arguments]:
    rng = np.random.default_rng(0)
    extents = [np.array([size]) for size in layout.sizes.values()]
    for index in range(SAMPLES):
        lowest = -1 if index % 2 else 0  # a field that sums squares must not be negative
        state = rng.uniform(lowest, 1, layout.state_size)
        row = rng.uniform(lowest, 1, layout.row_size)
        next_row = rng.uniform(lowest, 1, layout.next_row_size)
        numbers = np.array([_number(name, rng) for name in layout.numbers])
        others = (rng.choice(settings), numbers, row, next_row, *extents)
        after_step = state.copy()
        python(after_step, *others)
        if np.isfinite(after_step).all():  # otherwise no run could be in this state and go on
            yield state, *others


def _number(name: str, rng: np.random.Generator) -> float:
    if name == "reward":
        return rng.normal()
    if name in ("gamma", "gamma_next", "rho", "pi", "rho_in", "pi_in") and rng.random() < 0.2:
        return 0.0
    highest = 2 if name in ("rho", "rho_in") else 1
    return rng.uniform(0.1, highest)
