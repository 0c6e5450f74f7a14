"""A job: one task, learner, exploration and target, with one value for each of their keys.

Only the learner's parameters, such as alpha, have several values within a job. Each combination of those is a
*setting*. A job is plain data. config/ makes it, problems/ builds and completes it, sweep/ runs it, and manifest.json
holds it, so that a results folder opens without the task or the learner.
"""

import json
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np

from rlrun.files import digest
from rlrun.grid import Grid, distinct
from rlrun.modes import Mode
from rlrun.values import KWARGS_PREFIX, Array, Count, Range, Values

CHOICES = ["task", "learner", "exploration", "target"]
GROUPS = [*CHOICES, "network"]  # the folders of conf/ that a job takes one option from
MAX_STEPS = 50_000_000
MAX_EPISODES = 5_000_000
CODE = "code"  # in place of the digest of a part of a task that is a function
_METHOD_CODE = ("exploration.code", "target.code")


@dataclass(frozen=True)
class RunOptions:
    """The top-level keys that decide a run's numbers."""

    seed: Annotated[int, Range(0, 2**53)]
    steps: Annotated[int, Range(1, MAX_STEPS)] | None
    episodes: Annotated[int, Range(1, MAX_EPISODES)] | None
    every: Count | None
    measure_every: Count
    final_share: Annotated[float, Range(0, 1)]
    metrics: list[str] | None
    step_rule: Literal["constant", "decay", "adagrad", "rmsprop", "adam"]
    engine: Literal["auto", "lanes", "arrays", "numpy"]


@dataclass(frozen=True)
class Choice:
    """What the YAML file of a task, learner, exploration or target says, beside the values of its keys."""

    label: str
    function: str = ""  # an import path, `file.py:name`, or the name of an object that was passed to rlrun.run
    users_file: str = ""  # the file that defines the choice, unless that is one of rlrun's own

    # Of a learner:
    color: str = ""
    step_sizes: dict[str, list[str]] = field(default_factory=dict)  # for each field of weights
    refuses: list[str] = field(default_factory=list)

    # Of an exploration or a target:
    declared: list[str] = field(default_factory=list)  # the names that the file gives values to
    continuous: str | None = None  # the function for continuous actions, if that is another one
    scheduled: list[str] = field(default_factory=list)  # the keys that can change during a run
    fixed: dict[str, float] = field(default_factory=dict)  # arguments that are no keys
    learns_about: str | None = None


@dataclass(frozen=True)
class MetricFacts:
    """What the tables and figures must know of a metric."""

    label: str
    higher_is_better: bool | None  # None where neither way is better
    is_error: bool = False  # an error is never below 0, and can grow without bound


@dataclass(frozen=True)
class Cost:
    """What dividing and limiting a job's work needs to know, so that a plan need not keep its problems in memory."""

    length: int = 0  # of a run, in steps or episodes
    curve_points: list[int] = field(default_factory=list)  # for each metric
    settings_per_chunk: int = 1
    kept_weights: int = 0  # of a setting that is inspected
    recorded_runs: int = 1  # the most runs that those weights come from
    is_long: bool = False  # whether a run takes a million updates or more
    holds_gil: bool = False  # so that threads cannot share its work
    can_be_fresh: bool = True  # false where all runs follow one logged trajectory


class Kind(StrEnum):
    """The kinds of thing that a job's results rest on."""

    FUNCTION = "function"
    REVISION = "revision"  # of a built-in function, once its numbers have been corrected
    ARITHMETIC = "arithmetic"  # a user's learner, as a graph
    STEP_SIZES = "step_sizes"
    YAML = "yaml"
    MODULE = "module"
    FILE = "file"  # one that the user's code reads as it is imported, or as it builds something
    VERSION = "version"  # of an installed package
    DEFINITION = "definition"  # in a notebook or a script
    VARIABLE = "variable"  # of hydra.job.env_set
    PART = "part"  # an array or a number of the task as it was built
    INPUT = "input"  # a file that a key names
    USE = "use"  # a file that the user's code opened or imported during the runs
    PARAMETERS = "parameters"
    METRICS = "metrics"
    UNRECORDED = "unrecorded"  # marks a choice whose code was not recorded

    def label(self, name: str) -> str:
        """What messages call the thing of this kind that has this name."""
        return _LABELS.get(self, self.value).format(name)


