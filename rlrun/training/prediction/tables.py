"""A finite task's features and errors, laid out for one target policy's kernels."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from rlrun.approximators.backend import Backend
from rlrun.compiler.graph.layout import Layout, aligned_zeros
from rlrun.compiler.graph.update import MAIN
from rlrun.seeds import Run
from rlrun.training.measures.errors import ErrorOfWeights
from rlrun.training.prediction.setup import Setup
from rlrun.values import Array


class Tables(NamedTuple):
    kept: dict[str, Array]  # for each set of features, the indices of those that are in use
    layout: Layout
    rows: Array  # each state's kept features, set after set, and a last row of zeros
    errors: list[ErrorOfWeights]

    def start(self, initial: Mapping[str, Array]) -> Array:
        state = np.zeros(self.layout.state_size)
        for name, weights in initial.items():
            self.layout.field(name, state)[:] = weights[self.kept[self.layout.update.features_of(name)]]
        return state


def seen_features(features: Array, members: Array) -> Array:
    seen = features[members].any(axis=0)
    return np.flatnonzero(seen) if seen.any() else np.arange(1)


def make_tables(setup: Setup, run: Run, backend: Backend, errors: tuple[str, ...], drops_unseen: bool) -> list[Tables]:
    """With `drops_unseen`, each target policy keeps only the features that it ever sees."""
    features = {name: setup.feature_choices[name].of(run) for name in backend.update.feature_sets}
    found = []
    for question, answer in zip(setup.task.target_policies, setup.task.exact_values, strict=True):
        kept = {
            name: seen_features(table, question.members()) if drops_unseen else np.arange(table.shape[1])
            for name, table in features.items()
        }
        own = {name: table[:, kept[name]] for name, table in features.items()}
        rows = aligned_zeros(len(own[MAIN]) + 1, sum(map(len, kept.values())))
        rows[:-1] = np.hstack(list(own.values()))
        layout = backend.layout({name: len(columns) for name, columns in kept.items()})
        found.append(
            Tables(kept, layout, rows, [ErrorOfWeights.of(name, own[MAIN], answer, setup.error_d) for name in errors])
        )
    return found
