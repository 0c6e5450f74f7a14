"""Carries out a plan, and keeps its results folder true at every moment, since a command may be killed at any."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from rlrun.errors import InputError, JobsFailed
from rlrun.files import as_opened, file_digest
from rlrun.job import CHOICES, Job
from rlrun.problems.digests import FILE_KEYS
from rlrun.provenance.code import is_built_in
from rlrun.provenance.keep import UserFiles, new_command
from rlrun.provenance.objects import add_reference
from rlrun.provenance.sources import Sources
from rlrun.provenance.uses import places_of
from rlrun.results.manifest import Manifest
from rlrun.results.results import Results
from rlrun.results.store import Store
from rlrun.results.uses import Use, stored_uses
from rlrun.sweep.estimate import text_if_long
from rlrun.sweep.launchers.launcher import Launcher
from rlrun.sweep.launchers.shards import Shards
from rlrun.sweep.launchers.supervise import rejoin
from rlrun.sweep.plan import Plan
from rlrun.sweep.progress import Failure, Say
from rlrun.sweep.resume import Resumption
from rlrun.sweep.runner import Runner, Threads, Workers
from rlrun.sweep.workers import usable_cores


def carry_out(
    plan: Plan, launcher: Launcher | None, folder: Path | None, text: str, say: Say
) -> tuple[Results, list[Failure]]:
    """Do all that a plan's folder lacks. With no folder, the results stay in memory. `text` is the command as typed."""
    store = Store(folder)
    resumption = Resumption(plan, folder, store)
    for notice in resumption.notices:
        say(notice)
    if folder:
        rejoin(folder, say)
    bookkeeper = _Bookkeeper(plan, resumption, folder, store, text, say)
    bookkeeper.begin()

    workers: Workers = Threads(plan.factory, store, plan.output.threads or usable_cores())
    if launcher and folder:
        workers = Shards(launcher, plan, folder)
    try:
        runner = Runner(resumption.jobs, store, workers, say)
        wanted = sum(len(job.settings) * job.runs for job in resumption.jobs)
        if done := wanted - sum(chunk.size for chunk in runner.missing):
            say(f"Resuming: {done:,} of {wanted:,} runs are already in {folder}.")
        if estimate := text_if_long(replace(plan, jobs=resumption.jobs), runner.missing, bool(launcher)):
            say(estimate)
        runner.run(lambda: bookkeeper.manifest(after_learning=True))
    finally:
        bookkeeper.keep_used_files()
    return bookkeeper.finish(runner.failure_lines()), list(runner.failures.values())


def raise_failures(results: Results, failures: Sequence[Failure], jobs: int) -> None:
    """Raise JobsFailed if any job failed, or an InputError if one mistake of the user's stopped them all."""
    if not failures:
        return
    has_results = len(results.dataset.rows) > 0
    if not has_results and len(set(failures)) == 1 and failures[0].is_input_error:
        raise InputError(failures[0].message)
    message = f"{len(failures)} of {jobs} jobs failed."
    if has_results and results.folder:
        message += f" The others' results are in {results.folder}."
    raise JobsFailed("\n  ".join([message, *results.manifest.failures]), results)


class _Bookkeeper:
    """Writes manifest.json, which lists the folder's jobs and commands, and keeps the user's files."""

    def __init__(
        self, plan: Plan, resumption: Resumption, folder: Path | None, store: Store, text: str, say: Say
    ) -> None:
        self._plan = plan
        self._resumption = resumption
        self._folder = folder
        self._store = store
        self._say = say
        self._command = new_command(text, env_set=plan.request.env_set)
        self._files = UserFiles(plan.request.catalog.user_folders)

    def begin(self) -> None:
        """The manifest comes first, since a folder that has anything else but no manifest is refused."""
        if self._folder is None:
            return
        _collect(self._files, self._plan, self._resumption.jobs)
        self._command = self._files.listed_in(self._command)
        self._command = self._files.with_uses(self._command, self._used_files())
        self._write(self.manifest(after_learning=False))
        self._files.copy_to(self._folder)

    def keep_used_files(self) -> None:
        """Keep the files that the runs have turned out to open."""
        if self._folder is None:
            return
        command = self._files.with_uses(self._command, self._used_files())
        if command != self._command:
            self._command = command
            self._files.copy_to(self._folder)
            self._write(self.manifest(after_learning=False))

    def finish(self, failures: list[str]) -> Results:
        """Write the last manifest."""
        if not failures:
            self._resumption.supersede_outgrown()
        manifest = replace(self.manifest(after_learning=True), finished=not failures, failures=failures)
        results = Results(manifest, self._store, self._folder)
        extra = len(results.dataset.rows) - sum(len(job.settings) for job in self._resumption.jobs)
        if extra and not failures:
            manifest.notices.append(f"The tables also hold {extra:,} settings from earlier commands in this folder.")
        self._write(manifest)
        return results

    def manifest(self, after_learning: bool) -> Manifest:
        """The folder as it is now, with this command unfinished.

        Before the learning, it shows what the folder had. Afterwards it shows each job whose new runs are all there.
        """
        jobs, notices = self._resumption.listed(after_learning)
        output = replace(self._plan.output, out=str(self._folder) if self._folder else None)
        return Manifest(
            command=self._command.text,
            config=self._plan.keys | asdict(output),
            seeds=sorted({job.config["seed"] for job in jobs}),
            versions=self._command.versions,
            jobs=[replace(job, command=job.command or self._command.id) for job in jobs],
            study=self._plan.request.study,
            notices=[*self._plan.notices, *notices],
            commands=[*self._resumption.earlier_commands, self._command],
            finished=False,
        )

    def _write(self, manifest: Manifest) -> None:
        """Rows that are out of date are copied aside first, and deleted only once the manifest no longer lists them."""
        if self._folder is None:
            return
        if notice := self._resumption.set_aside_superseded(manifest.jobs):
            self._say(notice)
            manifest.notices.append(notice)
        manifest.write(self._folder)
        self._resumption.delete_superseded(manifest.jobs)

    def _used_files(self) -> dict[Path, Use]:
        """The files of the stored chunks, wherever they are now."""
        used = {}
        for job in self._resumption.jobs:
            for use in stored_uses(self._store, job.key):
                for path in places_of(use, self._plan.factory.digests.running_code(job)):
                    if file_digest(path) == use.digest:
                        used[path] = use
        return used


def _collect(files: UserFiles, plan: Plan, jobs: Sequence[Job]) -> None:
    """Add all that is the user's in a plan."""
    code = plan.factory.code
    files.add_files(plan.request.catalog.users_files)
    for job in jobs:
        files.add_files(as_opened(job.config[key]) for key in FILE_KEYS if key in job.inputs)
        for group in CHOICES:
            files.add_sources(plan.factory.digests.sources(job, group))
        task = plan.factory.digests.sources(job, "task")
        environment = job.config.get("task.id")
        is_users_environment = "gymnasium" in task.packages and task.has_users_code
        if environment and is_users_environment and ":" not in environment:  # `module:Name-v0` registers itself
            files.add_registration(environment)
    for reference, value in code.objects.items():
        files.add_object(reference, value)
    for reference, function in code.loaded.items():  # also those of further options that a task's protocol names
        if reference.startswith(("__main__:", "__main__.")):
            files.add_object(reference, function)
        if not is_built_in(reference):
            sources = Sources()
            add_reference(sources, reference)
            files.add_sources(sources)
