"""Joining results folders. It only reads them, and runs none of their code."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rlrun.errors import InputError
from rlrun.job import Job
from rlrun.results.conflicts import HeldJob, conflict, doubts, grouped, refuse_conflicts
from rlrun.results.history import Command, copy_sources
from rlrun.results.manifest import Manifest
from rlrun.results.store import ChunkIndex, Store, copy_stored
from rlrun.results.study import Study
from rlrun.results.uses import as_digests, stored_uses


class _Joined(NamedTuple):
    """A job of the new folder, and the jobs whose chunks make it up."""

    job: Job
    parts: list[HeldJob]


class Merger:
    """Checks that some folders fit together, and then can write their union."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._manifests = {folder: Manifest.read(folder) for folder in folders}
        held = []
        for folder, manifest in self._manifests.items():
            held += _finished_jobs(folder, manifest)
        refuse_conflicts(held)
        self._notices = doubts(held)
        self._joined: list[_Joined] = []
        for same_slot in grouped(held, lambda job: job.slot):
            if len({one.folder for one in same_slot}) == 1:
                self._joined += [_Joined(one.job, [one]) for one in same_slot]
            else:
                self._joined.append(self._join(same_slot))

    def write(self, out: Path, command: Command) -> None:
        """Copy the chunks, the saved states and the kept files to a new folder, and write its manifest."""
        for job, parts in self._joined:
            for part in reversed(parts):
                store = Store(part.folder)
                for state in store.states(part.job.key):
                    with suppress(FileNotFoundError):  # its command is running, and has stored the chunk
                        copy_stored(part.folder, part.job.key, state.name, out, job.key)
                for name in store.names(part.job.key):
                    copy_stored(part.folder, part.job.key, name, out, job.key)
        for folder, manifest in self._manifests.items():
            copy_sources(manifest.commands, folder, out)
        self._manifest(out, command).write(out)

    def _join(self, same_slot: list[HeldJob]) -> _Joined:
        """One job that several folders have. The folder with the most runs decides how they are stored."""
        first, *others = sorted(same_slot, key=lambda one: (-one.job.runs, one.job.migrated))
        parts = [first, *(other for other in others if other.job.blocks() == first.job.blocks())]
        for other in others:
            settings = other.chunks.complete()
            is_in_a_part = np.any([part.chunks.has(settings) for part in parts], axis=0)
            if not is_in_a_part.all():
                raise _other_blocks(first, other)

        most_rerun = max((part.job for part in parts), key=lambda job: (job.fresh_runs, not job.reruns_only_if_chosen))
        if any(part.job.fresh_runs != most_rerun.fresh_runs for part in parts):
            self._notices.append("The folders differ in fresh_runs, so some winners may have no fresh score.")
        corrections = {}
        for part in parts:
            corrections.update({one.text: one for one in part.job.corrections})
        return _Joined(replace(first.job.with_reruns_of(most_rerun), corrections=list(corrections.values())), parts)

    def _jobs(self) -> list[Job]:
        """With all that any command asked for, so that the new folder is unfinished if it lacks some of that."""
        jobs = [joined.job for joined in self._joined]
        places = {job.slot: place for place, job in enumerate(jobs)}
        for manifest in self._manifests.values():
            for planned in manifest.jobs:
                if planned.slot not in places:
                    places[planned.slot] = len(jobs)
                    jobs.append(replace(planned, corrections=[]))
                job = jobs[places[planned.slot]]
                if job.parameters == planned.parameters:  # or else it is of another version of the learner
                    planned_runs = max(job.planned_runs, planned.planned_runs)
                    jobs[places[planned.slot]] = replace(job.with_grids_of(planned), planned_runs=planned_runs)
        return jobs

    def _manifest(self, out: Path, command: Command) -> Manifest:
        manifests = list(self._manifests.values())
        notices = list(self._notices)
        config = manifests[0].config | {"out": str(out)}
        if any(manifest.config["curves"] == "all" for manifest in manifests):
            config["curves"] = "all"
        if any(manifest.config["select"] != config["select"] for manifest in manifests):
            notices.append(f"The folders differ in select, and this one has the first's: {config['select']}.")

        studies = [manifest.study for manifest in manifests if manifest.study]
        study = _common_study(studies)
        if studies and not study:
            notices.append("The folders hold different studies, so this one has no scorecard, and the usual figures.")
        notices += _with_their_folders({folder: one.notices for folder, one in self._manifests.items()})

        commands = {}
        for manifest in manifests:
            commands.update({one.id: one for one in manifest.commands})
        jobs = self._jobs()
        return Manifest(
            command=command.text,
            config=config,
            seeds=sorted({job.config["seed"] for job in jobs}),
            versions=command.versions,
            jobs=jobs,
            study=study,
            notices=list(dict.fromkeys(notices)),
            failures=_with_their_folders({folder: one.failures for folder, one in self._manifests.items()}),
            commands=[*sorted(commands.values(), key=lambda one: one.time), command],
            finished=all(manifest.finished for manifest in manifests),
        )


def _finished_jobs(folder: Path, manifest: Manifest) -> list[HeldJob]:
    """The folder's jobs that have at least one finished setting."""
    store = Store(folder)
    held = []
    for job in manifest.jobs:
        chunks = ChunkIndex(store, job)
        if len(chunks.complete()):
            uses = as_digests(stored_uses(store, job.key))
            held.append(HeldJob(folder, job, manifest.command_of(job), uses, chunks))
    if not held:
        raise InputError(f"{folder} holds no finished setting. Repeat its command with out={folder} first.")
    return held


def _other_blocks(first: HeldJob, other: HeldJob) -> InputError:
    job = first.job
    if other.job.runs == job.runs:
        return conflict(first, other, f"they store the runs of {job} in blocks of other sizes")
    return conflict(
        first,
        other,
        f"runs is {job.runs} in the first and {other.job.runs} in the second, for {job}. "
        f"Repeat the command of {other.folder} with runs={job.runs}",
    )


def _common_study(studies: Sequence[Study]) -> Study | None:
    """The one study that they all are, with every key that any command changed."""
    if not studies:
        return None
    common = replace(studies[0], changed=[])
    changed = []
    for study in studies:
        if replace(study, changed=[]) != common:
            return None
        changed += study.changed
    return replace(common, changed=list(dict.fromkeys(changed)))


def _with_their_folders(texts: dict[Path, list[str]]) -> list[str]:
    """Each text once, after the names of the folders that have it."""
    folders = defaultdict(list)
    for folder, own_texts in texts.items():
        for text in own_texts:
            folders[text].append(str(folder))
    return [f"In {' and '.join(names)}: {text}" for text, names in folders.items()]
