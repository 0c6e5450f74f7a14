"""How much a folder lacks of what its commands asked for."""

import itertools
import math
from dataclasses import replace

import numpy as np

from rlrun.files import digest
from rlrun.results.manifest import Manifest, Record
from rlrun.results.store import ChunkIndex, Store, distinct
from rlrun.values import Array


def what_is_missing(manifest: Manifest, store: Store) -> str | None:
    """A sentence, or None if the sweep is finished."""
    finished = missing = 0
    for record in manifest.jobs:
        chunk_index = ChunkIndex(store, replace(record, runs=max(record.runs, record.planned_runs)))
        held = chunk_index.complete()
        finished += len(held)
        missing += _missing_settings(record, chunk_index, held)
    if missing:
        verb = "is" if missing == 1 else "are"
        return f"This sweep is unfinished: {missing:,} of its {finished + missing:,} settings {verb} missing runs."
    if not manifest.finished:
        return "This sweep is unfinished: its last command stopped before it had rerun the best settings."
    return None


def _missing_settings(record: Record, chunk_index: ChunkIndex, held: Array) -> int:
    missing = 0
    products = [np.empty((0, len(record.parameters)))]
    for grid in record.grids:
        if sorted(grid) != sorted(record.parameters):  # of another version of the learner, in a merged folder
            continue
        values = [grid[name] for name in record.parameters]
        size = record.grid_sizes[digest(grid)]
        if size == math.prod(map(len, values)):
            products.append(np.array(list(itertools.product(*values)), float))
            continue
        # With ties or a random search, only the number of its settings is known.
        within = np.ones(len(held), bool)
        for column, allowed in zip(held.T, values, strict=True):
            within &= np.isin(column, allowed)
        missing += max(0, size - int(within.sum()))
    return missing + int((~chunk_index.has(distinct(np.concatenate(products)))).sum())
