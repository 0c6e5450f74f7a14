"""The reasons why results folders cannot be merged."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from rlrun.errors import InputError
from rlrun.files import digest
from rlrun.job import Digest, Job, Kind
from rlrun.results.columns import RUN_KEYS, is_comparison_key
from rlrun.results.compare import Comparison, Difference, compare, listed, other_keys, same_scores
from rlrun.results.history import Command
from rlrun.results.store import ChunkIndex
from rlrun.values import Values


class HeldJob(NamedTuple):
    """A job in one of the folders."""

    folder: Path
    job: Job
    command: Command
    uses: list[Digest]
    chunks: ChunkIndex


def refuse_conflicts(held: Sequence[HeldJob]) -> None:
    """Raise an InputError for the first reason why these jobs cannot be in one folder."""
    _refuse_outdated(held)
    _refuse_other_run_keys(held)
    for first, other in _pairs(held, _task_keys):
        _refuse(first, other, "task", _compared(first, other).changed.get("task", []))
    for first, other in _pairs(held, lambda job: job.slot):
        for group, differences in _compared(first, other).changed.items():
            _refuse(first, other, group, differences)
        _refuse_other_numbers(first, other)
    for group in ("learner", "exploration", "target"):
        for first, other in _pairs(held, partial(_method_name, group)):
            _refuse_namesakes(first, other, group)


def doubts(held: Sequence[HeldJob]) -> list[str]:
    """A notice for each folder that recorded too little to rule a conflict out."""
    notices = []
    for first, other in [*_pairs(held, _task_keys), *_pairs(held, lambda job: job.slot)]:
        unknown = _compared(first, other).unknown
        if "task" in unknown or (unknown and first.job.slot == other.job.slot):
            earlier = first if first.job.migrated else other
            notices.append(
                f"{earlier.folder} does not record all of your code, or how your files were read. "
                "So rlrun cannot be sure that the folders had the same."
            )
    return notices


def conflict(first: HeldJob, other: HeldJob, reason: str) -> InputError:
    """The error for two jobs that do not fit together."""
    return InputError(f"{first.folder} and {other.folder} conflict: {reason}. Nothing was written.")


def grouped(held: Sequence[HeldJob], key: Callable[[Job], object]) -> list[list[HeldJob]]:
    """The jobs, in groups that agree on a key that JSON can hold."""
    groups = defaultdict(list)
    for one in held:
        groups[digest(key(one.job))].append(one)
    return list(groups.values())


def _pairs(held: Sequence[HeldJob], key: Callable[[Job], object]) -> Iterator[tuple[HeldJob, HeldJob]]:
    """Jobs of different folders that agree on a key. Each job meets one of each command that is not its folder's."""
    for group in grouped(held, key):
        one_of_each_command = {(one.folder, one.command.id): one for one in group}
        for first, other in itertools.product(one_of_each_command.values(), group):
            if first.folder != other.folder:
                yield first, other


def _compared(first: HeldJob, other: HeldJob) -> Comparison:
    return compare(first.job, other.job, first.uses, other.uses)


def _refuse(first: HeldJob, other: HeldJob, group: str, differences: Sequence[Difference]) -> None:
    if differences:
        raise conflict(first, other, f"{first.job.choice_name(group)} is not the same ({listed(differences)})")


def _refuse_outdated(held: Sequence[HeldJob]) -> None:
    """Old folders may be joined to each other, but rows that have been corrected since never meet new ones."""
    outdated = [one for one in held if one.job.outdated]
    new = [one for one in held if not one.job.migrated]
    if outdated and new:
        old = outdated[0]
        reason = f"the first may hold rows of {old.job} that are out of date. {old.job.outdated[0]}"
        raise conflict(old, new[0], f"{reason} Repeat its command with out={old.folder} first")


def _refuse_other_run_keys(held: Sequence[HeldJob]) -> None:
    """On one task, some folder must have every seed, length and measure that the others have."""
    for on_task in grouped(held, lambda job: [job.config["task"], job.mode]):
        by_folder: dict[Path, dict[str, HeldJob]] = defaultdict(dict)
        for one in on_task:
            by_folder[one.folder][digest(_run_keys(one.job))] = one
        widest = max(by_folder.values(), key=len)
        first = next(iter(widest.values()))
        for other in on_task:
            if digest(_run_keys(other.job)) not in widest:
                phrases = other_keys(_run_keys(first.job), _run_keys(other.job), "in the first", "in the second")
                raise conflict(first, other, f"on {other.job.choice_name('task')}, {'; '.join(phrases)}")


def _run_keys(job: Job) -> Values:
    return {key: value for key, value in job.identity.items() if key in RUN_KEYS}


def _task_keys(job: Job) -> object:
    """Tasks may differ in these, which become columns. But the same keys must stand for the same task."""
    keys = {}
    for key, value in job.config.items():
        if is_comparison_key(key) and key not in RUN_KEYS and value is not None:
            keys[key] = value
    return [job.mode, keys]


def _method_name(group: str, job: Job) -> object:
    """A learner's arithmetic also depends on how it is run."""
    if group != "learner":
        return job.config[group]
    return [job.config[group], job.mode, job.config["step_rule"], job.config["engine"], list(job.metrics)]


def _refuse_namesakes(first: HeldJob, other: HeldJob, group: str) -> None:
    """A name must stand for the same code on all tasks and with all keys, or the tables would mix two methods."""
    if _had_the_same_inputs(first.command, other.command):
        return
    differences = []
    for difference in _compared(first, other).changed.get(group, []):
        is_one_sided = difference.old is None or difference.new is None
        if not (difference.kind is Kind.FILE and is_one_sided):  # a key may choose the file that is read
            differences.append(difference)
    _refuse(first, other, group, differences)


def _had_the_same_inputs(first: Command, other: Command) -> bool:
    """The same code and variables, and no two versions of one data file."""
    shared_names = {Path(name).name for name in first.kept} & {Path(name).name for name in other.kept}

    def inputs(command: Command) -> set[str]:
        return {name for name in command.kept if name.endswith(".py") or Path(name).name in shared_names}

    return inputs(first) == inputs(other) and first.env_set == other.env_set


def _refuse_other_numbers(first: HeldJob, other: HeldJob) -> None:
    settings = other.chunks.complete()
    settings = settings[first.chunks.has(settings)]
    if not len(settings):
        return
    runs = min(first.job.runs, other.job.runs)
    for metric in first.job.metrics:
        here = first.chunks.by_run(settings, f"{metric}.auc")[:, :runs]
        there = other.chunks.by_run(settings, f"{metric}.auc")[:, :runs]
        if not same_scores(here, there).all():
            raise conflict(first, other, f"they have other numbers for the same settings of {first.job}")
