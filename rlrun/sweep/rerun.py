"""Repeating a folder's work from what the folder holds. Of all that reads a folder, only this runs the code in it."""

import runpy
import sys
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from rlrun.config.files import Catalog
from rlrun.config.options import Options
from rlrun.config.resolve import Resolver
from rlrun.errors import InputError
from rlrun.files import file_digest
from rlrun.problems.factory import ProblemFactory, Problems
from rlrun.provenance.definitions import CHOSEN
from rlrun.provenance.keep import ENVIRONMENT, new_command, object_name
from rlrun.provenance.uses import Use, as_evidence, differing_uses, stored_uses
from rlrun.results.columns import CHOICES
from rlrun.results.dataset import Dataset
from rlrun.results.folder import claimed, earlier_manifest, refuse_within
from rlrun.results.history import Command, copy_sources
from rlrun.results.manifest import Manifest, Record
from rlrun.results.migration import CORRECTIONS, STEPPED
from rlrun.results.results import Results
from rlrun.results.store import ChunkIndex, Store
from rlrun.sweep.changes import examine, is_format_1
from rlrun.sweep.follow_ups import follow_ups
from rlrun.sweep.mirror import Mirror
from rlrun.sweep.part import Part, planned_part
from rlrun.sweep.progress import Progress
from rlrun.sweep.resume import request_of
from rlrun.sweep.work import Chunk, do_chunks, missing_runs, tapered, usable_cores
from rlrun.tasks.arrays import load_mdp
from rlrun.tasks.gym.make import import_gymnasium

# A change in one of these comes from the installed packages or from writing a notebook's code out. The scores then
# show whether it matters. Any other change means that the folder lacks something.
_NOT_THE_FOLDERS = ("the version of", "the definition of", "revision", "arithmetic", "function", "step_sizes")
TOLERANCE = 1e-9


class Repetition:
    """The finished jobs that one command left in a folder, built from the files that it kept."""

    def __init__(self, mirror: Mirror, records: Sequence[Record]) -> None:
        self.mirror, self._store = mirror, Store(mirror.folder)
        self.remarks: list[str] = []  # what may explain other scores
        with mirror.entered():
            self._factory = ProblemFactory(
                Options(Catalog([mirror.place(one) for one in mirror.command.config_folders]))
            )
            self._objects = {name: self._object(name) for name in mirror.command.objects}
            self._install_objects()
            self.parts = {record.key: self._part(record) for record in records}

    def _object(self, name: str) -> Any:
        path = self.mirror.kept(self.mirror.command.objects[name])
        try:
            return load_mdp(path) if path.suffix == ".npz" else runpy.run_path(str(path))[CHOSEN]
        except Exception as error:
            raise InputError(f"{name} does not run by itself, as {path} has it ({error!r})") from error

    def _install_objects(self) -> None:
        """Put back what configs find by name."""
        for name, value in self._objects.items():
            if name.startswith(ENVIRONMENT):
                with warnings.catch_warnings(action="ignore"):  # another command may have registered it
                    import_gymnasium().register(**value)
            elif name.startswith("__main__"):
                setattr(sys.modules["__main__"], name[len("__main__:") :], value)

    def _part(self, record: Record) -> Part:
        settings = ChunkIndex(self._store, record).complete()
        config = {key: self.mirror.redirected(value) for key, value in record.config.items()}
        for group in CHOICES:
            name = object_name(group, record.config[group], record.contents.get(f"{group}.arrays"))
            config[group] = self._objects.get(name, record.config[group])
        config |= dict(zip(record.parameters, settings[0].tolist(), strict=True))
        request = request_of(config | {"runs": record.runs, "metrics": record.asked_metrics})
        part = planned_part(self._factory, list(Resolver(self._factory).grids(request)), record.fresh_runs)
        self._refuse_if_changed(record, part)
        self._refuse_if_not_kept(stored_uses(self._store, record.key))
        now = part.record
        record = replace(record, contents=now.contents, fingerprint=now.fingerprint, evidence=now.evidence)
        record = replace(record, metrics=now.metrics, outdated=[], format=now.format)
        return replace(part, record=record, settings=settings)

    def _refuse_if_not_kept(self, uses: Sequence[Use]) -> None:
        if not uses:
            return
        command = self.mirror.command
        at_hand = {file_digest(self.mirror.place(path)) for path in (*command.files, *command.left_out)}
        for use in uses:
            if use.digest not in at_hand:
                raise InputError(
                    f"its runs used {use.label}, which it does not hold. If its command was killed, repeat that first"
                )

    def _refuse_if_changed(self, record: Record, part: Part) -> None:
        findings = examine(record, part.job, self._factory, store=None, same_gymnasium=True)
        if is_format_1(record) and "learner" in findings.unknown:
            raise InputError(f"{part.job.learner} is not the one that made its results")
        for group, names in findings.changed.items():
            lacking = [name for name in names if not name.startswith(_NOT_THE_FOLDERS)]
            if STEPPED in record.outdated:  # the task is built in another way now
                lacking = [name for name in lacking if not name.startswith("its ")]
            if lacking:
                raise InputError(
                    f"{group}={record.config[group]} does not come out as it was ({'; '.join(lacking)}), "
                    "so it depends on something that the folder does not hold"
                )
            self.remarks.append(f"{group}={record.config[group]} is not as it was ({'; '.join(names)}).")
        self.remarks += [CORRECTIONS[name] for name in record.outdated]

    def do(self, chunks: Sequence[Chunk], store: Store, threads: int, progress: Progress) -> None:
        problems = Problems(self._factory, {key: (part.job, part.record) for key, part in self.parts.items()})
        own = [chunk for chunk in chunks if chunk.job in self.parts]
        with self.mirror.entered():
            self._install_objects()
            do_chunks(tapered(own, problems, threads), problems, store, threads, progress.advance, progress.fail)


