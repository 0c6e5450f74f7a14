"""The command's side of a launch: following its jobs until none is left, and ending them on Ctrl-C."""

import shutil
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from rlrun.errors import InputError
from rlrun.sweep import slurm
from rlrun.sweep.progress import Failure, Progress
from rlrun.sweep.shards import Launch, Report

_LOCAL_POLL_SECONDS = 0.2
_MIN_POLL_SECONDS, _MAX_POLL_SECONDS = 1, 30  # on a cluster
_ENDING_SECONDS = 3  # that interrupted jobs get to end in good order


class Submission(threading.Thread):
    """A launcher's call, which returns only when its jobs have. Meanwhile the main thread follows them."""

    def __init__(self, submit: Callable[[], Sequence[str | None]]) -> None:
        super().__init__(daemon=True)
        self._submit = submit
        self.complaints: Sequence[str | None] = ()  # for each shard
        self.error: Exception | None = None

    def run(self) -> None:
        try:
            self.complaints = self._submit()
        except Exception as error:  # a job was killed, or could not be submitted
            self.error = error


class Supervisor:
    def __init__(self, launch: Launch, progress: Progress) -> None:
        self.launch, self.progress, self.info = launch, progress, launch.info()
        self.reports: dict[int, Report] = {}
        self.slurm_ids: list[str] = []  # for each shard, once Slurm has them
        self.lost: dict[int, str | None] = {}  # the Slurm jobs that ended with no final report, and their last states
        self._has_complained = False

    def follow(self, submission: Submission | None = None) -> None:
        """Return when no job is left. With no submission, the jobs are an earlier command's."""
        with self._ending_on_error(submission):
            if submission:
                submission.start()
            if self.info.slurm_name:
                self._follow_slurm(self.info.slurm_name, submission)
            else:
                while submission and submission.is_alive():
                    submission.join(_LOCAL_POLL_SECONDS)
                    self._read_reports()
            self._read_reports()
        self.launch.close()

    def has_finished(self, shard: int) -> bool:
        is_reported = shard in self.reports and self.reports[shard].finished
        return is_reported or self.lost.get(shard) == "COMPLETED"  # whose report is still on the way here

    def _follow_slurm(self, name: str, submission: Submission | None) -> None:
        """The launcher hears of a cancelled job minutes later, and then forgets the others. So the queue decides."""
        began = time.monotonic()
        while True:
            is_submitting = bool(submission and submission.is_alive()) and not self.slurm_ids
            jobs = self._slurm_jobs(name)
            self._read_reports()
            if jobs is not None:
                if jobs and not self.slurm_ids:
                    self._note_ids(jobs[0], is_new=submission is not None)
                self._note_ends(jobs)
                if all(job.is_over for job in jobs) and (jobs or not is_submitting):
                    return
            elif submission and not submission.is_alive() and not self.slurm_ids:
                return  # there is no Slurm here, or it took no job
            time.sleep(min(max(_MIN_POLL_SECONDS, (time.monotonic() - began) / 20), _MAX_POLL_SECONDS))

    def _slurm_jobs(self, name: str) -> list[slurm.SlurmJob] | None:
        try:
            return slurm.jobs(name)
        except slurm.SlurmError as error:
            if self.slurm_ids and not self._has_complained:
                self.progress.say(f"Waiting for Slurm to answer again. {error}")
                self._has_complained = True
            return None

    def _note_ids(self, job: slurm.SlurmJob, is_new: bool) -> None:
        is_array = job.id != job.array
        self.slurm_ids = [f"{job.array}_{shard}" for shard in range(self.info.shards)] if is_array else [job.id]
        if is_new:
            self.progress.say(
                f"Slurm has them as job {job.array}, named {self.info.slurm_name}. Ctrl-C cancels it. "
                "If this command is cut off in another way, the job goes on, and repeating the command rejoins it."
            )

    def _note_ends(self, jobs: list[slurm.SlurmJob]) -> None:
        listed = {job.id: job for job in jobs}
        for shard, job_id in enumerate(self.slurm_ids):
            job = listed.get(job_id)
            if shard in self.lost or self.has_finished(shard) or (job and not job.is_over):
                continue
            self.lost[shard] = job.state if job else slurm.last_state(job_id)
            if not self.has_finished(shard):
                self.progress.warn(self.describe_loss(shard))

    def describe_loss(self, shard: int) -> str:
        state = self.lost[shard]
        return f"Slurm job {self.slurm_ids[shard]} ended early{f' ({state})' if state else ''}."

    def _read_reports(self) -> None:
        with suppress(OSError):  # a network file system may lose sight of a file that is being replaced
            self.reports |= self.launch.reports()
        self.progress.advance_to(sum(report.runs for report in self.reports.values()))
        for report in self.reports.values():
            for job, complaint in report.failures.items():
                self.progress.fail(job, Failure(complaint))

    @contextmanager
    def _ending_on_error(self, submission: Submission | None) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self.launch.call_off()  # which also stops a job that is being submitted right now
            if self.info.slurm_name:
                error.add_note(_cancel(self.info.slurm_name))
            elif submission and submission.is_alive():
                submission.join(_ENDING_SECONDS)
            raise


def _cancel(name: str) -> str:
    try:
        slurm.cancel(name)
    except slurm.SlurmError as error:
        return f"Slurm's jobs could not be cancelled ({error}). End them with: scancel --name={name}"
    return "Slurm's jobs were cancelled."


def rejoin(folder: Path, say: Callable[[str], object]) -> None:
    """Wait for the jobs that an earlier command left on a cluster, so that no work is submitted twice."""
    for launch in Launch.all_in(folder):
        info = launch.info()
        jobs = _earlier_jobs(launch, info.slurm_name, say) if info.slurm_name else []
        if not all(job.is_over for job in jobs):
            state = "is still queued or running" if launch.is_wanted else "is still ending"
            say(f"Slurm job {jobs[0].array} of an earlier command {state}. Waiting for it.")
            with Progress("Waiting", info.runs, say) as progress:
                Supervisor(launch, progress).follow()
        launch.close()  # which stops the jobs of any other launcher


def _earlier_jobs(launch: Launch, name: str, say: Callable[[str], object]) -> list[slurm.SlurmJob]:
    if not shutil.which("squeue"):
        say(f"An earlier command gave Slurm jobs named {name}. There is no squeue here, so they are told to stop.")
        return []
    try:
        return slurm.jobs(name)
    except slurm.SlurmError as error:
        raise InputError(
            f"An earlier command gave Slurm jobs named {name}, and {error}. Try again, or to go on without them, "
            f"delete {launch.folder}."
        ) from error
