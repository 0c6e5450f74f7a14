"""Joining results folders. It only reads them, and runs none of their code."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np

from rlrun.errors import InputError
from rlrun.files import copy_file, digest
from rlrun.provenance.uses import as_evidence, differing_uses, stored_uses
from rlrun.results.columns import CHOICES, RUN_KEYS, is_circumstance
from rlrun.results.history import Command, copy_sources
from rlrun.results.manifest import FORMAT_VERSION, Evidence, Manifest, Record
from rlrun.results.migration import CORRECTIONS
from rlrun.results.store import ChunkIndex, Store
from rlrun.sweep.changes import changes, is_format_1


class _Held(NamedTuple):
    """A job in one of the folders."""

    folder: Path
    record: Record
    command: Command
    uses: Evidence

    @property
    def chunk_index(self) -> ChunkIndex:
        return ChunkIndex(Store(self.folder), self.record)


class Merger:
    """Checks that the folders fit together, and then can write their union."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self.manifests = {folder: Manifest.read(folder) for folder in folders}
        self.notices: list[str] = []
        jobs = []
        for folder, manifest in self.manifests.items():
            held = []
            for record in manifest.jobs:
                uses = as_evidence(stored_uses(Store(folder), record.key))
                held.append(_Held(folder, record, manifest.command_of(record), uses))
            finished = [job for job in held if len(job.chunk_index.complete())]
            if not finished:
                raise InputError(f"{folder} holds no finished setting. Repeat its command with out={folder} first.")
            jobs += finished
        _refuse_corrected(jobs)
        _refuse_other_run_keys(jobs)
        _refuse_other_tasks(jobs)
        slots = _grouped(jobs, lambda record: record.slot)
        self._jobs = [joined for same in slots for joined in self._joined(same)]
        _refuse_namesakes(jobs)
        self._add_what_was_planned()
        self.notices += [
            f"An earlier rlrun wrote {job.folder}, and did not record all of your code or how it read your files. "
            "So this one cannot be sure that the folders had the same."
            for job in jobs
            if is_format_1(job.record) and _is_users(job.record)
        ]

    def _add_what_was_planned(self) -> None:
        """The merged folder is unfinished if it lacks a setting that any of the commands asked for."""
        by_slot = {record.slot: record for record, _ in self._jobs}
        for planned in (record for manifest in self.manifests.values() for record in manifest.jobs):
            if planned.slot not in by_slot:
                by_slot[planned.slot] = replace(planned, outdated=[])
                self._jobs.append((by_slot[planned.slot], []))
            record = by_slot[planned.slot]
            record.grids = record.grids + [grid for grid in planned.grids if grid not in record.grids]
            record.grid_sizes = record.grid_sizes | planned.grid_sizes
            record.planned_runs = max(record.planned_runs, planned.planned_runs)

    def _joined(self, same: list[_Held]) -> list[tuple[Record, list[_Held]]]:
        """The record of one job that several folders have, and the jobs whose chunks make it up."""
        if len({job.folder for job in same}) == 1:  # format 1 could hold two versions of an exploration
            return [(job.record, [job]) for job in same]
        first, *others = sorted(same, key=lambda job: (-job.record.runs, is_format_1(job.record)))
        record, sharing = first.record, [first]
        for other in others:
            _refuse_other_code(first, other)
            _refuse_other_numbers(first, other)
            if other.record.blocks() == record.blocks():
                sharing.append(other)
        for other in others:
            settings = other.chunk_index.complete()
            if not np.any([job.chunk_index.has(settings) for job in sharing], axis=0).all():
                if other.record.runs == record.runs:
                    _conflict(first, other, f"they store the runs of {_name(record)} in blocks of other sizes")
                _conflict(
                    first,
                    other,
                    f"runs is {record.runs} in the first and {other.record.runs} in the second, for {_name(record)}. "
                    f"Repeat the command of {other.folder} with runs={record.runs}",
                )
        fresh_runs = max(job.record.fresh_runs for job in sharing)
        if any(job.record.fresh_runs != fresh_runs for job in sharing):
            self.notices.append("The folders differ in fresh_runs, so some winners may have no fresh score.")
        tied = [key for key in record.tied if all(key in job.record.tied for job in sharing)]
        sampled = {key: scale for job in sharing for key, scale in job.record.sampled.items()}
        outdated = sorted({name for job in sharing for name in job.record.outdated})
        joined = replace(record, fresh_runs=fresh_runs, tied=tied, sampled=sampled, outdated=outdated)
        return [(joined, sharing)]

    def write(self, out: Path, command: Command) -> None:
        for record, sharing in self._jobs:
            destination = out / "store" / record.key
            for job in reversed(sharing):
                for chunk in (job.folder / "store" / job.record.key).glob("[!.]*.npz"):
                    copy_file(chunk, destination / chunk.name)
        for folder, manifest in self.manifests.items():
            copy_sources(manifest.commands, folder, out)
        self._manifest(out, command).write(out)

    def _manifest(self, out: Path, command: Command) -> Manifest:
        manifests, notices = list(self.manifests.values()), list(self.notices)
        config = manifests[0].config | {"out": str(out)}
        if any(manifest.config["curves"] == "all" for manifest in manifests):
            config["curves"] = "all"
        if any(manifest.config["select"] != config["select"] for manifest in manifests):
            notices.append(f"The folders differ in select, and this one has the first's: {config['select']}.")
        commands = {one.id: one for manifest in manifests for one in manifest.commands}
        return Manifest(
            command=command.text,
            config=config,
            seeds=sorted({record.config["seed"] for record, _ in self._jobs}),
            versions=command.versions,
            jobs=[record for record, _ in self._jobs],
            study=_common_study(manifests, notices),
            notices=list(dict.fromkeys([*notices, *self._inherited("notices")])),
            failures=self._inherited("failures"),
            commands=[*sorted(commands.values(), key=lambda one: one.time), command],
            finished=all(manifest.finished for manifest in manifests),
        )

    def _inherited(self, kind: str) -> list[str]:
        folders = defaultdict(list)
        for folder, manifest in self.manifests.items():
            for text in getattr(manifest, kind):
                folders[text].append(str(folder))
        return [f"In {' and '.join(names)}: {text}" for text, names in folders.items()]


