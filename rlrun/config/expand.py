"""Multiplies out merged keys. A learner's parameters become a grid, and each combination of the other keys a job."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace

from rlrun.config.interpolation import Interpolation, is_interpolated, references
from rlrun.config.keys import common_keys
from rlrun.config.kwargs import with_kwargs
from rlrun.config.limits import MAX_JOBS, MAX_SETTINGS, refuse_over
from rlrun.config.option import Option
from rlrun.config.space import Point, Space
from rlrun.config.unused import KeyUsage
from rlrun.errors import InputError
from rlrun.job import CHOICES, Choice, Job
from rlrun.learners.step_rules import STEP_RULES
from rlrun.modes import Mode
from rlrun.problems.build import Builder
from rlrun.tasks.task import SeriesPrediction
from rlrun.training.prediction.setup import Setup
from rlrun.values import KWARGS, Key, Value, Values, bounds, keys_of


class Expansion:
    """The jobs of a command so far, and which of them took each key."""

    def __init__(self, usage: KeyUsage, builder: Builder, constants: Values) -> None:
        self.usage = usage
        self._builder = builder
        self._constants = constants
        self._jobs: dict[str, Job] = {}  # by their configs
        self._places: list[tuple[Space, Point]] = []  # each job's place in its sweep
        self._job_count = 0
        self._setting_count = 0

    @property
    def jobs(self) -> list[Job]:
        """The jobs, in the order of the sweeps."""
        return list(self._jobs.values())

    def add(self, mode: Mode, chosen: dict[str, Option], values: Values, requested: Values, held: Point) -> list[Job]:
        """Add the jobs of some chosen options, and return them.

        `values` has all the merged keys, and `requested` those that the user gave. `held` fixes some swept ones.
        """
        job_keys = _job_keys(mode, chosen, values)
        if KWARGS in job_keys:
            values = values | {KWARGS: None}  # each of its entries is a key by now
        constants = self._constants | names_of(chosen.values())
        space = Space(job_keys | chosen["learner"].keys, values, constants)
        fixed = {key: space.checked(key, value) for key, value in held.items()}

        # Each step rule has keys of its own, such as adam_beta1, and so a space of its own.
        space_by_rule = {}
        for point in space.points(["step_rule"], fixed):
            rule = point["step_rule"]
            ruled = Space(job_keys | _parameters(chosen["learner"], rule), values, constants)
            self.usage.note(requested, ruled.keys, chosen, mode, rule)
            self._count(ruled, job_keys, point)
            space_by_rule[rule] = ruled

        jobs = []
        for point in space.points(job_keys, fixed):
            ruled = space_by_rule[point["step_rule"]]
            job = _job(mode, chosen, job_keys, ruled, point)
            job = self._with_default_length(job, requested)
            job = self._with_one_run_unless_random(job, requested)
            self._keep(job)
            self._places.append((ruled, point | job.config))
            self.usage.referenced.update(ruled.referenced)
            jobs.append(job)
        return jobs

    def common_value(self, key: str, value: Value) -> Value:
        """The value of a key of the whole command, such as `out`. Any `${...}` in it must be the same in all jobs."""
        if not is_interpolated(value):
            return value
        self.usage.referenced.update(references(value))
        known = set.intersection(*(space.known for space, _ in self._places))
        interpolation = Interpolation(key, value, known)
        common: Point = {}
        for space, place in self._places:
            for point in space.points(interpolation.references, place):
                for followed in interpolation.references:
                    if common.setdefault(followed, point[followed]) != point[followed]:
                        raise InputError(
                            f"{interpolation} follows {followed}, which has several values, but a command has one "
                            f"{key} for all its settings. Leave ${{{followed}}} out."
                        )
        return interpolation(common)

    def _count(self, space: Space, job_keys: Mapping[str, Key], fixed: Point) -> None:
        """Refuse a sweep that is too large, before it is multiplied out."""
        if len(space.candidates("runs")) > 1:
            raise InputError("runs cannot be swept: the first runs of a larger number are the same runs. Give one.")
        self._job_count += space.size(job_keys, fixed)
        self._setting_count += space.size(space.keys, fixed)
        fewer_keys = "Only the learner's parameters share a job: sweep fewer other keys."
        refuse_over(self._job_count, MAX_JOBS, "jobs or more", fewer_keys)
        refuse_over(self._setting_count, MAX_SETTINGS, "settings or more", "Use a coarser grid, or several commands.")

    def _with_default_length(self, job: Job, requested: Values) -> Job:
        """Unless the user says otherwise, a logged trajectory is used whole, and identical runs are made once."""
        if job.mode is not Mode.PREDICTION:
            return job
        if job.config["task.log"] and not requested.get("steps") and not requested.get("episodes"):
            job = job.with_keys({"steps": None, "episodes": None})
        if "runs" not in requested:
            setup = self._builder.setup(job)
            if isinstance(setup, Setup) and not setup.runs_differ:
                job = replace(job, runs=1)
        return job

    def _with_one_run_unless_random(self, job: Job, requested: Values) -> Job:
        """On a series nothing is random but the starting weights of hidden layers."""
        if job.mode is not Mode.PREDICTION or not isinstance(self._builder.view(job), SeriesPrediction):
            self.usage.note_seeds(requested, taker=job.choice_name("task"))
            return job
        if job.config.get("network.hidden"):
            self.usage.note_seeds(requested, taker=job.choice_name("network"))
            return job
        self.usage.note_seeds(requested, taker=None)
        return replace(job, runs=1)

    def _keep(self, job: Job) -> None:
        earlier = self._jobs.get(job.config_text)
        if earlier is None:
            self._jobs[job.config_text] = job
            return
        choices = dict(earlier.choices)
        for group, choice in job.choices.items():
            if choice.label != choices[group].label:  # it follows a parameter, so the option's name stands for it
                choices[group] = replace(choice, label=job.config[group])
        joined = earlier.with_grids_of(job)
        self._jobs[job.config_text] = replace(joined, choices=choices, runs=max(earlier.runs, job.runs))


def names_of(options: Iterable[Option]) -> Values:
    """What `${learner}`, `${task.name}` and `${task.label}` stand for."""
    names = {}
    for option in options:
        prefix = "" if option.group == "learner" else f"{option.group}."
        names[option.group] = option.name
        for key, text in ((f"{prefix}name", option.name), (f"{prefix}label", option.choice.label)):
            if key not in option.keys:
                names[key] = text
    return names


def _job_keys(mode: Mode, chosen: dict[str, Option], values: Values) -> dict[str, Key]:
    """All the keys of a job but its learner's parameters."""
    task = chosen["task"]
    keys = with_kwargs(task.keys, values, usual={})  # a section of the protocol may have added some
    keys |= task.keys  # but the task knows better which values its earlier ones take
    for group in ("exploration", "target", "network"):
        keys |= chosen[group].keys
    return keys | common_keys(mode)


