"""A chunk is the unit of work and of storage: some settings of one job, for one block of its runs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rlrun.job import Job
from rlrun.results.store import ChunkIndex, Store, chunk_name, detail_name
from rlrun.sweep.size import competing_settings
from rlrun.values import Array

_CHUNK_POINTS = 2_000_000  # settings × curve points, which a thread holds in memory a few times over
_FEW_RUNS = 20


class Chunk(NamedTuple):
    """One piece of work."""

    job: Job
    settings: Array
    runs: range  # their numbers
    fresh: bool = False  # whether these are a winner's reruns, on seeds of their own
    keeps_detail: bool = False  # whether its settings' weights are stored too, with all else that the plots show
    inspects: bool = False  # whether it only keeps that detail, of one setting whose scores are stored already

    @property
    def name(self) -> str:
        """Its name in the store."""
        if self.inspects:
            return detail_name(self.job.runs, self.settings[0])
        return chunk_name(self.runs, self.fresh, self.settings)

    @property
    def size(self) -> int:
        """The runs that it counts as, in the progress bar."""
        if self.inspects:
            return 1
        return len(self.settings) * len(self.runs)

    @property
    def most_pieces(self) -> int:
        """Into how many it is worth cutting. Settings that run side by side cost hardly more than one."""
        smallest = max(1, self.job.cost.settings_per_chunk // 10)
        return max(1, len(self.settings) // smallest)


def missing_work(jobs: Sequence[Job], store: Store) -> list[Chunk]:
    """The chunks for all the runs of some jobs' grids that the store lacks."""
    chunks = []
    for job, settings in zip(jobs, competing_settings(jobs), strict=True):
        # Weights are kept in advance where learning the winner again for them would add much to the work.
        has_few_long_runs = job.cost.is_long and settings * job.runs <= _FEW_RUNS
        keeps_detail = settings == 1 or has_few_long_runs
        for chunk in missing_runs(job, job.settings, store):
            chunks.append(chunk._replace(keeps_detail=keeps_detail and chunk.runs.start == 0))
    return chunks


def missing_runs(job: Job, settings: Array, store: Store, fresh: bool = False) -> list[Chunk]:
    """The chunks for the runs of some settings that the store lacks."""
    index = ChunkIndex(store, job, fresh)
    lacking = {block: settings[index.lacks(block, settings)] for block in index.blocks}
    size = max(1, min(job.cost.settings_per_chunk, _CHUNK_POINTS // sum(job.cost.curve_points)))
    chunks = []
    # A setting's blocks follow one another, so that an interrupted sweep has whole settings to show.
    for first in range(0, len(settings), size):
        for block, wanted in lacking.items():
            if first < len(wanted):
                chunks.append(Chunk(job, wanted[first : first + size], block, fresh))
    return chunks


def missing_details(job: Job, settings: Array, store: Store) -> list[Chunk]:
    """The chunks that inspect some settings, where the store lacks them."""
    chunks = [Chunk(job, setting[None], range(job.runs), inspects=True) for setting in settings]
    return not_stored(chunks, store)


def not_stored(chunks: Sequence[Chunk], store: Store) -> list[Chunk]:
    """Those of some chunks that are not in the store."""
    keys = {chunk.job.key for chunk in chunks}
    names = {key: set(store.names(key)) for key in keys}
    return [chunk for chunk in chunks if chunk.name not in names[chunk.job.key]]


def split_last_chunks(chunks: Sequence[Chunk], workers: int) -> list[Chunk]:
    """Cut the last chunks into pieces, so that all workers have work, and finish together."""
    first_to_split = max(0, len(chunks) - workers)
    pieces = list(chunks[:first_to_split])
    for chunk in chunks[first_to_split:]:
        for settings in np.array_split(chunk.settings, min(workers, chunk.most_pieces)):
            pieces.append(chunk._replace(settings=settings))
    return pieces
