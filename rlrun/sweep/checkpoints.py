"""Saving runs that are under way, and going on from them: after an interruption, or for a longer run."""

import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from enum import Enum

import numpy as np

from rlrun.job import Job
from rlrun.results.store import ChunkIndex, Store, state_name
from rlrun.sweep.chunks import Chunk
from rlrun.training.states import OTHER_TIMES, State, restore, state_of, why_not_restored
from rlrun.training.training import Part, Training
from rlrun.values import Array

CHECKPOINT_SECONDS = 30.0
LEAST_SECONDS_ON_HALT = 0.2  # less work than this is not worth a file
LEAST_SECONDS_AT_END = 5.0  # for a training that has finished, while its chunk has not
# A run's last state stays in the folder, for a longer run, if the run took so long and is not too large for its time.
KEPT_SECONDS = 2.0
KEPT_BYTES_PER_SECOND = 5e6

_SECONDS = "seconds"  # that a part has taken so far, in all processes
_IS_KEPT = "is_kept"
_SPACING = "spacing"


class Stage(Enum):
    """What a chunk's thread is doing."""

    OTHER = "other"  # such as compiling. It has nothing to save
    LEARNING = "learning"
    SAVING = "saving"


class Checkpoints:
    """The saved states of one chunk's trainings, which come one after another. A state has one part.

    `names` are those of `saved_names`. `uses` gives the member that lists the files which the runs have opened, and
    `say` takes news for the user.
    """

    def __init__(
        self,
        chunk: Chunk,
        store: Store,
        names: Mapping[str, set[str]],
        uses: Callable[[], Mapping[str, Array]],
        say: Callable[[str], object],
    ) -> None:
        self.stage = Stage.OTHER
        self.saved_on_halt = 0  # trials
        self._chunk = chunk
        self._job = chunk.job
        self._store = store
        self._uses = uses
        self._say = say
        self._names = {key: names[key] for key in (self._job.key, *self._job.continues)}
        self._spent: set[str] = set()  # states that are of no use once the chunk is stored

        # Of the training that is under way.
        self._seconds_before = np.zeros(0)  # for each part
        self._is_saved = False  # whether the store has an earlier moment of it
        self._began = 0.0
        self._saved_at = 0.0

    def begin(self, training: Training) -> None:
        """Let each part of a new training go on from the furthest state that fits it."""
        self._seconds_before = np.zeros(len(training.parts))
        self._is_saved = False
        if any(self._names.values()):
            for number in range(len(training.parts)):
                self._go_on(training, number)
        self._began = time.monotonic()
        self._saved_at = self._began
        self.stage = Stage.LEARNING

    def save_if_due(self, training: Training) -> None:
        """Call this between slices."""
        if time.monotonic() - self._saved_at >= CHECKPOINT_SECONDS:
            self._save(training)
            self.stage = Stage.LEARNING

    def end(self, training: Training) -> None:
        """Save a training that has finished or was halted, if that is worth it."""
        unsaved_seconds = time.monotonic() - self._saved_at
        if not training.is_finished:
            if unsaved_seconds >= LEAST_SECONDS_ON_HALT:
                self._save(training)
            if self._is_saved:
                self.saved_on_halt = sum(len(part.rows) for part in training.parts)
        elif unsaved_seconds >= LEAST_SECONDS_AT_END or self._seconds(training).max() >= KEPT_SECONDS:
            self._save(training)
        self.stage = Stage.OTHER

    def remove_spent(self) -> None:
        """Call this once the chunk is stored."""
        for name in self._spent:
            self._store.remove(self._job.key, name)

    def _name(self, part: Part) -> str:
        number = part.run.number
        return state_name(range(number, number + 1), part.run.fresh, self._chunk.settings[part.rows])

    def _seconds(self, training: Training) -> Array:
        return self._seconds_before + (time.monotonic() - self._began) / len(training.parts)

    def _go_on(self, training: Training, number: int) -> None:
        name = self._name(training.parts[number])
        states = {key: self._store.get(key, name) for key, names in self._names.items() if name in names}
        if self._job.key in states and not states[self._job.key][_IS_KEPT]:
            self._spent.add(name)
        refusal = None
        for state in sorted(states.values(), key=lambda state: -state["time"]):
            reason = why_not_restored(training, state)
            if reason is None:
                restore(training, number, state)
                self._seconds_before[number] = state[_SECONDS]
                self._is_saved = True
                self._say(f"{self._job} goes on from its saved runs.")
                return
            refusal = refusal or self._refusal(training, reason, state)
        if refusal and not self._chunk.inspects:
            self._say(refusal)

    def _refusal(self, training: Training, reason: str, state: State) -> str:
        text = f"{self._job} starts again, and not from its saved runs, since {reason}."
        if reason == OTHER_TIMES and state[_SPACING] != training.spacing:
            text += f" To go on from them, stop this command and add {state[_SPACING]} to it."
        return text

    def _save(self, training: Training) -> None:
        self.stage = Stage.SAVING
        seconds = self._seconds(training)
        reached = training.reached
        curves = {name: training.curves_so_far(name) for name in self._job.metrics}
        for number, part in enumerate(training.parts):
            state = state_of(training, number)
            size = sum(array.nbytes for array in state.values())
            is_kept = training.is_finished and seconds[number] >= max(KEPT_SECONDS, size / KEPT_BYTES_PER_SECOND)
            state["settings"] = self._chunk.settings[part.rows]
            state["time"] = np.array(max(0, reached[number]))
            for name, by_part in curves.items():
                state[f"{name}.points"] = training.metrics[name].scoring.points
                state[f"{name}.curve"] = by_part[number][:, None]
            state[_SECONDS] = np.array(seconds[number])
            state[_IS_KEPT] = np.array(is_kept)
            state[_SPACING] = np.array(training.spacing)

            name = self._name(part)
            self._store.put(self._job.key, name, state | dict(self._uses()), compressed=True)
            if is_kept:
                self._spent.discard(name)
            else:
                self._spent.add(name)
        self._is_saved = True
        self._saved_at = time.monotonic()


def saved_names(jobs: Iterable[Job], store: Store) -> dict[str, set[str]]:
    """Return the names of the states that some jobs may go on from, by the keys that they are stored under."""
    keys = set()
    for job in jobs:
        keys |= {job.key, *job.continues}
    return {key: {state.name for state in store.states(key)} for key in keys}


def remove_spent_states(job: Job, store: Store) -> None:
    """Remove the states that a command left behind, by being killed just after it had stored their chunk."""
    indexes: dict[bool, ChunkIndex] = {}
    for state in store.states(job.key):
        with suppress(FileNotFoundError):
            held = store.get(job.key, state.name, ["settings", _IS_KEPT])
            if held[_IS_KEPT]:
                continue
            if state.fresh not in indexes:
                indexes[state.fresh] = ChunkIndex(store, job, state.fresh)
            index = indexes[state.fresh]
            blocks = [block for block in index.blocks if state.runs.start in block]
            if blocks and not index.lacks(blocks[0], held["settings"]).any():
                store.remove(job.key, state.name)