def _parameters(learner: Option, rule: str) -> dict[str, Key]:
    """A step rule's keys join the learner's parameters, so that their values share a job as those do."""
    rule_keys = keys_of(STEP_RULES[rule])
    for key in rule_keys:
        if key in learner.keys:
            raise InputError(
                f"{key} is a key of step_rule={rule}, and a parameter of {learner} too. Rename the parameter."
            )
    return learner.keys | rule_keys


def _job(mode: Mode, chosen: dict[str, Option], job_keys: Mapping[str, Key], space: Space, point: Point) -> Job:
    config: Values = {group: chosen[group].name for group in CHOICES}
    if chosen["network"].keys:  # a linear job names no network
        config["network"] = chosen["network"].name
    config |= {key: point[key] for key in job_keys if key != "runs"}
    parameters = [key for key in space.keys if key not in job_keys]
    return Job(
        config=config,
        mode=mode,
        choices={group: _labelled(chosen[group], space, point) for group in CHOICES},
        parameters=parameters,
        grids=[space.grid(parameters, point)],
        runs=point["runs"],
        limits=_limits(space.keys),
        tied=space.tied(),
        sampled=space.sampled(),
    )


def _labelled(option: Option, space: Space, point: Point) -> Choice:
    """A label follows keys too. A parameter that is swept within the job stands there by its name."""
    if not is_interpolated(option.choice.label):
        return option.choice
    label = Interpolation(f"{option}'s label", option.choice.label, space.known)
    values: Values = {}
    for key in label.references:
        if space.size([key], point) == 1:
            values[key] = next(space.points([key], point))[key]
        else:
            values[key] = key
    return replace(option.choice, label=str(label(values)))


def _limits(keys: Mapping[str, Key]) -> dict[str, list[float]]:
    limits = {}
    for name, key in keys.items():
        allowed = bounds(key.annotation)
        ends = [end for end in (allowed.low, allowed.high) if math.isfinite(end)]
        if ends:
            limits[name] = ends
    return limits
