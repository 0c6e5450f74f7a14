"""Fits a plan to what its folder already holds, so that finished work is reused if it is valid, and never lost.

Each stored job meets one of five ends:

- The command has the same job, and nothing has changed: it is *continued*.
- The command does not name it, and nothing has changed: it is *kept*.
- The command has it only with longer runs: it is *outgrown*. It is kept until those are complete, and then moves aside.
- Its learner, exploration or target has changed, or rlrun has been corrected: it is *superseded*, and moves aside.
- Its task has changed, or it cannot be compared with the command's jobs: the command is refused.
"""

import shutil
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rlrun.config.stored import as_it_is_today
from rlrun.errors import InputError
from rlrun.files import MISSING, digest, file_digest
from rlrun.grid import Grid
from rlrun.job import Job, section
from rlrun.provenance.uses import as_it_is_now
from rlrun.results.columns import comparison_keys
from rlrun.results.compare import Comparison, compare, listed
from rlrun.results.folder import earlier_manifest, set_aside
from rlrun.results.history import Command
from rlrun.results.lock import publishing
from rlrun.results.store import STORE, ChunkIndex, Store
from rlrun.results.uses import Use, as_digests, stored_uses
from rlrun.sweep.lengths import LENGTH_KEYS, LongerJobs, mismatch
from rlrun.sweep.plan import Plan
from rlrun.training.control.problem import Control
from rlrun.values import Array, Values

_METRICS_AND_LENGTH = ("metrics", *LENGTH_KEYS)