def _common_study(manifests: Sequence[Manifest], notices: list[str]) -> dict[str, Any] | None:
    studies = [manifest.study for manifest in manifests if manifest.study]
    if len({digest(study | {"changed": None}) for study in studies}) > 1:
        notices.append("The folders hold different studies, so this one has no scorecard, and the usual figures.")
        return None
    changed = [key for study in studies for key in study["changed"]]
    return studies[0] | {"changed": list(dict.fromkeys(changed))} if studies else None


def _grouped(jobs: Sequence[_Held], key: Callable[[Record], Any]) -> list[list[_Held]]:
    groups = defaultdict(list)
    for job in jobs:
        groups[digest(key(job.record))].append(job)
    return list(groups.values())


def _is_users(record: Record) -> bool:
    """Of a job of format 1."""
    return bool(record.contents or record.config["task"] == "gym" or "function" not in record.evidence["learner"])


def _name(record: Record) -> str:
    return " ".join(f"{group}={record.config[group]}" for group in CHOICES)


def _conflict(first: _Held, second: _Held, reason: str) -> NoReturn:
    raise InputError(f"{first.folder} and {second.folder} conflict: {reason}. Nothing was written.")


def _refuse_corrected(jobs: Sequence[_Held]) -> None:
    """Old folders may be joined to each other, but rows that have been corrected since never meet new ones."""
    corrected = [job for job in jobs if job.record.corrections]
    new = [job for job in jobs if job.record.format == FORMAT_VERSION]
    if corrected and new:
        folder, record = corrected[0].folder, corrected[0].record
        reason = (
            f"the first may hold rows of {_name(record)} that are out of date. {CORRECTIONS[record.corrections[0]]}"
        )
        _conflict(corrected[0], new[0], f"{reason} Repeat its command with out={folder} first")


def _refuse_other_run_keys(jobs: Sequence[_Held]) -> None:
    """On one task, some folder must have every seed, length and measure that the others have."""

    def run_keys(job: _Held) -> dict[str, Any]:
        return {key: value for key, value in job.record.identity.items() if key in RUN_KEYS}

    for on_task in _grouped(jobs, lambda record: [record.config["task"], record.mode]):
        by_folder: dict[Path, dict[str, _Held]] = defaultdict(dict)
        for job in on_task:
            by_folder[job.folder][digest(run_keys(job))] = job
        widest = max(by_folder.values(), key=len)
        for job in on_task:
            if digest(run_keys(job)) not in widest:
                first = next(iter(widest.values()))
                here, there = run_keys(first), run_keys(job)
                reasons = [
                    f"{key} is {here.get(key, 'unset')} in the first and {there.get(key, 'unset')} in the second"
                    for key in here | there
                    if here.get(key) != there.get(key)
                ]
                _conflict(first, job, f"on task={job.record.config['task']}, {'; '.join(reasons)}")


