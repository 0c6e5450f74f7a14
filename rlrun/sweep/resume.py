"""Joining a plan to what its folder already holds, so that finished work is reused if valid, and never lost."""

import shutil
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from rlrun.config.resolve import Resolver
from rlrun.errors import InputError
from rlrun.files import digest, file_digest
from rlrun.problems.factory import Job
from rlrun.provenance.uses import changed_uses, stored_uses
from rlrun.results.columns import CHOICES, circumstances
from rlrun.results.folder import earlier_manifest, misfit, refuse_misfits, set_aside
from rlrun.results.history import Command
from rlrun.results.manifest import Record
from rlrun.results.migration import CORRECTIONS
from rlrun.results.store import ChunkIndex, Store, distinct
from rlrun.sweep.changes import changes, examine, is_format_1, outdated
from rlrun.sweep.part import Part
from rlrun.sweep.plan import Plan
from rlrun.values import Array, Sweep


class Resumption:
    """Fits the plan's parts to the folder, or refuses them. It writes nothing until the work is done."""

    def __init__(self, plan: Plan, folder: Path | None, replays: bool = True) -> None:
        self.plan, self.folder, self.store, self._replays = plan, folder, Store(folder), replays
        self._earlier = earlier_manifest(folder)
        self._kept: list[Record] = []  # the folder's jobs that this command leaves alone
        self._superseded: list[Record] = []  # those that something has changed for, until they are set aside
        self._successors: set[Part] = set()  # the parts that compute them anew
        self._continued: dict[Part, Record] = {}  # the other parts that the folder has, as far as it has them
        self._remarks: list[str] = []  # what is worth knowing later too
        self._news: list[str] = []
        if self._earlier is None:
            return
        old_jobs = [record for record in self._earlier.jobs if self.store.names(record.key)]
        self._keep_the_folders_metrics(old_jobs)
        refuse_misfits(folder, old_jobs, [part.record for part in plan.parts])
        self._peers = {_question(part.record): part for part in plan.parts}
        self._refuse_changed_tasks(old_jobs)
        slots = {part.record.slot: index for index, part in enumerate(plan.parts)}
        edited = []
        for old in old_jobs:
            if old.slot not in slots:
                self._leave(old)
            elif reasons := self._resume(old, slots[old.slot]):
                edited.append((old, reasons))
        for old, reasons in edited:
            self._supersede(old, plan.parts[slots[old.slot]], reasons)
        self._choose_free_keys({old.key for old in old_jobs})
        known = {*slots, *(old.slot for old in old_jobs)}
        for name in dict.fromkeys(_name(old) for old in self._earlier.jobs if old.slot not in known):
            self._remarks.append(f"An earlier command finished no run of a job with {name}, so that job is left out.")
        plan.size.refuse_if_too_large()

    @property
    def commands(self) -> list[Command]:
        return self._earlier.commands if self._earlier else []

    @property
    def notices(self) -> list[str]:
        return list(dict.fromkeys([*self._news, *self._remarks]))

    def readable(self, after_learning: bool = False) -> tuple[list[Record], list[str]]:
        """The jobs for the manifest, with their notices. Superseded rows and new ones are never both among them."""
        notices = list(dict.fromkeys(self._remarks))
        if self._is_only_replacing() and not (after_learning and any(map(self._is_done, self.plan.parts))):
            names = dict.fromkeys(map(_name, self._superseded))
            notices += [f"The rows of {name} are out of date, and the new ones are unfinished." for name in names]
            return [*self._kept, *self._superseded], notices
        jobs = list(self._kept)
        for part in self.plan.parts:
            if after_learning and self._is_done(part):
                jobs.append(part.record)
            else:
                jobs.append(self._continued.get(part, part.record))
        return jobs, notices

    def _is_only_replacing(self) -> bool:
        """Then the folder can stay as it was until there is something to take the old rows' place."""
        return self._successors.issuperset(self.plan.parts)

    def _is_done(self, part: Part) -> bool:
        return bool(ChunkIndex(self.store, part.record).has(part.settings).all())

    def keep_superseded(self, jobs: Sequence[Record]) -> list[str]:
        """Give the jobs that leave the tables a folder of their own. Returns the notice of that."""
        if not (gone := self._leaving(jobs)) or self.folder is None or self._earlier is None:
            return []
        self._remarks.append(
            f"The results that are out of date are now in {set_aside(self.folder, self._earlier, gone)}."
        )
        return self._remarks[-1:]

    def drop_superseded(self, jobs: Sequence[Record]) -> None:
        """Only after the manifest has stopped naming them."""
        for record in self._leaving(jobs):
            assert self.store.folder is not None
            shutil.rmtree(self.store.folder / record.key)
            self._superseded.remove(record)

    def _leaving(self, jobs: Sequence[Record]) -> list[Record]:
        keys = {record.key for record in jobs}
        return [old for old in self._superseded if old.key not in keys]

    def _choose_free_keys(self, taken: set[str]) -> None:
        """A key does not cover the files that runs use, so chunks from other files may be stored under it."""
        for part in self.plan.parts:
            if part not in self._continued:
                while part.record.key in taken or self._changed_uses(part.record, part.job):
                    part.record.key = digest(part.record.key)

    def _changed_uses(self, record: Record, job: Job) -> dict[str, list[str]]:
        uses = stored_uses(self.store, record.key)
        return changed_uses(uses, self.plan.factory.running_code(job, record)) if uses else {}

    def _keep_the_folders_metrics(self, old_jobs: Sequence[Record]) -> None:
        """A task's default metrics may have changed since the folder began."""
        if "metrics" in self.plan.keys:
            return
        held, asked = defaultdict(list), defaultdict(list)
        for record in old_jobs:
            held[_question(record, but="metrics")].append(record.config["metrics"])
        for part in self.plan.parts:
            asked[_question(part.record, but="metrics")].append(part.record.config["metrics"])
        for index, part in enumerate(self.plan.parts):
            question = _question(part.record, but="metrics")
            if held[question] and not any(metrics in held[question] for metrics in asked[question]):
                self.plan.parts[index] = part.with_metrics(held[question][0])
                self._news.append(f"{part.job.task} keeps the metrics that it has in {self.folder}.")

    def _refuse_changed_tasks(self, old_jobs: Sequence[Record]) -> None:
        for old in old_jobs:
            if (peer := self._peers.get(_question(old))) and not is_format_1(old) and not old.corrections:
                self._refuse_changed_task(old, changes(old.evidence, peer.record.evidence))
                self._refuse_changed_task(old, self._changed_uses(old, peer.job))

    def _refuse_changed_task(self, old: Record, changed: dict[str, list[str]]) -> None:
        if "task" in changed:
            raise misfit(self.folder, [_change(old, "task", changed["task"])])

    def _examine(self, old: Record, job: Job) -> dict[str, list[str]]:
        """What has changed in each choice."""
        assert self._earlier is not None
        same_gymnasium = False
        with suppress(metadata.PackageNotFoundError):
            same_gymnasium = self._earlier.versions.get("gymnasium") == metadata.version("gymnasium")
        findings = examine(old, job, self.plan.factory, self.store if self._replays else None, same_gymnasium)
        changed = self._changed_uses(old, job) | findings.changed
        if not changed:
            for group in findings.unknown:
                self._remarks.append(_doubt(old, group))
        return changed

    def _leave(self, old: Record) -> None:
        """Keep a job that the command does not name, unless its rows are out of date."""
        peer, changed = self._peers.get(_question(old)), {}
        try:
            job = self._job_of(old, peer)
            old.outdated = outdated(old, job, self.plan.factory)
            if not old.corrections:
                changed = self._examine(old, job)
        except Exception:  # whatever is wrong with its code is no reason to stop the work on the others
            reasons = _corrected(old) or self._edited_files(old)
            if not reasons:
                doubt = "cannot be built from here, so rlrun cannot tell if its rows are up to date"
                self._remarks.append(f"{_name(old)} {doubt}.")
        else:
            if peer:
                self._refuse_changed_task(old, changed)
            reasons = _corrected(old) or [_change(old, *change) for change in changed.items()]
            if list(changed) == ["task"]:  # nothing that this command adds is on that task
                self._remarks.append(f"{reasons[0]}. Its rows are from before that. This command leaves them alone.")
                reasons = []
        if reasons:
            self._superseded.append(old)
            self._remarks += [f"{reason}, so its rows leave the tables." for reason in reasons]
        else:
            self._kept.append(old)

    def _edited_files(self, old: Record) -> list[str]:
        """For a job that cannot be built: its command's code, where that is still in its place."""
        assert self._earlier is not None
        command, edited = self._earlier.command_of(old), []
        for name, kept in command.files.items():
            path = Path(name)
            is_code = name in command.modules.values() or any(map(path.is_relative_to, command.config_folders))
            if is_code and path.suffix != ".yaml" and file_digest(path) not in ("missing", kept.partition("/")[0]):
                edited.append(path.name)
        return [f"{_name(old)} cannot be built from here, and may have changed ({'; '.join(edited)})"] if edited else []

    def _job_of(self, old: Record, peer: Part | None) -> Job:
        """What a record's config gives with today's files. A peer's task may be arrays, or a file that has moved."""
        config = dict(old.config)
        if peer:
            config |= {key: value for key, value in peer.job.values.items() if key.startswith("task.")}
            if not isinstance(peer.job.task.function, str):
                config["task"] = peer.job.task.function
        (grid,) = Resolver(self.plan.factory).grids(request_of(config) | {"runs": old.runs})
        return replace(grid.job, values=grid.job.values | {"metrics": old.asked_metrics})

    def _resume(self, old: Record, index: int) -> list[str]:
        """Have a part go on with a stored job. If it cannot, returns the reasons."""
        part = planned = self.plan.parts[index]
        if list(old.metrics) != list(part.record.metrics):
            with suppress(InputError):
                part = part.with_metrics(old.asked_metrics)
        old.outdated = outdated(old, part.job, self.plan.factory)
        if old.corrections:
            return _corrected(old)
        changed = self._examine(old, part.job)
        self._refuse_changed_task(old, changed)
        if changed:
            return [_change(old, *change) for change in changed.items()]
        if list(old.metrics) != list(part.record.metrics):
            return [_change(old, "learner", ["its metrics"])]
        held = ChunkIndex(self.store, old).complete()
        if len(held) and part.record.runs < old.runs:
            runs = f"runs is {old.runs} there and {part.record.runs} here"
            raise misfit(self.folder, [f"{runs} (more runs can be added, but none taken away)"])
        part.record = replace(
            part.record,
            config=planned.record.config,
            key=old.key,
            runs_per_chunk=old.runs_per_chunk,
            outdated=old.outdated,
            grid_sizes=old.grid_sizes | part.record.grid_sizes,
            grids=[*(grid for grid in old.grids if grid not in part.record.grids), *part.record.grids],
            tied=list(dict.fromkeys([*old.tied, *part.record.tied])),
            sampled=old.sampled | part.record.sampled,
        )
        if part.record.runs != old.runs:  # its other settings need the added runs too
            _widen(part, held)
        self._continued[part] = part.record
        if len(held):
            so_far = replace(part.record, runs=old.runs, fresh_runs=old.fresh_runs, planned_runs=part.record.runs)
            self._continued[part] = so_far
        self.plan.parts[index] = part
        return []

    def _supersede(self, old: Record, part: Part, reasons: Sequence[str]) -> None:
        self._superseded.append(old)
        if part not in self._continued:
            self._successors.add(part)
        self._news += [f"{reason}, so its results are computed anew." for reason in reasons]
        if sorted(old.parameters) == sorted(part.record.parameters):
            held = ChunkIndex(self.store, old).complete()[
                :, [old.parameters.index(one) for one in part.record.parameters]
            ]
            with suppress(InputError):  # the new code may not take all of the old settings
                part.problem.check(held)
                _widen(part, held)
                part.record.grids[:0] = [grid for grid in old.grids if grid not in part.record.grids]
                part.record.grid_sizes = old.grid_sizes | part.record.grid_sizes