class Resumption:
    """Works out which jobs to run and which to list, or refuses the command. Making one writes nothing."""

    def __init__(self, plan: Plan, folder: Path | None, store: Store) -> None:
        self._plan = plan
        self._factory = plan.factory
        self._folder = folder
        self._store = store
        self._earlier = earlier_manifest(folder)
        self._jobs = {job.slot: job for job in plan.jobs}
        self._continued: dict[str, Job] = {}  # stored jobs, by their slots
        self._kept: list[Job] = []
        self._outgrown: set[str] = set()  # the keys of some that are kept
        self._superseded: list[Job] = []  # until they are set aside
        self._uses: dict[str, list[Use]] = {}  # what has been read of the store, by the jobs' keys
        self._news: list[str] = []  # for this command's user
        self._remarks: list[str] = []  # for the folder's later readers too
        if self._earlier:
            self._fit(self._earlier.jobs)

    @property
    def jobs(self) -> list[Job]:
        """The plan's jobs, each with the key under which it is stored, and any stored settings that need work too."""
        return list(self._jobs.values())

    @property
    def earlier_commands(self) -> list[Command]:
        """The commands that have worked on the folder."""
        return self._earlier.commands if self._earlier else []

    @property
    def notices(self) -> list[str]:
        """What to tell before the work begins."""
        return list(dict.fromkeys([*self._news, *self._remarks]))

    def listed(self, after_learning: bool) -> tuple[list[Job], list[str]]:
        """The jobs for the manifest, with their notices. Superseded rows and new ones are never both among them."""
        notices = list(dict.fromkeys(self._remarks))
        done = {job.slot for job in self.jobs if after_learning and self._is_done(job)}
        replaced = {old.slot for old in self._superseded} - self._continued.keys()
        if not done and replaced.issuperset(self._jobs):  # the folder stays as it was until there is something new
            for name in dict.fromkeys(map(str, self._superseded)):
                notices.append(f"The rows of {name} are out of date, and the new ones are unfinished.")
            return [*self._kept, *self._superseded], notices
        return self._kept + [self._as_listed(job, job.slot in done) for job in self.jobs], notices

    def supersede_outgrown(self) -> None:
        """Let the shorter jobs leave the tables. This is for when all the command's work is done."""
        self._superseded += [old for old in self._kept if old.key in self._outgrown]
        self._kept = [old for old in self._kept if old.key not in self._outgrown]
        for slot, job in self._jobs.items():
            self._jobs[slot] = replace(job, continues=[key for key in job.continues if key not in self._outgrown])

    def set_aside_superseded(self, listed_jobs: Sequence[Job]) -> str | None:
        """Copy the jobs that leave the tables to a folder of their own, and return the notice of that."""
        leaving = [old for old in self._leaving(listed_jobs) if self._store.names(old.key)]
        if not leaving or self._folder is None or self._earlier is None:
            return None
        if all(old.key in self._outgrown for old in leaving):
            which = "The results of the shorter runs"
            reason = "Longer runs have taken the place of these results."
        else:
            which = "The results that are out of date"
            reason = "These results were made by code, data or variables that have changed since."
        place = set_aside(self._folder, self._earlier, leaving, reason)
        self._remarks.append(f"{which} are now in {place}.")
        return self._remarks[-1]

    def delete_superseded(self, listed_jobs: Sequence[Job]) -> None:
        """Delete the chunks and the states of the jobs that have left the tables."""
        assert self._folder is not None
        for old in self._leaving(listed_jobs):
            with publishing(self._folder):  # a report may still be reading them
                shutil.rmtree(self._folder / STORE / old.key)
            self._superseded.remove(old)

    def _fit(self, stored: Sequence[Job]) -> None:
        self._keep_the_folders_metrics([old for old in stored if self._store.names(old.key)])
        longer = LongerJobs(self.jobs)
        begun = [old for old in stored if self._store.names(old.key) or self._has_useful_states(old, longer)]
        self._refuse_other_comparison_keys(begun, longer)
        peers = {_question(job): job for job in self.jobs}  # for each question, one job that the command has
        outgrown = {old.key for old in begun if _question(old) not in peers and longer.than(old)}
        peers |= {_question(old): longer.than(old)[0] for old in begun if old.key in outgrown}
        begun = [self._without_harmless_corrections(old, peers.get(_question(old))) for old in begun]
        for old in begun:
            peer = peers.get(_question(old))
            if peer and not old.outdated:
                self._refuse_changed_task(old, self._compare(old, peer))
        for old in begun:
            if old.slot in self._jobs:
                self._continue_or_supersede(old)
            elif old.key not in outgrown:
                self._keep_or_supersede(old, peers.get(_question(old)))
        for old in begun:
            if old.key in outgrown:
                self._outgrow(old, longer.than(old))
            self._offer_states(old, longer.than(old))
        self._choose_free_keys({old.key for old in begun})

        listed_slots = {*self._jobs, *(old.slot for old in begun)}
        for old in stored:
            if old.slot not in listed_slots and not longer.than(old):
                self._remarks.append(
                    f"An earlier command finished no run of a job with {old}, so that job is left out."
                )
        replace(self._plan, jobs=self.jobs).size.refuse_if_too_large()

    def _has_useful_states(self, old: Job, longer: LongerJobs) -> bool:
        """A job with no finished run counts only if the command can go on from it, so it never causes a refusal."""
        heirs = [self._jobs[old.slot]] if old.slot in self._jobs else longer.than(old)
        if not heirs or not self._store.states(old.key):
            return False
        return not _reasons(old, self._compare(old, heirs[0]))

    def _keep_the_folders_metrics(self, begun: Sequence[Job]) -> None:
        """A task's default metrics may have changed since the folder began."""
        if "metrics" in self._plan.keys:
            return
        held = _metrics_by_question(begun)
        asked = _metrics_by_question(self.jobs)
        jobs = []
        for job in self.jobs:
            question = _question(job, but=_METRICS_AND_LENGTH)
            if held[question] and not any(metrics in held[question] for metrics in asked[question]):
                job = self._completed_again(job.with_keys({"metrics": held[question][0]}))
                self._news.append(f"{job.choice_name('task')} keeps the metrics that it has in {self._folder}.")
            jobs.append(job)
        self._jobs = {job.slot: job for job in jobs}

    def _refuse_other_comparison_keys(self, begun: Sequence[Job], longer: LongerJobs) -> None:
        """On one task, a folder's results must all end up comparable: the same seed, length and measures."""
        questions = {_question(job) for job in self.jobs}
        by_task = defaultdict(list)
        for job in self.jobs:
            by_task[job.config["task"], job.mode].append(job)
        for old in begun:
            on_its_task = by_task[old.config["task"], old.mode]
            if on_its_task and _question(old) not in questions and not longer.than(old):
                raise self._refusal(mismatch(old, on_its_task))

    def _without_harmless_corrections(self, old: Job, peer: Job | None) -> Job:
        """A manifest tells which corrections may concern a job. Only its learner tells which inputs it reads."""
        if not any(correction.only_if_read for correction in old.corrections):
            return old
        try:
            problem = self._factory.problem(self._today(old, peer))
        except Exception:  # its code is out of reach, so they all stand
            return old
        if not isinstance(problem, Control):
            return old
        standing = []
        for correction in old.corrections:
            if not correction.only_if_read or any(map(problem.config.backend.may_read, correction.only_if_read)):
                standing.append(correction)
        return replace(old, corrections=standing)

    def _refuse_changed_task(self, old: Job, comparison: Comparison) -> None:
        if "task" in comparison.changed:
            raise self._refusal(_change(old, "task", comparison))

    def _refusal(self, reason: str) -> InputError:
        return InputError(
            f"{self._folder} holds results that do not fit this command: {reason}. "
            "Nothing was changed. Choose another out."
        )

    def _compare(self, old: Job, new: Job) -> Comparison:
        """With the files that the stored runs used, as they were then and as they are now."""
        if old.key not in self._uses:
            self._uses[old.key] = stored_uses(self._store, old.key)
        uses = self._uses[old.key]
        running_code = self._factory.digests.running_code(new) if uses else {}
        uses_now = [as_it_is_now(use, running_code) for use in uses]
        return compare(old, new, as_digests(uses), as_digests(uses_now))

    def _continue_or_supersede(self, old: Job) -> None:
        """For a stored job that the command names."""
        job = self._jobs[old.slot]
        if list(old.metrics) != list(job.metrics):
            with suppress(InputError):
                job = self._completed_again(replace(job, pinned_metrics=old.metrics_as_typed))
        reasons = _reasons(old, self._compare(old, job))
        if reasons:
            self._superseded.append(old)
            self._news += [f"{reason}, so its results are computed anew." for reason in reasons]
            self._jobs[old.slot] = self._with_old_settings(self._jobs[old.slot], old)
            return

        held = self._held(old)
        if len(held) and job.runs < old.runs:
            runs = f"runs is {old.runs} there and {job.runs} here"
            raise self._refusal(f"{runs} (more runs can be added, but none taken away)")
        if job.runs != old.runs:  # its other settings need the added runs too
            job = _widened(job, held)
        self._jobs[old.slot] = replace(job, key=old.key, runs_per_chunk=old.runs_per_chunk, corrections=old.corrections)
        self._continued[old.slot] = old
        self._note_unseen_causes(job)

    def _outgrow(self, old: Job, longer: Sequence[Job]) -> None:
        """For a stored job that the command names only with longer runs. All its settings get those."""
        for job in longer:
            self._jobs[job.slot] = self._with_old_settings(self._jobs[job.slot], old)
        reasons = _reasons(old, self._compare(old, longer[0]))
        if reasons:
            self._superseded.append(old)
            self._news += [f"{reason}, so its results are computed anew." for reason in reasons]
            return
        self._kept.append(old)
        self._outgrown.add(old.key)
        self._news.append(
            f"The runs of {old.length:,} {old.unit}s on {old.choice_name('task')} are made longer. "
            "Their results stay in the tables until that is done."
        )

    def _offer_states(self, old: Job, longer: Sequence[Job]) -> None:
        """Longer jobs may go on from a stored job's saved states, if nothing but the length has changed."""
        for slot in [job.slot for job in longer]:
            job = self._jobs[slot]
            if not _reasons(old, self._compare(old, job)):
                self._jobs[slot] = replace(job, continues=[*job.continues, old.key])
                self._note_unseen_causes(job)

    def _with_old_settings(self, job: Job, old: Job) -> Job:
        """A job that takes an old one's place computes all its settings anew, if the new code takes them."""
        if sorted(old.parameters) != sorted(job.parameters):
            return job
        columns = [old.parameters.index(name) for name in job.parameters]
        held = self._held(old)[:, columns]
        try:
            self._factory.problem(job).check(held)
        except InputError:
            return job
        return _widened(job, held)

    def _keep_or_supersede(self, old: Job, peer: Job | None) -> None:
        """For a stored job that the command does not name. `peer` is one of the command's on the same task."""
        reasons = _corrections(old) or self._reasons_to_drop(old, peer)
        if reasons:
            self._superseded.append(old)
            self._remarks += [f"{reason}, so its rows leave the tables." for reason in reasons]
        else:
            self._kept.append(old)

    def _reasons_to_drop(self, old: Job, peer: Job | None) -> list[str]:
        try:
            today = self._today(old, peer)
            comparison = self._compare(old, today)
        except Exception:  # whatever is wrong with its code is no reason to stop the work on the others
            if edited := self._edited_files(old):
                return [f"{old} cannot be built from here, and may have changed ({'; '.join(edited)})"]
            self._remarks.append(f"{old} cannot be built from here, so rlrun cannot tell if its rows are up to date.")
            return []
        reasons = _reasons(old, comparison)
        if not reasons:
            self._note_unseen_causes(today)
        elif peer is None and [*comparison.changed, *comparison.unknown] == ["task"]:
            self._remarks.append(f"{reasons[0]}. Its rows are from before that. This command leaves them alone.")
            return []
        return reasons

    def _today(self, old: Job, peer: Job | None) -> Job:
        """A stored job with today's files. A peer has its task, which may be a Python object, or a file that moved."""
        task_keys: Values = {}
        if peer:
            task_keys = {f"task.{name}": value for name, value in section(peer.config, "task").items()}
            reference = peer.choices["task"].function
            if reference in self._factory.code.objects:
                task_keys["task"] = self._factory.code.objects[reference]
        return as_it_is_today(old, self._held(old), task_keys, self._plan.options, self._factory)

    def _edited_files(self, old: Job) -> list[str]:
        """The code files of a job's command that are still in their places, and have been edited."""
        assert self._earlier is not None
        command = self._earlier.command_of(old)
        edited = []
        for name, kept in command.files.items():
            path = Path(name)
            is_in_a_config_folder = any(path.is_relative_to(folder) for folder in command.config_folders)
            is_code = path.suffix != ".yaml" and (is_in_a_config_folder or name in command.modules.values())
            if is_code and file_digest(path) not in (MISSING, Path(kept).parent.name):
                edited.append(path.name)
        return edited

    def _note_unseen_causes(self, job: Job) -> None:
        """A task of arrays and a traced learner are known in full. Other code may depend on anything."""
        groups = ["exploration", "target", "task"] if job.task_has_code else ["exploration", "target"]
        for group in groups:
            if self._factory.digests.sources(job, group).has_users_code:
                self._remarks.append(
                    f"{job.choice_name(group)} has the same code as before, and the files that it read are the same. "
                    "rlrun cannot know if anything else that it depends on has changed."
                )

    def _choose_free_keys(self, taken: set[str]) -> None:
        """A key does not cover the files that runs use, so chunks from other files may be stored under it."""
        for slot, job in self._jobs.items():
            if slot in self._continued:
                continue
            while job.key in taken or self._compare(job, job).changed:
                job = replace(job, key=digest(job.key))
            self._jobs[slot] = job

    def _as_listed(self, job: Job, is_done: bool) -> Job:
        old = self._continued.get(job.slot)
        if old is None:
            return job
        tied = list(dict.fromkeys([*old.tied, *job.tied]))  # one more setting does not undo a stored sweep's ties
        job = replace(job.with_grids_of(old), tied=tied)
        if is_done or not len(self._held(old)):
            return job
        # Until all the added runs are there, the tables show the runs that the folder had.
        return replace(job.with_reruns_of(old), runs=old.runs, planned_runs=job.runs)

    def _leaving(self, listed_jobs: Sequence[Job]) -> list[Job]:
        keys = {job.key for job in listed_jobs}
        return [old for old in self._superseded if old.key not in keys]

    def _completed_again(self, job: Job) -> Job:
        return self._factory.completed(job, self._plan.output.fresh_runs)

    def _held(self, old: Job) -> Array:
        """The settings of a stored job that have all their runs."""
        return ChunkIndex(self._store, old).complete()

    def _is_done(self, job: Job) -> bool:
        return bool(ChunkIndex(self._store, job).has(job.settings).all())


