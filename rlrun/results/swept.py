"""Which keys were swept, and how: as a grid, by following others through `${...}`, or in a random search."""

from collections.abc import Sequence

from rlrun.results.columns import is_comparison_key
from rlrun.results.dataset import Dataset
from rlrun.results.settings import Rows, SettingTable


def method_parameters(data: SettingTable) -> list[str]:
    """Return the learners' parameters, and the other keys that are part of a method and differ."""
    others = [key for key in data.other_keys if not is_comparison_key(key)]
    return [*data.parameters, *others]


def tuned_keys(data: SettingTable, rows: Rows) -> list[str]:
    """Return the keys of the method that were swept among these rows."""
    others = [key for key in data.varying if not is_comparison_key(key)]
    return data.differing(rows, [*data.parameters, *others])


def shown_keys(data: Dataset, rows: Rows) -> list[str]:
    """Return the keys that a table names for some rows: those that the user gave, and those that differ.

    With no network, a method has few parameters, so all of them are named.
    """
    others = [key for key in method_parameters(data) if key not in data.parameters]
    shown = {key.removeprefix("learner.") for key in data.manifest.config}  # the keys of the last command
    shown.update(data.differing(rows, data.parameters))
    shown.update(data.differing(rows, others, missing_counts=True))
    if (data.column("network").iloc[rows] == "none").all():
        shown.update(data.parameters)
    return [key for key in method_parameters(data) if key in shown]


def tied_keys(data: SettingTable, rows: Rows) -> set[str]:
    """Return the keys that follow others, as in `gem_alpha=${alpha}`, among these rows."""
    tied: set[str] = set()
    for of_job in data.by_job(rows):
        tied.update(data.job_of(of_job[0]).tied)
    return tied


def sampled_keys(data: SettingTable, rows: Rows) -> dict[str, str]:
    """Return the keys that a random search drew for these rows, with the scale of each: "log" or "linear"."""
    scales: dict[str, str] = {}
    for of_job in data.by_job(rows):
        scales |= data.job_of(of_job[0]).sampled
    return scales


def free_keys(data: SettingTable, rows: Rows, keys: Sequence[str]) -> list[str]:
    """Return the keys, but for those that just follow the others. One that follows with a swept ratio is free."""
    tied = tied_keys(data, rows)
    untied = [key for key in keys if key not in tied]
    if len(data.groups(rows, untied)) < len(data.groups(rows, keys)):  # so the tied keys tell settings apart
        return list(keys)
    return untied