class Rerun:
    def __init__(self, original: Results, out: Path, threads: int | None, say: Callable[[str], object]) -> None:
        """Checks the folders, and runs nothing yet."""
        assert original.folder is not None
        self.original, self.folder, self.out, self.say = original, original.folder, out, say
        self._threads, self._store = threads or usable_cores(), Store(out)
        self._repeats = original.manifest.commands[-1].id
        refuse_within(out, [self.folder])
        if (earlier := earlier_manifest(out)) and earlier.commands[-1].repeats != self._repeats:
            raise InputError(f"out={out} holds other results than a rerun of {self.folder}. Choose a new folder.")
        self._history = (earlier or original.manifest).commands
        self._repetitions: list[Repetition] = []
        self._failures: dict[str, str] = {}

    def run(self, text: str, publish: Callable[[Results, Path], None]) -> Results:
        command = new_command(text, repeats=self._repeats)
        with tempfile.TemporaryDirectory(prefix="rlrun-") as temporary, threadpool_limits(1):
            self._build(Path(temporary).resolve())  # all of it first, so that a refusal comes before any work
            with claimed(self.out):
                results = self._work(self._manifest(command))
                if len(results.summary):
                    publish(results, self.out)
        return results

    def _build(self, root: Path) -> None:
        manifest, by_command = self.original.manifest, defaultdict(list)
        for record in self.original.dataset.jobs:
            by_command[record.command].append(record)
        for number, records in enumerate(by_command.values()):
            command, place = manifest.command_of(records[0]), root / str(number)
            try:
                self._repetitions.append(Repetition(Mirror(command, self.folder, place), records))
            except (InputError, OSError) as error:
                cause = str(error).replace(str(place), "").removesuffix(".")
                raise InputError(
                    f"{self.folder} cannot be rerun: {cause}. {' '.join(_gaps(command))}".strip()
                ) from error

    @property
    def _parts(self) -> dict[str, Part]:
        return {key: part for repetition in self._repetitions for key, part in repetition.parts.items()}

    def _manifest(self, command: Command) -> Manifest:
        original, parts = self.original.manifest, self._parts
        # A job with no finished setting stays listed, so that the rerun of an unfinished sweep is unfinished too.
        jobs = [parts[record.key].record if record.key in parts else record for record in original.jobs]
        return replace(
            original,
            command=command.text,
            config=original.config | {"out": str(self.out)},
            versions=command.versions,
            jobs=jobs,
            notices=list(dict.fromkeys(notice for part in parts.values() for notice in part.notices)),
            failures=[],
            commands=[*self._history, command],
            finished=False,
        )

    def _work(self, manifest: Manifest) -> Results:
        manifest.write(self.out)
        copy_sources(manifest.commands, self.folder, self.out)
        parts = self._parts
        self._do([one for part in parts.values() for one in missing_runs(part, part.settings, self._store)], "Learning")
        data, chunks = Dataset(manifest, self._store), []
        for repetition in self._repetitions:
            with repetition.mirror.entered():
                chunks += follow_ups(data, {key: parts[key] for key in repetition.parts if key not in self._failures})
        self._do(chunks, "Rerunning the best")
        manifest.failures += [f"{parts[key].job}: {complaint}" for key, complaint in self._failures.items()]
        remarks = [one for done in self._repetitions for one in (*done.remarks, *_gaps(done.mirror.command))]
        remarks += self._other_files()
        manifest.finished = not self._failures
        manifest.notices.insert(0, _comparison(self.original, Results(manifest, self._store, self.out), remarks))
        manifest.write(self.out)
        return Results(manifest, self._store, self.out)

    def _other_files(self) -> list[str]:
        """Code that names a file by its full path reads it where it was, and that shows only once it has run."""
        remarks = []
        for key in self._parts:
            then, now = (as_evidence(stored_uses(store, key)) for store in (Store(self.folder), self._store))
            for group in CHOICES:
                remarks += [f"It did not find {label} as it was." for label in differing_uses(then, now, group)]
        return remarks

    def _do(self, chunks: Sequence[Chunk], activity: str) -> None:
        parts = self._parts
        with Progress(activity, sum(one.size for one in chunks), self.say, lambda key: str(parts[key].job)) as progress:
            for repetition in self._repetitions:
                repetition.do(chunks, self._store, self._threads, progress)
        self._failures |= progress.failures


def _gaps(command: Command) -> list[str]:
    if not command.time:
        return ["The rlrun that wrote it kept none of your code or files."]
    return [f"{name} was not kept: {reason}." for name, reason in command.left_out.items()]


def _comparison(original: Results, repeated: Results, remarks: Sequence[str]) -> str:
    if not len(repeated.dataset.rows):
        return f"This is a rerun of {original.folder}, and none of it is finished."
    keys, scores = ["setting_id", "metric"], ["auc", "final"]
    then, now = (results.summary.drop_duplicates(keys).set_index(keys)[scores] for results in (original, repeated))
    same = np.isclose(now.reindex(then.index), then, rtol=TOLERANCE, atol=1e-12, equal_nan=True).all(axis=1)
    if same.all():
        return f"This is a rerun of {original.folder}, and has the same scores, to {TOLERANCE:.0e}."
    old, new = original.manifest.versions, repeated.manifest.versions
    upgrades = [f"{name} was {old[name]} and is {new[name]}." for name in old if new.get(name, old[name]) != old[name]]
    count = f"{(~same).sum():,} of the {len(same):,} rows of summary.csv"
    verdict = f"This is a rerun of {original.folder}, and {count} DIFFER from those there."
    return " ".join(dict.fromkeys([verdict, *remarks, *upgrades]))
