"""The stored jobs of one command, built again from the files that it kept. This runs in the process of kept_code.py."""

import runpy
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rlrun.config.files import Catalog
from rlrun.config.hydra_keys import read_variables
from rlrun.config.options import Options
from rlrun.config.stored import as_it_is_today
from rlrun.errors import InputError
from rlrun.files import file_digest
from rlrun.job import CHOICES, Job, Kind
from rlrun.problems.factory import ProblemFactory
from rlrun.provenance.code import object_reference, split_reference
from rlrun.provenance.definitions import CHOSEN
from rlrun.provenance.keep import ENVIRONMENT
from rlrun.provenance.variables import variables_set
from rlrun.results.compare import compare, listed
from rlrun.results.store import ChunkIndex, Store
from rlrun.results.uses import stored_uses
from rlrun.sweep.chunks import Chunk
from rlrun.sweep.local import LocalWork
from rlrun.sweep.mirror import Mirror
from rlrun.sweep.progress import Listener
from rlrun.tasks.arrays import load_mdp
from rlrun.tasks.gym.make import import_gymnasium
from rlrun.values import Value, Values

# A change in one of these comes from the installed packages or from writing a notebook's code out. The scores then
# show whether it matters. Any other change means that the folder lacks something.
_NOT_THE_FOLDERS = (Kind.VERSION, Kind.DEFINITION, Kind.REVISION, Kind.ARITHMETIC, Kind.FUNCTION, Kind.STEP_SIZES)


class Rebuilt(NamedTuple):
    """What came of building a command's jobs again."""

    jobs: list[Job]  # with their stored keys, and today's digests and costs
    notices: list[str]  # of their problems
    remarks: list[str]  # what may explain other scores


class Repetition:
    """Raises an InputError if a job does not come out as it was, and so needs something that the folder lacks."""

    def __init__(self, mirror: Mirror, stored_jobs: Sequence[Job], listener: Listener) -> None:
        self._mirror = mirror
        self._listener = listener
        self._store = Store(mirror.results_folder)
        self._options = Options(Catalog([mirror.place(folder) for folder in mirror.command.config_folders]))
        self.factory = ProblemFactory(self._options.code)
        self.jobs: dict[str, Job] = {}  # by their keys, with paths that lead into the mirror
        self._rebuilt = Rebuilt([], [], [])
        self._objects = {name: self._load_object(name) for name in mirror.command.objects}
        _put_back(self._objects)
        for stored in stored_jobs:
            self._add(stored)

    @staticmethod
    @contextmanager
    def of(mirror: Mirror, stored_jobs: Sequence[Job], listener: Listener) -> Iterator["Repetition"]:
        """A repetition, with its command's environment variables set for as long as it is used."""
        with variables_set(read_variables(mirror.command.env_set, Catalog())):
            yield Repetition(mirror, stored_jobs, listener)

    def rebuilt(self) -> Rebuilt:
        """The jobs for a new folder's manifest, and what there is to say about them."""
        return self._rebuilt

    def do(self, chunks: Sequence[Chunk], out: Path, threads: int) -> None:
        """Do some chunks of these jobs, and store them in another results folder."""
        own = [chunk._replace(job=self.jobs[chunk.job.key]) for chunk in chunks]
        LocalWork(self.factory, Store(out), self._listener, self.jobs, own).do(threads)

    def _load_object(self, name: str) -> Value:
        path = self._mirror.kept(self._mirror.command.objects[name])
        try:
            if path.suffix == ".npz":
                return load_mdp(path)
            return runpy.run_path(str(path))[CHOSEN]
        except Exception as error:
            raise InputError(f"{name} does not run by itself, as {path} has it ({error!r})") from error

    def _add(self, stored: Job) -> None:
        changes = {key: self._mirror.redirected(value) for key, value in stored.config.items()}
        for group in CHOICES:
            name = object_reference(group, stored.config[group], stored.inputs.get(f"{group}.arrays"))
            if name in self._objects:
                changes[group] = self._objects[name]
        held = ChunkIndex(self._store, stored).complete()
        today = as_it_is_today(stored, held, changes, self._options, self.factory)
        self._refuse_if_changed(stored, today)
        self._refuse_if_not_kept(stored)
        self.jobs[stored.key] = replace(today, key=stored.key)
        self._rebuilt.notices.extend(self.factory.problem(today).notices)
        self._rebuilt.remarks.extend(correction.text for correction in stored.corrections)
        as_listed = replace(stored, inputs=today.inputs, digests=today.digests, metrics=today.metrics, cost=today.cost)
        self._rebuilt.jobs.append(replace(as_listed, migrated=False, corrections=[]))

    def _refuse_if_changed(self, stored: Job, today: Job) -> None:
        allowed = list(_NOT_THE_FOLDERS)
        if stored.outdated:  # a correction may build the task in another way
            allowed.append(Kind.PART)
        for group, differences in compare(stored, today).changed.items():
            choice = stored.choice_name(group)
            if lacking := [one for one in differences if one.kind not in allowed]:
                raise InputError(
                    f"{choice} does not come out as it was ({listed(lacking)}), "
                    "so it depends on something that the folder does not hold"
                )
            self._rebuilt.remarks.append(f"{choice} is not as it was ({listed(differences)}).")

    def _refuse_if_not_kept(self, stored: Job) -> None:
        uses = stored_uses(self._store, stored.key)
        if not uses:
            return
        command = self._mirror.command
        at_hand = {file_digest(self._mirror.place(path)) for path in (*command.files, *command.left_out)}
        for use in uses:
            if use.digest not in at_hand:
                raise InputError(
                    f"its runs used {use.label}, which it does not hold. If its command was killed, repeat that first"
                )


def _put_back(objects: Values) -> None:
    """Configs find these by name: a Gymnasium environment's id, and a function in `__main__`."""
    for name, value in objects.items():
        if name.startswith(ENVIRONMENT):
            with warnings.catch_warnings(action="ignore"):  # importing its module may have registered it
                import_gymnasium().register(**value)
        elif name.startswith("__main__"):
            _, function_name = split_reference(name)
            setattr(sys.modules["__main__"], function_name, value)