_LABELS = {
    Kind.YAML: "its YAML file",
    Kind.MODULE: "the module {}",
    Kind.FILE: "the file {}",
    Kind.VERSION: "the version of {}",
    Kind.DEFINITION: "the definition of {}",
    Kind.VARIABLE: "the variable {}",
    Kind.PART: "its {}",
    Kind.INPUT: "{}",
    Kind.USE: "{}",
    Kind.PARAMETERS: "its parameters",
    Kind.METRICS: "its metrics",
}


@dataclass(frozen=True, order=True)
class Digest:
    """One thing that a choice rests on, with a value that changes whenever the thing does."""

    group: str  # such as "learner"
    kind: Kind
    name: str
    value: str


@dataclass(frozen=True)
class Correction:
    """A fault of an earlier version of rlrun, which may have changed a stored job's numbers."""

    text: str
    keeps_rows: bool = False  # then it is only told of, and the job is not computed again
    only_if_read: list[str] = field(default_factory=list)  # it concerns only a learner that reads one of these


@dataclass(frozen=True)
class Job:
    """One job. Its fields are grouped by the stage that fills them in."""

    # What the command asks for.
    config: Values  # the names of the choices, and every key but the learner's parameters
    mode: Mode
    choices: dict[str, Choice]  # for each of CHOICES
    parameters: list[str]  # the learner's, which are the columns of its settings
    grids: list[Grid]  # one for each sweep that has this job
    runs: int
    limits: dict[str, list[float]]  # the ends of each bounded key's range
    tied: list[str] = field(default_factory=list)  # the keys that follow others, by `${...}`
    sampled: dict[str, str] = field(default_factory=dict)  # the keys of a random search: "log" or "linear"

    # What building its problem tells.
    key: str = ""  # names its folder in the store, and stays when the job is resumed
    fresh_runs: int = 0  # of each winner
    reruns_only_if_chosen: bool = False  # then a winner with no rival gets no fresh runs, and its own runs serve
    unit: str = ""  # "step" or "episode"
    metrics: dict[str, MetricFacts] = field(default_factory=dict)  # the first one ranks the settings
    runs_per_chunk: int = 1
    cost: Cost = field(default_factory=Cost)
    inputs: dict[str, str] = field(default_factory=dict)  # the name and digest of each file that a key names
    digests: list[Digest] = field(default_factory=list)

    # What its results folder adds.
    command: str = ""  # the id of the last one that ran it
    pinned_metrics: list[str] | None = None  # those of its stored rows, where today's defaults may be others
    planned_runs: int = 0  # more than `runs` while a command is adding some
    # The keys of the folder's shorter jobs that are the same in all else. Its runs may go on from their saved states.
    continues: list[str] = field(default_factory=list)
    migrated: bool = False  # whether an earlier version of rlrun made its rows
    corrections: list[Correction] = field(default_factory=list)  # those that its rows may lack

    def __str__(self) -> str:
        return " ".join(self.choice_name(group) for group in CHOICES)

    def choice_name(self, group: str) -> str:
        """A choice as it is typed, such as `learner=td`."""
        return f"{group}={self.config[group]}"

    @property
    def config_text(self) -> str:
        """Equal for the jobs of one command that have the same keys."""
        return repr(sorted(self.config.items()))

    @cached_property
    def settings(self) -> Array:
        """A row for each setting of its grids, and a column for each parameter."""
        rows = [grid.settings(self.parameters) for grid in self.grids]
        return distinct(np.concatenate([np.empty((0, len(self.parameters))), *rows]))

    @property
    def length(self) -> int | None:
        """The `steps` or `episodes` that it was given, whichever is its unit. None stands for the whole of a log."""
        length: int | None = self.config.get(f"{self.unit}s")
        return length

    @property
    def metrics_key(self) -> list[str] | None:
        """The value of the key `metrics` that it runs with. None stands for the task's own."""
        asked: list[str] | None = self.pinned_metrics or self.config["metrics"]
        return asked

    @property
    def own_metrics(self) -> list[str]:
        """The user's functions among its metrics, as `module.function`."""
        return [name for name in self.metrics_key or () if "." in name]

    @property
    def metrics_as_typed(self) -> list[str]:
        """The metrics that it has, as the key `metrics` would name them."""
        references = {metric_name(reference): reference for reference in self.own_metrics}
        return [references.get(name, name) for name in self.metrics]

    @property
    def purpose(self) -> str:
        """Either "prediction" or "control". Actors and action values answer the same question, and so compete."""
        return "prediction" if self.mode is Mode.PREDICTION else "control"

    @property
    def uses_numpy(self) -> bool:
        """Whether it runs as plain Python, with engine=numpy, where a debugger can follow."""
        return bool(self.config["engine"] == "numpy")

    @property
    def task_has_code(self) -> bool:
        """Whether the task has functions of the user's or of Gymnasium's, and so is more than its arrays."""
        return any(one.kind is Kind.PART and one.value == CODE for one in self.digests)

    @property
    def outdated(self) -> list[str]:
        """The reasons why its rows must be computed again before they meet new ones."""
        return [correction.text for correction in self.corrections if not correction.keeps_rows]

    @property
    def identity(self) -> Values:
        """Its keys that are set, with the contents of the files that they name. Setting ids are made from this."""
        found = {}
        kwargs = {}
        for key, value in (self.config | self.inputs).items():
            if key.startswith(KWARGS_PREFIX):
                kwargs[key] = json.loads(json.dumps(value))  # here None was given, and replaces a default
            if value is not None:
                found[key] = value
        return found | kwargs

    @property
    def slot(self) -> str:
        """Equal for all versions of a method's code. The tables show one job for each slot."""
        return digest({key: value for key, value in self.identity.items() if key not in _METHOD_CODE})

    def blocks(self, fresh: bool = False) -> list[range]:
        """The numbers of the runs, as they are grouped into chunks."""
        runs = range(self.fresh_runs if fresh else self.runs)
        firsts = runs[:: self.runs_per_chunk]
        return [runs[first : first + self.runs_per_chunk] for first in firsts]

    def with_keys(self, keys: Values) -> Self:
        """The same job, with other values for some keys."""
        return replace(self, config=self.config | keys)

    def with_reruns_of(self, other: "Job") -> Self:
        """This job, with its winners rerun as another's are."""
        return replace(self, fresh_runs=other.fresh_runs, reruns_only_if_chosen=other.reruns_only_if_chosen)

    def with_grids_of(self, other: "Job") -> Self:
        """This job, with the settings that another sweep asks of it too. A key stays tied if both sweeps tie it."""
        added = [grid for grid in other.grids if grid not in self.grids]
        return replace(
            self,
            grids=[*self.grids, *added],
            tied=[key for key in self.tied if key in other.tied],
            sampled=other.sampled | self.sampled,
        )


def metric_name(asked: str) -> str:
    """A user's metric is asked for as `module.function`, and goes by its function's name."""
    return asked.replace(":", ".").rpartition(".")[2]


def section(config: Values, group: str) -> Values:
    """One group's keys without their prefix, so that `task.gamma` becomes `gamma`."""
    prefix = f"{group}."
    return {key.removeprefix(prefix): value for key, value in config.items() if key.startswith(prefix)}
