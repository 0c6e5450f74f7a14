"""Which of a command's jobs are a stored job with more steps or episodes, and why others do not fit their folder."""

from collections import defaultdict
from collections.abc import Sequence

from rlrun.job import Job
from rlrun.results.columns import comparison_keys
from rlrun.results.compare import other_keys
from rlrun.values import Values

# The length, and the keys that may change along with it. They only say when a run is measured.
LENGTH_KEYS = ("steps", "episodes", "every", "agent.evaluate_every")


class LongerJobs:
    """A command's jobs, by all that they are but for their length."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self._alike: dict[str, list[Job]] = defaultdict(list)
        for job in jobs:
            self._alike[_at_any_length(job)].append(job)

    def than(self, old: Job) -> list[Job]:
        """The jobs that have a stored job's keys, but longer runs."""
        return [job for job in self._alike[_at_any_length(old)] if _is_longer(job, old)]


def mismatch(old: Job, on_its_task: Sequence[Job]) -> str:
    """Why a stored job fits none of the command's jobs on its task, as a phrase for the refusal."""
    theirs = _but_length(comparison_keys(old))
    alike = [job for job in on_its_task if _but_length(comparison_keys(job)) == theirs]
    if longer := [job for job in alike if _is_longer(job, old)]:
        difference = _fewest_differences(_but_length(old.identity), [_but_length(job.identity) for job in longer])
        return (
            f"its job with {old} would be left at {old.length:,} {old.unit}s ({difference}). "
            f"To make runs longer, name all that the folder has on {old.choice_name('task')}"
        )
    difference = _fewest_differences(comparison_keys(old), [comparison_keys(job) for job in on_its_task])
    if any(_is_longer(old, job) for job in alike):
        return f"{difference} (runs can be made longer, but not shorter)"
    return difference


def _is_longer(job: Job, other: Job) -> bool:
    if job.unit != other.unit or job.length is None or other.length is None:
        return False
    return job.length > other.length


def _at_any_length(job: Job) -> str:
    return job.with_keys(dict.fromkeys(LENGTH_KEYS)).slot


def _but_length(keys: Values) -> Values:
    return {key: value for key, value in keys.items() if key not in LENGTH_KEYS}


def _fewest_differences(there: Values, here: Sequence[Values]) -> str:
    """How some keys differ from the nearest of several others."""
    differences = [other_keys(there, one, "there", "here") for one in here]
    fewest = min(differences, key=len)
    return "; ".join(fewest)
