"""Carries out a plan: does what the store lacks, then reruns and inspects the winners."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path

from rlrun.errors import InputError
from rlrun.files import file_digest
from rlrun.problems.factory import Problems
from rlrun.provenance.keep import Belongings, new_command
from rlrun.provenance.uses import Use, stored_uses
from rlrun.results.columns import CHOICES, varying_keys
from rlrun.results.dataset import Dataset
from rlrun.results.manifest import Manifest
from rlrun.results.results import Results
from rlrun.results.store import Store
from rlrun.sweep.estimate import text_if_long
from rlrun.sweep.follow_ups import follow_ups
from rlrun.sweep.launch import Launcher
from rlrun.sweep.plan import Plan
from rlrun.sweep.progress import Progress
from rlrun.sweep.resume import Resumption
from rlrun.sweep.supervise import rejoin
from rlrun.sweep.work import (
    Chunk,
    do_chunks,
    missing_runs,
    tapered,
    usable_cores,
)


class Runner:
    def __init__(
        self, plan: Plan, folder: Path | None, launcher: Launcher | None, say: Callable[[str], object]
    ) -> None:
        self.plan, self.folder, self.launcher, self.say = plan, folder, launcher, say
        self.store, self.resumption = Store(folder), Resumption(plan, folder)
        self.parts = {part.record.key: part for part in plan.parts}
        self.failures: dict[str, str] = {}
        self.only_input_errors = True

    def run(self, text: str) -> Results:
        for notice in self.resumption.notices:
            self.say(notice)
        if self.folder:
            rejoin(self.folder, self.say)
        self._begin(text)
        try:
            data = self._work()
        finally:
            self._keep_uses()
        manifest = self._manifest(after_learning=True)
        manifest.finished = not self.failures
        if not self.failures and (extra := len(data.rows) - self.plan.settings):
            manifest.notices.append(f"The tables also hold {extra:,} settings from earlier commands in this folder.")
        manifest.failures += [f"{self._name(job)}: {complaint}" for job, complaint in self.failures.items()]
        self._write(manifest)
        return Results(manifest, self.store, self.folder)

    def _work(self) -> Dataset:
        chunks = [chunk for part in self.plan.parts for chunk in missing_runs(part, part.settings, self.store)]
        wanted = sum(len(part.settings) * part.record.runs for part in self.plan.parts)
        if done := wanted - sum(chunk.size for chunk in chunks):
            self.say(f"Resuming: {done:,} of {wanted:,} runs are already in {self.folder}.")
        if estimate := text_if_long(self.plan, chunks, has_launcher=bool(self.launcher)):
            self.say(estimate)
        self._do(chunks, "Learning")
        data = Dataset(self._manifest(after_learning=True), self.store)
        running = {key: part for key, part in self.parts.items() if key not in self.failures}
        self._do(follow_ups(data, running), "Rerunning the best")
        return data

    def _begin(self, text: str) -> None:
        """Record the command. The manifest comes first, since a folder that has anything else but none is refused."""
        if self.folder is None:
            self._command = new_command(text, env_set=self.plan.request.env_set)
            return
        self._belongings = Belongings(self.plan)
        self._command = self._belongings.with_uses(self._belongings.command(text), self._used_files())
        self._write(self._manifest())
        self._belongings.copy_to(self.folder)

    def _keep_uses(self) -> None:
        if self.folder is None:
            return
        command = self._belongings.with_uses(self._command, self._used_files())
        if command != self._command:
            self._command = command
            self._belongings.copy_to(self.folder)
            self._write(self._manifest())

    def _used_files(self) -> dict[Path, Use]:
        """Those of the stored chunks, wherever they are now."""
        used: dict[Path, Use] = {}
        for key, part in self.parts.items():
            uses = stored_uses(self.store, key)
            code = self.plan.factory.running_code(part.job, part.record) if uses else {}
            for use in uses:
                used |= {path: use for path in use.places(code) if file_digest(path) == use.digest}
        return used

    def _manifest(self, after_learning: bool = False) -> Manifest:
        jobs, notices = self.resumption.readable(after_learning)
        jobs = [replace(record, command=record.command or self._command.id) for record in jobs]
        seeds = sorted({record.config["seed"] for record in jobs})
        config = self.plan.keys | asdict(replace(self.plan.handling, out=str(self.folder) if self.folder else None))
        return Manifest(
            command=self._command.text,
            config=config,
            seeds=seeds,
            versions=self._command.versions,
            jobs=jobs,
            study=self.plan.study_record(),
            notices=[*self.plan.notices, *notices],
            commands=[*self.resumption.commands, self._command],
            finished=False,
        )

    def _write(self, manifest: Manifest) -> None:
        if self.folder is None:
            return
        for notice in self.resumption.keep_superseded(manifest.jobs):
            self.say(notice)
            manifest.notices.append(notice)
        manifest.write(self.folder)
        self.resumption.drop_superseded(manifest.jobs)

    def _do(self, chunks: Sequence[Chunk], activity: str) -> None:
        problems = Problems(self.plan.factory, {key: (one.job, one.record) for key, one in self.parts.items()})
        debugs = any(part.job.values["engine"] == "numpy" for part in self.plan.parts)
        threads = 0 if debugs else self.plan.handling.threads or usable_cores()
        chunks = tapered(chunks, problems, self.plan.handling.shards or threads)
        if not chunks or (self.launcher and self.launcher.was_cancelled):
            return
        # Here, a sweep's only job ends the command by failing, and is told of then.
        name_of = self._name if len(self.parts) > 1 or self.launcher else None
        with Progress(activity, sum(chunk.size for chunk in chunks), self.say, name_of, has_bar=not debugs) as progress:
            if self.launcher and self.folder:
                self.say(f"{activity}: {len(chunks):,} chunks go to the launcher.")
                self.launcher.launch(chunks, self.parts, self.folder, progress)
                self.only_input_errors &= not progress.failures
            else:
                errors = do_chunks(chunks, problems, self.store, threads, progress.advance, progress.fail)
                self.only_input_errors &= all(isinstance(error, InputError) for error in errors.values())
        self.failures |= progress.failures

    def _name(self, job: str) -> str:
        config = self.parts[job].record.config
        return " ".join(f"{key}={config[key]}" for key in self._naming_keys if key in config)

    @cached_property
    def _naming_keys(self) -> list[str]:
        return [*CHOICES, *varying_keys([part.record for part in self.parts.values()])]
