"""Finished work, in chunks: some settings of one job, for one block of runs. Beside them lie saved states.

A chunk is `store/JOB/runs-FIRST-STOP-DIGEST.npz`, or `fresh-...` for reruns. It holds `settings`, `diverged`, and for
each metric every run's `auc` and `final`, and the `total` and `squares` of its curve at its `points`. If a user's code
opened or imported files during its runs, `uses` lists them. `notices` has what the runs had to tell, if anything.

A *state* has some of a chunk's runs as they were at one moment, so that they can go on from there. Its name is `state-`
and the name of a chunk with just those runs. It holds `settings`, `uses` as a chunk does, and `time`: the steps or
episodes that all its runs have reached. For each metric it holds `points`, and a `curve` of settings × runs × points,
with NaN where a run has not got to. Its other members are for the code that goes on from it.

A command replaces its states as it runs, and removes one once its chunk is stored, unless a longer run could use it.
So a state may vanish at any moment, and a chunk may have the same runs.
"""

import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rlrun.errors import InputError
from rlrun.files import atomic, copy_file, digest, remove_file, when_free
from rlrun.grid import distinct, row_keys
from rlrun.job import Job
from rlrun.results.statistics import Estimate, Moments
from rlrun.values import Array

STORE = "store"
_FILES = "[!.]*.npz"  # macOS leaves ._ files in copies
USES = "uses"
NOTICES = "notices"
_STATE = "state-"


class SavedState(NamedTuple):
    """What a state's name tells of it."""

    name: str
    runs: range  # their numbers
    fresh: bool


class Store:
    """Named sets of arrays for each job's key. They are in a results folder, or with None in memory."""

    def __init__(self, results_folder: Path | None) -> None:
        self._folder = results_folder.absolute() / STORE if results_folder else None
        self._memory: dict[str, dict[str, Mapping[str, Array]]] = defaultdict(dict)

    @property
    def is_on_disk(self) -> bool:
        """Whether it outlasts this process."""
        return self._folder is not None

    def put(self, key: str, name: str, arrays: Mapping[str, Array], compressed: bool = False) -> None:
        """Store a chunk or a state, whole or not at all."""
        if self._folder is None:
            self._memory[key][name] = arrays
            return
        # This is what np.savez does, but that can compress only at a level that is several times slower.
        method = zipfile.ZIP_DEFLATED if compressed else zipfile.ZIP_STORED
        path = self._folder / key / f"{name}.npz"
        with atomic(path) as file, zipfile.ZipFile(file, "w", method, compresslevel=1) as archive:
            for member, array in arrays.items():
                with archive.open(f"{member}.npy", "w", force_zip64=True) as entry:
                    np.save(entry, array, allow_pickle=False)

    def remove(self, key: str, name: str) -> None:
        """Delete a chunk or a state, if it is there."""
        if self._folder is None:
            self._memory[key].pop(name, None)
        else:
            remove_file(self._folder / key / f"{name}.npz")

    def get(self, key: str, name: str, members: Sequence[str] | None = None) -> dict[str, Array]:
        """Some of the arrays of a chunk or a state, or all of them. Raises FileNotFoundError if it has gone."""
        with self._opened(key, name) as arrays:
            return {member: arrays[member] for member in members or arrays}

    def members(self, key: str, member: str) -> list[Array]:
        """One array, from each of a job's chunks and states that has it."""
        found = []
        for name in self._all_names(key):
            with suppress(FileNotFoundError), self._opened(key, name) as arrays:
                if member in arrays:
                    found.append(arrays[member])
        return found

    def names(self, key: str) -> list[str]:
        """The names of a job's chunks."""
        return [name for name in self._all_names(key) if not name.startswith(_STATE)]

    def states(self, key: str) -> list[SavedState]:
        """A job's saved states."""
        found = []
        for name in self._all_names(key):
            if name.startswith(_STATE):
                kind, first, stop, _ = name.removeprefix(_STATE).split("-", maxsplit=3)
                found.append(SavedState(name, range(int(first), int(stop)), fresh=kind == "fresh"))
        return found

    def _all_names(self, key: str) -> list[str]:
        if self._folder is None:
            return sorted(self._memory[key])
        return sorted(path.stem for path in (self._folder / key).glob(_FILES))

    @contextmanager
    def _opened(self, key: str, name: str) -> Iterator[Mapping[str, Array]]:
        if self._folder is None:
            arrays = self._memory[key].get(name)
            if arrays is None:
                raise FileNotFoundError(name)
            yield arrays
            return
        path = self._folder / key / f"{name}.npz"
        try:
            with when_free(path, lambda: path.open("rb")) as file, np.load(file) as archive:
                yield archive
        except (FileNotFoundError, PermissionError):
            raise
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"{path} is damaged. Delete it and repeat the command, which makes it anew.") from error