def request_of(config: dict[str, Any]) -> dict[str, Any]:
    """The keys that ask for just the job of this config: a value that is a list is no sweep."""
    return {key: Sweep([value]) if isinstance(value, list) else value for key, value in config.items()}


def _widen(part: Part, settings: Array) -> None:
    part.settings = distinct(np.concatenate([part.settings, settings]))


def _question(record: Record, but: str = "") -> str:
    """Equal for the jobs whose results are compared with each other."""
    return digest([record.mode, {key: value for key, value in circumstances(record).items() if key != but}])


def _name(record: Record) -> str:
    return " ".join(f"{group}={record.config[group]}" for group in CHOICES)


def _corrected(record: Record) -> list[str]:
    return [f"{CORRECTIONS[name]} That may concern {_name(record)}" for name in record.corrections]


def _change(record: Record, group: str, names: Sequence[str]) -> str:
    return f"{group}={record.config[group]} has changed ({'; '.join(names)})"


def _doubt(record: Record, group: str) -> str:
    choice = f"{group}={record.config[group]}"
    if is_format_1(record):
        return f"An earlier rlrun did not record all that {choice} was made from, so this one cannot be sure of it."
    return (
        f"{choice} has the same code as before, and the files that it read are the same. "
        "rlrun cannot know if anything else that it depends on has changed."
    )
