"""Swept keys that do not multiply: those that follow others by `${...}`, and those that a random search draws."""

from collections.abc import Sequence

from rlrun.results.dataset import Dataset
from rlrun.values import Array


def tied_keys(data: Dataset, rows: Array) -> set[str]:
    return {key for of_job in data.by_job(rows) for key in data.job_of(of_job[0]).tied}


def sampled_keys(data: Dataset, rows: Array) -> dict[str, str]:
    """With the scale of each, "log" or "linear"."""
    return {key: scale for of_job in data.by_job(rows) for key, scale in data.job_of(of_job[0]).sampled.items()}


def free_keys(data: Dataset, rows: Array, keys: Sequence[str]) -> list[str]:
    """The keys, but for those that just follow the others. One that follows with a swept ratio is free."""
    tied = tied_keys(data, rows)
    settings = len(data.groups(rows, [key for key in keys if key not in tied]))
    return [key for key in keys if key not in tied or settings < len(data.groups(rows, keys))]
