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

from rlrun.errors import InputError
from rlrun.experiment.changes import Findings, changes, examine, is_format_1, outdated
from rlrun.experiment.job import Job
from rlrun.experiment.part import Part
from rlrun.experiment.plan import Plan
from rlrun.experiment.resolve import Resolver
from rlrun.files import digest
from rlrun.results.columns import circumstances
from rlrun.results.folder import earlier_manifest, misfit, refuse_misfits, set_aside
from rlrun.results.history import Command
from rlrun.results.manifest import Record
from rlrun.results.store import ChunkIndex, Store, distinct
from rlrun.values import Array, Sweep


class Resumption:
    """Fits the plan's parts to the folder, or refuses them. It writes nothing until the work is done."""

    def __init__(self, plan: Plan, folder: Path | None, replays: bool = True) -> None:
        self.plan, self.folder, self.store, self._replays = plan, folder, Store(folder), replays
        self._earlier = earlier_manifest(folder)
        self._kept: list[Record] = []  # the folder's jobs that this command leaves alone
        self._replaced: dict[str, list[Record]] = defaultdict(list)  # and the others, by the key of their successor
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
            elif changed := self._resume(old, slots[old.slot]):
                edited.append((old, changed))
        for old, changed in edited:
            self._supersede(old, plan.parts[slots[old.slot]], changed)
        plan.size.refuse_if_too_large()

    @property
    def commands(self) -> list[Command]:
        return self._earlier.commands if self._earlier else []

    @property
    def notices(self) -> list[str]:
        return list(dict.fromkeys([*self._news, *self._remarks]))

    def readable(self, after_learning: bool = False) -> tuple[list[Record], list[str]]:
        """The jobs for the manifest, with their notices. A job takes an earlier one's place only once it is done."""
        jobs, notices = list(self._kept), list(self._remarks)
        for part in self.plan.parts:
            earlier = self._replaced[part.record.key]
            if not earlier or (after_learning and ChunkIndex(self.store, part.record).has(part.settings).all()):
                jobs.append(part.record)
                continue
            jobs += earlier
            if any(old.key != part.record.key for old in earlier):
                notices.append(f"The rows of {part.job} are from before its code changed. The new ones are unfinished.")
        return jobs, list(dict.fromkeys(notices))

    def keep_superseded(self, jobs: Sequence[Record]) -> list[str]:
        """Give the jobs that leave the tables a folder of their own. Returns the notice of that."""
        if not (gone := self._superseded(jobs)) or self.folder is None or self._earlier is None:
            return []
        return [f"The results from before the code changed are now in {set_aside(self.folder, self._earlier, gone)}."]

    def drop_superseded(self, jobs: Sequence[Record]) -> None:
        """Only after the manifest has stopped naming them."""
        for record in self._superseded(jobs):
            assert self.store.folder is not None
            shutil.rmtree(self.store.folder / record.key)

    def _superseded(self, jobs: Sequence[Record]) -> list[Record]:
        keys = {record.key for record in jobs}
        return [old for earlier in self._replaced.values() for old in earlier if old.key not in keys]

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
            if (peer := self._peers.get(_question(old))) and not is_format_1(old):
                self._refuse_changed_task(old, changes(old.evidence, peer.record.evidence))

    def _refuse_changed_task(self, old: Record, changed: dict[str, list[str]]) -> None:
        if "task" in changed:
            raise misfit(self.folder, [_change(old, "task", changed["task"])])

    def _examine(self, old: Record, job: Job) -> Findings:
        assert self._earlier is not None
        same_gymnasium = False
        with suppress(metadata.PackageNotFoundError):
            same_gymnasium = self._earlier.versions.get("gymnasium") == metadata.version("gymnasium")
        findings = examine(old, job, self.plan.factory, self.store if self._replays else None, same_gymnasium)
        for group in () if findings.changed else findings.unknown:
            self._remarks.append(_doubt(old, group))
        return findings

    def _leave(self, old: Record) -> None:
        """Keep a job that the command does not name, and say so if it is out of date."""
        self._kept.append(old)
        peer = self._peers.get(_question(old))
        try:
            job = self._job_of(old, peer)
            changed = self._examine(old, job).changed
            if not changed:
                old.outdated = outdated(old, job, self.plan.factory)
        except Exception:  # whatever is wrong with its code is no reason to stop the work on the others
            named = " ".join(f"{key}={old.config[key]}" for key in ("task", "learner", "exploration", "target"))
            self._remarks.append(f"{named} cannot be built from here, so rlrun cannot tell if its rows are up to date.")
            return
        if peer:
            self._refuse_changed_task(old, changed)
        for group, names in changed.items():
            self._remarks.append(
                f"{_change(old, group, names)}. The tables hold rows from before that, which this command leaves alone."
            )

    def _job_of(self, old: Record, peer: Part | None) -> Job:
        """What a record's config gives with today's files. A peer's task may be arrays, or a file that has moved."""
        config = dict(old.config)
        if peer:
            config |= {key: value for key, value in peer.job.values.items() if key.startswith("task.")}
            if not isinstance(peer.job.task.function, str):
                config["task"] = peer.job.task.function
        (grid,) = Resolver(self.plan.factory).grids(request_of(config) | {"runs": old.runs})
        return replace(grid.job, values=grid.job.values | {"metrics": old.asked_metrics})

    def _resume(self, old: Record, index: int) -> dict[str, list[str]]:
        """Have a part go on with a stored job. If it cannot, returns what has changed."""
        part = planned = self.plan.parts[index]
        if list(old.metrics) != list(part.record.metrics):
            with suppress(InputError):
                part = part.with_metrics(old.asked_metrics)
        changed = self._examine(old, part.job).changed
        self._refuse_changed_task(old, changed)
        if changed or list(old.metrics) != list(part.record.metrics):
            return changed or {"learner": ["its metrics"]}
        held = ChunkIndex(self.store, old).complete()
        if len(held) and part.record.runs < old.runs:
            runs = f"runs is {old.runs} there and {part.record.runs} here"
            raise misfit(self.folder, [f"{runs} (more runs can be added, but none taken away)"])
        part.record = replace(
            part.record,
            config=planned.record.config,
            key=old.key,
            runs_per_chunk=old.runs_per_chunk,
            outdated=outdated(old, part.job, self.plan.factory),
            grids=[*(grid for grid in old.grids if grid not in part.record.grids), *part.record.grids],
            tied=list(dict.fromkeys([*old.tied, *part.record.tied])),
            sampled=old.sampled | part.record.sampled,
        )
        if part.record.runs != old.runs:  # its other settings need the added runs too
            _widen(part, held)
        if len(held):
            self._replaced[old.key].append(replace(part.record, runs=old.runs, fresh_runs=old.fresh_runs))
        self.plan.parts[index] = part
        return {}

    def _supersede(self, old: Record, part: Part, changed: dict[str, list[str]]) -> None:
        self._replaced[part.record.key].append(old)
        self._news += [f"{_change(old, *change)}, so its results are computed anew." for change in changed.items()]
        if sorted(old.parameters) == sorted(part.record.parameters):
            held = ChunkIndex(self.store, old).complete()[
                :, [old.parameters.index(one) for one in part.record.parameters]
            ]
            with suppress(InputError):  # the new code may not take all of the old settings
                part.problem.check(held)
                _widen(part, held)
                part.record.grids[:0] = [grid for grid in old.grids if grid not in part.record.grids]


def request_of(config: dict[str, Any]) -> dict[str, Any]:
    """The keys that ask for just the job of this config: a value that is a list is no sweep."""
    return {key: Sweep([value]) if isinstance(value, list) else value for key, value in config.items()}


def _widen(part: Part, settings: Array) -> None:
    part.settings = distinct(np.concatenate([part.settings, settings]))


def _question(record: Record, but: str = "") -> str:
    """Equal for the jobs whose results are compared with each other."""
    return digest([record.mode, {key: value for key, value in circumstances(record).items() if key != but}])


def _change(record: Record, group: str, names: Sequence[str]) -> str:
    return f"{group}={record.config[group]} has changed ({'; '.join(names)})"


def _doubt(record: Record, group: str) -> str:
    choice = f"{group}={record.config[group]}"
    if is_format_1(record):
        return f"An earlier rlrun did not record all that {choice} was made from, so this one cannot be sure of it."
    return (
        f"{choice} has the same code as before, and reads the same files when it is built. "
        "rlrun cannot know if anything else that it depends on has changed."
    )
