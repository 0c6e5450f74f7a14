"""Asking Slurm about the jobs of one launch, which have a name that no others have."""

import subprocess
from typing import NamedTuple

_TIMEOUT_SECONDS = 60
_FINAL_STATES = (
    *("COMPLETED", "CANCELLED", "FAILED", "TIMEOUT", "OUT_OF_MEMORY"),
    *("NODE_FAIL", "BOOT_FAIL", "DEADLINE", "PREEMPTED"),
)


class SlurmError(OSError):
    """Slurm's commands are missing, or it gave no answer."""


class SlurmJob(NamedTuple):
    id: str  # such as 1234_7, in an array
    state: str

    @property
    def is_over(self) -> bool:
        return self.state in _FINAL_STATES

    @property
    def array(self) -> str:
        return self.id.partition("_")[0]


def jobs(name: str) -> list[SlurmJob]:
    """Those that wait or run, and those that ended in the last few minutes."""
    lines = _ask("squeue", "--noheader", "--all", "--array", "--states=all", f"--name={name}", "--format=%i %T")
    return [SlurmJob(*line.split()) for line in lines]


def last_state(job_id: str) -> str | None:
    """For a job that `jobs` does not list. None where the cluster keeps no accounts, or they lag behind."""
    try:
        lines = _ask("sacct", "--noheader", "--allocations", "--parsable2", f"--jobs={job_id}", "--format=State")
    except SlurmError:
        return None
    state = lines[-1].split()[0] if lines else None
    return state if state in _FINAL_STATES else None


def cancel(name: str) -> None:
    _ask("scancel", f"--name={name}")


def _ask(*words: str) -> list[str]:
    try:
        done = subprocess.run(words, capture_output=True, text=True, errors="replace", timeout=_TIMEOUT_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SlurmError(f"{words[0]} failed: {error}") from error
    if done.returncode:
        raise SlurmError(f"{words[0]} failed: {' '.join(done.stderr.split())}")
    return [line for line in done.stdout.splitlines() if line.strip()]
