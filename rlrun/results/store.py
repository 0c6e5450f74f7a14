"""Finished work, in chunks: some settings of one job, for one block of runs.

A chunk is `store/JOB/runs-FIRST-STOP-DIGEST.npz`, or `fresh-...` for reruns. It holds `settings`, `diverged`, and for
each metric every run's `auc` and `final`, and the `total` and `squares` of its curve at its `points`. If a user's code
opened or imported files during its runs, `uses` lists them. `notices` has what the runs had to tell, if anything.
"""

import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce
from operator import add
from pathlib import Path

import numpy as np

from rlrun.errors import InputError
from rlrun.files import atomic, digest
from rlrun.results.manifest import Record
from rlrun.results.statistics import Estimate, Moments
from rlrun.training.problem import Metric, Outcome
from rlrun.values import Array

USES = "uses"
NOTICES = "notices"


class Store:
    """Named sets of arrays: in a folder, or with None in memory."""

    def __init__(self, results_folder: Path | None) -> None:
        self.folder = results_folder and results_folder.absolute() / "store"
        self._memory: dict[str, dict[str, Mapping[str, Array]]] = defaultdict(dict)

    def put(self, job: str, name: str, arrays: Mapping[str, Array]) -> None:
        if self.folder is None:
            self._memory[job][name] = arrays
            return
        with atomic(self.folder / job / f"{name}.npz") as file:
            np.savez(file, **arrays)  # type: ignore[arg-type]

    def get(self, job: str, name: str, members: Sequence[str] | None = None) -> dict[str, Array]:
        with self._opened(job, name) as arrays:
            return {member: arrays[member] for member in members or arrays}

    def members(self, job: str, member: str) -> Iterator[Array]:
        """One member, from each of a job's chunks that has it."""
        for name in self.names(job):
            with self._opened(job, name) as arrays:
                found = [arrays[member]] if member in arrays else []
            yield from found

    @contextmanager
    def _opened(self, job: str, name: str) -> Iterator[Mapping[str, Array]]:
        if self.folder is None:
            yield self._memory[job][name]
            return
        path = self.folder / job / f"{name}.npz"
        try:
            with path.open("rb") as file, np.load(file) as archive:
                yield archive
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"{path} is damaged. Delete it and repeat the command, which makes it anew.") from error

    def names(self, job: str) -> list[str]:
        if self.folder is None:
            return sorted(self._memory[job])
        return sorted(path.stem for path in (self.folder / job).glob("[!.]*.npz"))  # macOS leaves ._ files in copies


def _block_name(block: range, fresh: bool) -> str:
    return f"{'fresh' if fresh else 'runs'}-{block.start}-{block.stop}"


def chunk_name(block: range, fresh: bool, settings: Array) -> str:
    return f"{_block_name(block, fresh)}-{digest(settings.tobytes())}"


def detail_name(record: Record, setting: Array) -> str:
    return f"detail-{record.runs}-{digest(setting.tobytes())}"


def chunk_of(settings: Array, metrics: Mapping[str, Metric], outcomes: Iterable[Outcome]) -> dict[str, Array]:
    by_run, curves = defaultdict(list), dict[str, Moments]()
    for outcome in outcomes:
        by_run["diverged"].append(outcome.diverged)
        for name, scores in outcome.scores.items():
            by_run[f"{name}.auc"].append(scores.auc)
            by_run[f"{name}.final"].append(scores.final)
            if name in curves:
                curves[name] += Moments(scores.curve, 0.0, 1)
            else:
                curves[name] = Moments(scores.curve, np.zeros_like(scores.curve), 1)
    chunk = {"settings": settings} | {name: np.column_stack(columns) for name, columns in by_run.items()}
    for name, sums in curves.items():
        chunk |= {f"{name}.total": sums.total, f"{name}.squares": sums.squares, f"{name}.points": metrics[name].points}
    return chunk


def _keys(settings: Array) -> Array:
    """Each row as one sortable value. The added column gives a learner with no parameters a key too."""
    padded = np.column_stack([settings, np.ones(len(settings))])
    return np.ascontiguousarray(padded).view(f"S{padded.shape[1] * 8}").ravel()


class ChunkIndex:
    """One job's chunks. They may come from any grids; blocks always add up in order, so the sums never differ."""

    def __init__(self, store: Store, record: Record, fresh: bool = False) -> None:
        self.store, self.job, self.blocks = store, record.key, record.blocks(fresh)
        self._width = len(record.parameters)
        by_block = defaultdict(list)
        for name in store.names(self.job):
            by_block[name.rpartition("-")[0]].append(name)
        self._chunks = {
            block: {
                name: store.get(self.job, name, ["settings"])["settings"]
                for name in by_block[_block_name(block, fresh)]
            }
            for block in self.blocks
        }

    def _held(self, block: range) -> Array:
        return np.concatenate([np.empty((0, self._width)), *self._chunks[block].values()])

    def lacks(self, block: range, settings: Array) -> Array:
        return ~np.isin(_keys(settings), _keys(self._held(block)))

    def has(self, settings: Array) -> Array:
        """For each setting, whether all its runs are here."""
        found = np.full(len(settings), bool(self.blocks))
        for block in self.blocks:
            found &= ~self.lacks(block, settings)
        return found

    def complete(self) -> Array:
        """The settings that have all their runs, in ascending order."""
        held = distinct(self._held(self.blocks[0]))
        return held[self.has(held)]

    def _gather(self, settings: Array, members: list[str]) -> Iterator[list[Array]]:
        """For each block, the members' rows for these settings."""
        wanted = _keys(settings)
        order = np.argsort(wanted)
        for block in self.blocks:
            parts: list[Array] = []
            for name, held in self._chunks[block].items():
                keys = _keys(held)
                rows = order[np.searchsorted(wanted, keys, sorter=order) % len(order)]
                if (found := wanted[rows] == keys).any():
                    arrays = self.store.get(self.job, name, members).values()
                    parts = parts or [np.empty((len(settings), one.shape[1]), one.dtype) for one in arrays]
                    for part, array in zip(parts, arrays, strict=True):
                        part[rows[found]] = array[found]
            yield parts

    def by_run(self, settings: Array, member: str) -> Array:
        return np.hstack([part for (part,) in self._gather(settings, [member])])

    def curves(self, settings: Array, metric: str) -> tuple[Array, Estimate]:
        sums = zip(self._gather(settings, [f"{metric}.total", f"{metric}.squares"]), self.blocks, strict=True)
        moments = reduce(add, (Moments(total, squares, len(block)) for (total, squares), block in sums))
        any_chunk, points = next(iter(self._chunks[self.blocks[0]])), f"{metric}.points"
        return self.store.get(self.job, any_chunk, [points])[points], moments.estimate


def distinct(settings: Array) -> Array:
    """Without repeats, in ascending order."""
    kept = settings[np.unique(_keys(settings), return_index=True)[1]]
    return kept[np.lexsort([np.zeros(len(kept)), *kept.T[::-1]])]
