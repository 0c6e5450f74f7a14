"""The curves so far of unfinished settings, from the chunks that they have and from saved states.

These are only ever drawn, and marked as unfinished. No table has them.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, NoReturn

import numpy as np

from rlrun.grid import row_keys
from rlrun.job import Job
from rlrun.results.dataset import Dataset
from rlrun.results.manifest import Manifest
from rlrun.results.settings import Rows
from rlrun.results.store import ChunkIndex, Store
from rlrun.values import Array


class _Saved(NamedTuple):
    """The public part of a saved state."""

    runs: range
    arrays: dict[str, Array]

    @property
    def time(self) -> int:
        return int(self.arrays["time"])


class SoFar(Dataset):
    """Has a row for every setting that a folder's commands asked for. It has no scores, so nothing is ranked."""

    def __init__(self, manifest: Manifest, store: Store) -> None:
        jobs = [replace(job, runs=max(job.runs, job.planned_runs)) for job in manifest.jobs]
        # The states are read before the chunks, so that one which vanishes meanwhile is found as its chunk.
        self._saved = {job.key: _read_states(store, job) for job in jobs}
        super().__init__(replace(manifest, jobs=jobs), store)

        self.runs_begun = np.zeros(len(self.rows), int)  # of each row, with those that are finished
        self._is_unfinished = np.zeros(len(self.rows), bool)
        for rows in self.by_job(self.rows):
            self._count_runs(rows)

    @property
    def under_way(self) -> Rows:
        """The unfinished settings that have something to show."""
        return self.rows[self._is_unfinished & (self.runs_begun > 0)]

    def curve_so_far(self, row: int, metric: str) -> tuple[Array, Array]:
        """Return a curve's points, and at each the mean of the runs that have a value there, or else NaN."""
        chunks = self._chunks[self.job_index[row]]
        setting = self.settings(np.array([row]))
        totals = []
        run_counts = []
        finished: set[int] = set()
        for block in chunks.blocks:
            if not chunks.lacks(block, setting)[0]:
                points = chunks.points(block, metric)
                totals.append(chunks.moments(block, setting, metric).total[0])
                run_counts.append(len(block))
                finished.update(block)

        furthest: dict[int, Array] = {}  # each run's curve. States come in the order of their times, so the last wins
        for state, place in self._states_with(row):
            points = state.arrays[f"{metric}.points"]
            furthest.update(zip(state.runs, state.arrays[f"{metric}.curve"][place], strict=True))
        for run, curve in furthest.items():
            if run not in finished:
                totals.append(curve)
                run_counts.append(1)

        runs_with_a_value = np.array(run_counts) @ ~np.isnan(totals)
        with np.errstate(all="ignore"):
            return points, np.nansum(totals, axis=0) / runs_with_a_value

    def _listed_settings(self, job: Job, chunks: ChunkIndex) -> Array:
        return job.settings

    def _chunks_of(self, row: int, fresh: bool) -> NoReturn:
        raise TypeError("An unfinished setting has no scores.")

    def _count_runs(self, rows: Rows) -> None:
        """For the rows of one job. A run counts once, whether it is in a chunk, in states, or in both."""
        job = self.job_of(rows[0])
        chunks = self._chunks[self.job_index[rows[0]]]
        settings = self.settings(rows)
        keys = row_keys(settings)
        for block in chunks.blocks:
            lacks = chunks.lacks(block, settings)
            self._is_unfinished[rows] |= lacks
            is_begun = np.repeat(~lacks[:, None], len(block), axis=1)
            for state in self._saved[job.key]:
                if state.runs.start < block.stop and block.start < state.runs.stop:
                    is_begun |= np.outer(np.isin(keys, row_keys(state.arrays["settings"])), np.isin(block, state.runs))
            self.runs_begun[rows] += is_begun.sum(axis=1)

    def _states_with(self, row: int) -> Iterator[tuple[_Saved, int]]:
        """Yield each state that has a setting, with that setting's place in it."""
        for state in self._saved[self.job_of(row).key]:
            for place in np.flatnonzero((state.arrays["settings"] == self.settings(row)).all(axis=1)):
                yield state, int(place)


def _read_states(store: Store, job: Job) -> list[_Saved]:
    """A job's states, but for those of fresh runs, from the earliest time on."""
    members = ["settings", "time"]
    for metric in job.metrics:
        members += [f"{metric}.points", f"{metric}.curve"]
    found = []
    for state in store.states(job.key):
        if not state.fresh and state.runs.stop <= job.runs:
            with suppress(FileNotFoundError):
                found.append(_Saved(state.runs, store.get(job.key, state.name, members)))
    return sorted(found, key=lambda state: state.time)