def _refuse_other_tasks(jobs: Sequence[_Held]) -> None:
    """Tasks may differ in keys, which become columns, but not in what the same keys stand for."""

    def task_keys(record: Record) -> list[Any]:
        given = {key: value for key, value in record.config.items() if is_circumstance(key) and value is not None}
        return [record.mode, {key: value for key, value in given.items() if key not in RUN_KEYS}]

    for same in _grouped(jobs, task_keys):
        first, *others = sorted(same, key=lambda job: is_format_1(job.record))
        for other in others:
            if other.folder != first.folder and (names := _changes(first, other).get("task")):
                _conflict(first, other, _not_the_same(first, "task", names))


def _changes(first: _Held, second: _Held) -> dict[str, list[str]]:
    """What differs in each choice. Of format 1, only the input files and the learner are known."""
    here, there = first.record, second.record
    if is_format_1(here) == is_format_1(there):
        found = changes(here.evidence, there.evidence)
    else:
        newer = there if is_format_1(here) else here
        found = {group: ["revision"] for group in CHOICES if "revision" in newer.evidence[group]}
        if here.evidence["learner"].get("function") != there.evidence["learner"].get("function"):
            found["learner"] = ["function"]
    for key in sorted(here.contents.keys() | there.contents.keys()):
        if here.contents.get(key) != there.contents.get(key):
            found.setdefault(key.partition(".")[0], []).append(key)
    for group in CHOICES:
        if labels := differing_uses(first.uses, second.uses, group):
            found.setdefault(group, []).extend(labels)
    return found


def _refuse_namesakes(jobs: Sequence[_Held]) -> None:
    """A name must stand for the same code on all tasks and with all keys, or the tables would mix two methods."""
    for group in CHOICES[1:]:
        for same in _grouped(jobs, partial(_use_of, group)):
            for first, other in itertools.combinations({job.command.id: job for job in same}.values(), 2):
                if first.folder == other.folder or _had_the_same_inputs(first.command, other.command):
                    continue
                # A key may choose the file that is read, so one that only one side has read is no difference.
                of_one_side = first.record.evidence.get(group, {}).keys() ^ other.record.evidence.get(group, {}).keys()
                chosen_files = {name for name in of_one_side if name.startswith("the file")}
                if names := [name for name in _changes(first, other).get(group, []) if name not in chosen_files]:
                    _conflict(first, other, _not_the_same(first, group, names))


def _had_the_same_inputs(first: Command, second: Command) -> bool:
    """The same code and variables, and no two versions of one data file."""
    shared_names = {Path(name).name for name in first.kept} & {Path(name).name for name in second.kept}
    here, there = (
        {name for name in command.kept if name.endswith(".py") or Path(name).name in shared_names}
        for command in (first, second)
    )
    return here == there and first.env_set == second.env_set


def _use_of(group: str, record: Record) -> list[Any]:
    """A learner's arithmetic also depends on how it is run."""
    how = [record.mode, record.config["step_rule"], record.config["engine"], list(record.metrics)]
    return [record.config[group], how if group == "learner" else None]


def _not_the_same(job: _Held, group: str, names: Sequence[str]) -> str:
    return f"{group}={job.record.config[group]} is not the same ({'; '.join(names)})"


def _refuse_other_code(first: _Held, second: _Held) -> None:
    for group, names in _changes(first, second).items():
        _conflict(first, second, _not_the_same(first, group, names))
    for what in ("parameters", "metrics"):
        if list(getattr(first.record, what)) != list(getattr(second.record, what)):
            _conflict(first, second, f"{_name(first.record)} has other {what} in each")


def _refuse_other_numbers(first: _Held, second: _Held) -> None:
    settings = second.chunk_index.complete()
    if not len(settings := settings[first.chunk_index.has(settings)]):
        return
    for metric in first.record.metrics:
        here, there = (
            job.chunk_index.by_run(settings, f"{metric}.auc")[:, : second.record.runs] for job in (first, second)
        )
        if not np.allclose(here, there, rtol=1e-9, atol=1e-12, equal_nan=True):
            _conflict(first, second, f"they have other numbers for the same settings of {_name(first.record)}")