def _question(job: Job, but: Sequence[str] = ()) -> str:
    """Equal for the jobs whose results are compared with each other."""
    keys = {key: value for key, value in comparison_keys(job).items() if key not in but}
    return digest([job.mode, keys])


def _metrics_by_question(jobs: Sequence[Job]) -> dict[str, list[list[str] | None]]:
    found = defaultdict(list)
    for job in jobs:
        found[_question(job, but=_METRICS_AND_LENGTH)].append(job.config["metrics"])
    return found


def _widened(job: Job, settings: Array) -> Job:
    if not len(settings):
        return job
    return replace(job, grids=[*job.grids, Grid.listing(job.parameters, settings)])


def _reasons(old: Job, comparison: Comparison) -> list[str]:
    """Why a stored job's rows cannot stay."""
    if old.outdated:
        return _corrections(old)
    reasons = [_change(old, group, comparison) for group in comparison.changed]
    for group in comparison.unknown:
        reasons.append(f"The folder does not record all that {old.choice_name(group)} was made from")
    return reasons


def _corrections(old: Job) -> list[str]:
    return [f"{reason} That may concern {old}" for reason in old.outdated]


def _change(old: Job, group: str, comparison: Comparison) -> str:
    return f"{old.choice_name(group)} has changed ({listed(comparison.changed[group])})"
