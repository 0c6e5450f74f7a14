"""A finite task's features and errors, laid out for one target policy's kernels."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from rlrun.approximators.backend import Backend
from rlrun.compiler.graph.inputs import MAIN
from rlrun.compiler.graph.layout import Layout, aligned_zeros
from rlrun.seeds import Run
from rlrun.training.measures.errors import ErrorOfWeights
from rlrun.training.prediction.metrics import ERRORS
from rlrun.training.prediction.setup import Setup
from rlrun.values import Array


class Tables(NamedTuple):
    """One target policy's features and errors in one run."""

    kept: dict[str, Array]  # for each set of features, the indices of those that are in use
    layout: Layout
    rows: Array  # each state's kept features, set after set. A finite task's last row is zeros
    errors: list[ErrorOfWeights]

    def start(self, initial: Mapping[str, Array]) -> Array:
        """Return the learner's first state as one vector: zeros, but for the fields in `initial`."""
        state = np.zeros(self.layout.state_size)
        for name, weights in initial.items():
            kept = self.kept[self.layout.update.features_of(name)]
            self.layout.field(name, state)[:] = weights[kept]
        return state


def seen_features(features: Array, states: Array) -> Array:
    """Return the indices of the features that are active in some of the states, or else just the first."""
    is_seen = features[states].any(axis=0)
    if not is_seen.any():
        return np.arange(1)
    return np.flatnonzero(is_seen)


def make_tables(setup: Setup, run: Run, backend: Backend, errors: tuple[str, ...], drops_unseen: bool) -> list[Tables]:
    """Return each target policy's tables. With `drops_unseen`, each keeps only the features that it ever sees."""
    features = {name: setup.feature_choices[name].of(run) for name in backend.update.feature_sets}
    all_tables = []
    for policy, exact in zip(setup.task.target_policies, setup.task.exact_values, strict=True):
        kept = {}
        for name, table in features.items():
            kept[name] = seen_features(table, policy.members()) if drops_unseen else np.arange(table.shape[1])
        kept_features = {name: table[:, kept[name]] for name, table in features.items()}
        layout = backend.layout({name: len(columns) for name, columns in kept.items()})

        X = kept_features[MAIN][exact.states]
        weights = exact.weights(setup.error_d)
        measures = [ErrorOfWeights.of(ERRORS[name].rows(X, exact, weights)) for name in errors]
        all_tables.append(Tables(kept, layout, _side_by_side(kept_features), measures))
    return all_tables


def _side_by_side(features: dict[str, Array]) -> Array:
    joined = np.hstack(list(features.values()))
    states, width = joined.shape
    rows = aligned_zeros(states + 1, width)
    rows[:-1] = joined
    return rows
