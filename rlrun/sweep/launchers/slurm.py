"""Asking Slurm about the shards of one launch, which have a name that no others have."""

import subprocess
from typing import NamedTuple

_TIMEOUT_SECONDS = 60
_FINAL_STATES = (
    "COMPLETED",
    "CANCELLED",
    "FAILED",
    "TIMEOUT",
    "OUT_OF_MEMORY",
    "NODE_FAIL",
    "BOOT_FAIL",
    "DEADLINE",
    "PREEMPTED",
)


class SlurmError(OSError):
    """Slurm's commands are missing, or it gave no answer."""


class SlurmJob(NamedTuple):
    """One shard, as Slurm's queue lists it."""

    id: str  # such as 1234_7, for shard 7 of the array 1234
    state: str

    @property
    def is_over(self) -> bool:
        """Whether it has ended, in whatever way."""
        return self.state in _FINAL_STATES

    @property
    def array(self) -> str:
        """The id of its job array, which all the shards of a launch share."""
        return self.id.partition("_")[0]


def jobs(name: str) -> list[SlurmJob]:
    """Return the shards of this name that wait or run, and those that ended in the last few minutes."""
    lines = _ask("squeue", "--noheader", "--all", "--array", "--states=all", f"--name={name}", "--format=%i %T")
    return [SlurmJob(*line.split()) for line in lines]


def last_state(job_id: str) -> str | None:
    """Return how a shard that has left the queue ended, or None if the cluster's accounts do not say so yet."""
    try:
        lines = _ask("sacct", "--noheader", "--allocations", "--parsable2", f"--jobs={job_id}", "--format=State")
    except SlurmError:
        return None
    if not lines:
        return None
    state = lines[-1].split()[0]  # as in "CANCELLED by 1000"
    return state if state in _FINAL_STATES else None


def cancel(name: str) -> None:
    """Cancel all the shards of this name."""
    _ask("scancel", f"--name={name}")


def _ask(*words: str) -> list[str]:
    """Run one of Slurm's commands, and return the lines that it prints."""
    try:
        done = subprocess.run(words, capture_output=True, text=True, errors="replace", timeout=_TIMEOUT_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SlurmError(f"{words[0]} failed: {error}") from error
    if done.returncode:
        raise SlurmError(f"{words[0]} failed: {' '.join(done.stderr.split())}")
    return [line for line in done.stdout.splitlines() if line.strip()]
