"""The command's side of a launch: following its shards until none is left, and ending them on Ctrl-C."""

import shutil
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from rlrun.errors import InputError
from rlrun.sweep.launchers import slurm
from rlrun.sweep.launchers.launch import Launch, Report
from rlrun.sweep.progress import Failure, Progress, Say

_LOCAL_POLL_SECONDS = 0.2
# Slurm is asked ever less often, since many users share it.
_MIN_POLL_SECONDS = 1
_MAX_POLL_SECONDS = 30
_READ_SECONDS = 5  # between readings of the reports meanwhile
_ENDING_SECONDS = 3  # that interrupted shards get to end in good order


class Submission(threading.Thread):
    """The thread that calls a launcher, and waits for it. Meanwhile the main thread follows the shards."""

    def __init__(self, submit: Callable[[], dict[int, str]]) -> None:
        super().__init__(daemon=True)
        self.complaints: dict[int, str] = {}  # the error message of each shard that failed
        self.error: Exception | None = None  # the launcher's own
        self._submit = submit

    def run(self) -> None:
        try:
            self.complaints = self._submit()
        except Exception as error:  # a shard was killed, or could not be submitted
            self.error = error


class Supervisor:
    """Follows the shards of a launch, and passes their reports on. With no submission they are an earlier command's."""

    def __init__(
        self, launch: Launch, progress: Progress, submission: Submission | None = None, saved: Sequence[float] = ()
    ) -> None:
        """`saved` has, for each shard, the runs that count as done before it reports any."""
        self.launch = launch
        self.reports: dict[int, Report] = {}  # the latest of each shard
        self.lost: dict[int, str | None] = {}  # the shards that ended with no final report, and Slurm's last states
        self._info = launch.info()
        self._progress = progress
        self._submission = submission
        self._saved = saved
        self._slurm_ids: list[str] = []  # for each shard, once Slurm has them
        self._has_complained = False

    def follow(self) -> None:
        """Start the submission, and return when no shard is left. Any error, such as Ctrl-C, ends the shards."""
        try:
            if self._submission:
                self._submission.start()
            if self._info.slurm_name:
                self._follow_slurm(self._info.slurm_name)
            else:
                self._follow_submission()
            self._read_reports()
        except BaseException as error:
            self._end_shards(error)
            raise
        self.launch.close()

    def has_finished(self, shard: int) -> bool:
        """Whether a shard has come to the end of its chunks."""
        if shard in self.reports and self.reports[shard].finished:
            return True
        return self.lost.get(shard) == "COMPLETED"  # its report is still on the way here

    def describe_loss(self, shard: int) -> str:
        """Return the sentence that tells the user of a lost shard."""
        text = f"Slurm job {self._slurm_ids[shard]} ended early"
        if self.lost[shard]:
            text += f" ({self.lost[shard]})"
        return f"{text}."

    def _follow_submission(self) -> None:
        while self._submission and self._submission.is_alive():
            self._submission.join(_LOCAL_POLL_SECONDS)
            self._read_reports()

    def _follow_slurm(self, name: str) -> None:
        """The launcher hears of a cancelled shard minutes later, and then forgets the others. So the queue decides."""
        began = time.monotonic()
        while self._is_left_on_slurm(name):
            pause = (time.monotonic() - began) / 20
            self._wait(min(max(_MIN_POLL_SECONDS, pause), _MAX_POLL_SECONDS))

    def _wait(self, seconds: float) -> None:
        """Slurm is left alone for so long, but the progress still moves."""
        while seconds > _READ_SECONDS:
            time.sleep(_READ_SECONDS)
            self._read_reports()
            seconds -= _READ_SECONDS
        time.sleep(seconds)

    def _is_left_on_slurm(self, name: str) -> bool:
        """Take one look at the queue and the reports, and return whether there may be more to wait for."""
        was_submitting = self._is_submitting()  # asked first, since the shards may enter the queue just after the look
        jobs = self._ask_slurm(name)
        self._read_reports()
        if jobs is None:
            # If the launcher has returned and no shard was ever seen, there is no Slurm here or it took none.
            return self._submission is None or self._is_submitting() or bool(self._slurm_ids)
        if not jobs and was_submitting:
            return True
        if jobs and not self._slurm_ids:
            self._note_ids(jobs[0])
        self._note_losses(jobs)
        return not all(job.is_over for job in jobs)

    def _is_submitting(self) -> bool:
        """Whether the launcher is at work, and no shard has been seen in the queue yet."""
        return self._submission is not None and self._submission.is_alive() and not self._slurm_ids

    def _ask_slurm(self, name: str) -> list[slurm.SlurmJob] | None:
        """The shards in the queue, or None if Slurm gives no answer."""
        try:
            return slurm.jobs(name)
        except slurm.SlurmError as error:
            if self._slurm_ids and not self._has_complained:
                self._progress.say(f"Waiting for Slurm to answer again. {error}")
                self._has_complained = True
            return None

    def _note_ids(self, job: slurm.SlurmJob) -> None:
        """The id of any one shard tells those of all."""
        if job.id == job.array:  # a single shard is submitted without an array
            self._slurm_ids = [job.id]
        else:
            self._slurm_ids = [f"{job.array}_{shard}" for shard in range(self._info.shards)]
        if self._submission:
            self._progress.say(
                f"Slurm has them as job {job.array}, named {self._info.slurm_name}. Ctrl-C cancels it. "
                "If this command is cut off in another way, the job goes on, and repeating the command rejoins it."
            )

    def _note_losses(self, jobs: list[slurm.SlurmJob]) -> None:
        listed = {job.id: job for job in jobs}
        for shard, job_id in enumerate(self._slurm_ids):
            if shard in self.lost or self.has_finished(shard):
                continue
            if job_id not in listed:
                self.lost[shard] = slurm.last_state(job_id)
            elif listed[job_id].is_over:
                self.lost[shard] = listed[job_id].state
            if shard in self.lost and not self.has_finished(shard):
                self._progress.warn(self.describe_loss(shard))

    def _read_reports(self) -> None:
        with suppress(OSError):  # a network file system may lose sight of a file that is being replaced
            self.reports |= self.launch.reports()
        runs = dict(enumerate(self._saved))
        for shard, report in self.reports.items():
            runs[shard] = max(report.runs, runs.get(shard, 0))
        self._progress.advance_to(sum(runs.values()))
        for report in self.reports.values():
            for key, message in report.failures.items():
                self._progress.fail(key, Failure(message))

    def _end_shards(self, error: BaseException) -> None:
        self.launch.call_off()  # which also stops a shard that is being submitted right now
        if self._info.slurm_name:
            error.add_note(_cancel(self._info.slurm_name))
        elif self._submission and self._submission.is_alive():
            self._submission.join(_ENDING_SECONDS)


def _cancel(name: str) -> str:
    """Cancel the shards of this name, and return a sentence that says how that went."""
    try:
        slurm.cancel(name)
    except slurm.SlurmError as error:
        return f"Slurm's jobs could not be cancelled ({error}). End them with: scancel --name={name}"
    return "Slurm's jobs were cancelled."


def rejoin(folder: Path, say: Say) -> None:
    """Wait for the shards that an earlier command left on a cluster, so that no work is submitted twice."""
    for launch in Launch.all_in(folder):
        info = launch.info()
        jobs = _earlier_jobs(launch, info.slurm_name, say) if info.slurm_name else []
        if not all(job.is_over for job in jobs):
            state = "is still queued or running" if launch.is_wanted else "is still ending"
            say(f"Slurm job {jobs[0].array} of an earlier command {state}. Waiting for it.")
            with Progress("Waiting", info.runs, say) as progress:
                Supervisor(launch, progress).follow()
        launch.close()  # which stops the shards of any other launcher


def _earlier_jobs(launch: Launch, name: str, say: Say) -> list[slurm.SlurmJob]:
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