def _block_name(block: range, fresh: bool) -> str:
    return f"{'fresh' if fresh else 'runs'}-{block.start}-{block.stop}"


def chunk_name(block: range, fresh: bool, settings: Array) -> str:
    """The name of the chunk that has these runs of these settings."""
    return f"{_block_name(block, fresh)}-{digest(settings.tobytes())}"


def state_name(block: range, fresh: bool, settings: Array) -> str:
    """The name of the saved state that has these runs of these settings."""
    return _STATE + chunk_name(block, fresh, settings)


def detail_name(runs: int, setting: Array) -> str:
    """The name of the chunk that has a close look at one setting, with its weights."""
    return f"detail-{runs}-{digest(setting.tobytes())}"


def copy_stored(origin: Path, key: str, name: str, destination: Path, new_key: str) -> None:
    """Copy a chunk or a state from one results folder to another."""
    copy_file(origin / STORE / key / f"{name}.npz", destination / STORE / new_key / f"{name}.npz")


class ChunkIndex:
    """One job's chunks. They may come from any grids; blocks always add up in order, so the sums never differ."""

    def __init__(self, store: Store, job: Job, fresh: bool = False) -> None:
        self.blocks = job.blocks(fresh)
        self._store = store
        self._key = job.key
        self._width = len(job.parameters)
        names_by_block = defaultdict(list)
        for name in store.names(job.key):
            names_by_block[name.rpartition("-")[0]].append(name)
        self._chunks: dict[range, dict[str, Array]] = {}  # for each block, the settings in each of its chunks
        for block in self.blocks:
            names = names_by_block[_block_name(block, fresh)]
            self._chunks[block] = {name: self._member(name, "settings") for name in names}

    def lacks(self, block: range, settings: Array) -> Array:
        """For each setting, whether one block of its runs is missing."""
        return ~np.isin(row_keys(settings), row_keys(self._held(block)))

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

    def by_run(self, settings: Array, member: str) -> Array:
        """A member such as `rmsve.auc`, with a row for each setting and a column for each run."""
        return np.hstack([self._gather(block, settings, [member])[0] for block in self.blocks])

    def curves(self, settings: Array, metric: str) -> tuple[Array, Estimate]:
        """A metric's points, and each setting's mean curve over all runs."""
        first, *others = self.blocks
        moments = self.moments(first, settings, metric)
        for block in others:
            moments += self.moments(block, settings, metric)
        return self.points(first, metric), moments.estimate

    def points(self, block: range, metric: str) -> Array:
        """The steps or episodes of a metric's curve, as any chunk of this block has them."""
        any_chunk = next(iter(self._chunks[block]))
        return self._member(any_chunk, f"{metric}.points")

    def moments(self, block: range, settings: Array, metric: str) -> Moments:
        """The sums of a metric's curves over one block of runs, for settings that have that block."""
        total, squares = self._gather(block, settings, [f"{metric}.total", f"{metric}.squares"])
        return Moments(total, squares, len(block))

    def _member(self, name: str, member: str) -> Array:
        return self._store.get(self._key, name, [member])[member]

    def _held(self, block: range) -> Array:
        return np.concatenate([np.empty((0, self._width)), *self._chunks[block].values()])

    def _gather(self, block: range, settings: Array, members: list[str]) -> list[Array]:
        """Each member's rows for these settings, from whichever of the block's chunks have them."""
        wanted = row_keys(settings)
        order = np.argsort(wanted)
        gathered: list[Array] = []
        for name, held in self._chunks[block].items():
            keys = row_keys(held)
            nearest_rows = order[np.searchsorted(wanted, keys, sorter=order) % len(order)]
            is_wanted = wanted[nearest_rows] == keys
            if not is_wanted.any():
                continue
            arrays = self._store.get(self._key, name, members).values()
            if not gathered:
                gathered = [np.empty((len(settings), array.shape[1]), array.dtype) for array in arrays]
            for whole, array in zip(gathered, arrays, strict=True):
                whole[nearest_rows[is_wanted]] = array[is_wanted]
        return gathered
