"""Samples for a learner: random states and transitions, as its kernel takes them."""

from collections.abc import Iterator

import numpy as np

from rlrun.approximators.backend import Backend, CalledKernel
from rlrun.approximators.numpy_kernel import NumpyKernel
from rlrun.compiler.graph.arrays import WIDTH, array_kernel
from rlrun.compiler.graph.hidden_state import refuse_hidden_state
from rlrun.compiler.graph.layout import Layout
from rlrun.compiler.graph.update import NUMBERS
from rlrun.compiler.origin import is_users
from rlrun.training.crosscheck.compare import SAMPLES, Arguments, compare
from rlrun.values import Array

FEATURES = WIDTH + 3  # a whole SIMD vector, and a rest


def check_learner(backend: Backend, settings: Array) -> None:
    """A learner must be pure in every engine. Only a compiled one has two forms to compare."""
    update = backend.update
    if not is_users(update.function):
        return
    refuse_hidden_state(update, None if backend.use_numpy else backend.program)
    if not backend.use_numpy:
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
        row, next_row = (rng.uniform(lowest, 1, size) for size in (layout.row_size, layout.next_row_size))
        numbers = np.array([_number(name, rng) for name in layout.numbers])
        others = (rng.choice(settings), numbers, row, next_row, *extents)
        trial = state.copy()
        python(trial, *others)
        if np.isfinite(trial).all():  # otherwise no run could be in this state and go on
            yield state, *others


def _number(name: str, rng: np.random.Generator) -> float:
    if name == "reward":
        return rng.normal()
    if name in ("gamma", "gamma_next", "rho", "pi", "rho_in", "pi_in") and rng.random() < 0.2:
        return 0.0
    return rng.uniform(0.1, 2 if name in ("rho", "rho_in") else 1)
