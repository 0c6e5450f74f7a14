"""Keys become jobs and their grids. From weakest to strongest: an option's file, the task's protocol, the request."""

import inspect
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Annotated, Any, NamedTuple

from rlrun.control.options import AgentOptions
from rlrun.errors import InputError, nearest
from rlrun.experiment.job import Job, Workshop
from rlrun.experiment.kwargs import flattened, usual_kwargs, with_kwargs
from rlrun.experiment.limits import MOST_JOBS, MOST_RUNS, refuse_over
from rlrun.experiment.options import GROUPS, Key, Option, keys_of
from rlrun.problem import Mode, RunOptions
from rlrun.values import KWARGS, KWARGS_PREFIX, Range, checked, swept_values

RUNS = Annotated[int, Range(1, MOST_RUNS)]
_TWINS = {"steps": "episodes", "decay_steps": "decay_episodes", "noise_decay_steps": "noise_decay_episodes"}
_TWINS |= {second: first for first, second in _TWINS.items()}
_MODE_NAMES = {
    Mode.PREDICTION: "prediction",
    Mode.ACTION_VALUES: "control with action values",
    Mode.DISCRETE_ACTOR: "control with an actor",
    Mode.CONTINUOUS_ACTOR: "control with continuous actions",
}


class Grid(NamedTuple):
    job: Job
    parameters: dict[str, list[float]]
    runs: int
    keys: dict[str, Key]


def bare(keys: Mapping[str, Any]) -> dict[str, Any]:
    return {str(key).removeprefix("learner."): value for key, value in flattened(keys).items()}


def layered(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Later layers win. One that counts in episodes displaces an earlier one's steps, and the other way round."""
    merged: dict[str, Any] = {}
    for layer in map(bare, layers):
        for key, value in layer.items():
            group, dot, name = key.rpartition(".")
            if name in _TWINS and value is not None:
                merged[group + dot + _TWINS[name]] = None
        merged |= layer
    return merged


class Resolver:
    def __init__(self, workshop: Workshop, only: Mode | None = None) -> None:
        self._only = only
        self.workshop, self.options, self.defaults = workshop, workshop.options, workshop.options.catalog.defaults
        run_keys = keys_of(RunOptions, "") | {"runs": Key(RUNS, None)}
        self._run_keys = {name: Key(key.annotation, self.defaults[name]) for name, key in run_keys.items()}
        self._jobs = 0
        self.takers: dict[str, dict[str, None]] = defaultdict(dict)  # for each key, the options that have it
        self.lackers: dict[str, dict[str, None]] = defaultdict(dict)
        self.known = {*self.defaults, *GROUPS} - {"modes"}

    def grids(self, request: Mapping[str, Any]) -> Iterator[Grid]:
        if request.get("steps") is not None and request.get("episodes") is not None:
            raise InputError("Give steps or episodes, not both.")
        named = {"task": self.defaults["task"]} | {group: request[group] for group in GROUPS if group in request}
        lists = [
            [self.options.get(group, name) for name in swept_values(group, names, Any)]
            for group, names in named.items()
        ]
        for task, *others in itertools.product(*lists):
            for widened, task_values in self._task_values(task, layered(task.protocol, request)):
                chosen = {key: [value] for key, value in task_values.items() if key in request}
                modes = [mode for view in self.workshop.tasks(task, task_values) for mode in view.modes]
                yield from self._grids(widened, others, self._mode(task, modes, others), request, chosen)

    def _task_values(self, task: Option, given: Mapping[str, Any]) -> Iterator[tuple[Option, dict[str, Any]]]:
        """Each combination of a task's keys, and the task with a key for each of its kwargs."""
        own_keys = {name: key for name, key in task.keys.items() if name != KWARGS}
        for own in self._product(self._lists(own_keys, given)):
            usual = usual_kwargs(task.keys, own)
            self.known |= usual.keys()
            keys = with_kwargs(task.keys, usual, given)
            kwargs = {name: key for name, key in keys.items() if name not in own}
            for values in self._product(self._lists(kwargs, given)):
                yield replace(task, keys=keys), own | values

    def _grids(
        self,
        task: Option,
        named: list[Option],
        mode: Mode,
        request: Mapping[str, Any],
        task_values: dict[str, list[Any]],
    ) -> Iterator[Grid]:
        choices, usual = {option.group: option for option in named}, self.defaults["modes"][mode]
        for group in GROUPS[1:]:
            if group not in choices:
                choices[group] = self.options.get(group, task.protocol.get(mode, {}).get(group, usual[group]))
        learner, exploration, target = (choices[group] for group in GROUPS[1:])
        sections = [task.protocol.get(str(name), {}) for name in (mode, learner, exploration, target)]
        given = layered(usual, task.protocol, *sections, request)
        keys = with_kwargs(task.keys, {}, given) | task.keys | exploration.keys | target.keys | self._run_keys
        keys |= {} if mode is Mode.PREDICTION else keys_of(AgentOptions, "agent.")
        self._note_takers(request, keys | learner.keys, {"task": task, "agent": _MODE_NAMES[mode], **choices})
        lists = self._lists(keys, given) | task_values
        if len(runs := lists.pop("runs")) > 1:
            raise InputError("runs cannot be swept: the first runs of a larger number are the same runs. Give one.")
        parameters = self._lists(learner.keys, given)
        self._jobs += math.prod(map(len, lists.values()))
        refuse_over(
            self._jobs, MOST_JOBS, "jobs or more", "Only the learner's parameters share a job: sweep fewer other keys."
        )
        for values in self._product(lists):
            if (
                values["task.log"]
                and mode is Mode.PREDICTION
                and not any(request.get(key) for key in ("steps", "episodes"))
            ):
                values["steps"] = values["episodes"] = None  # the log's own length
            job = Job(mode, task, learner, exploration, target, values)
            repeats = mode is Mode.PREDICTION and "runs" not in request and not self.workshop.setup(job).runs_differ
            yield Grid(job, parameters, 1 if repeats else runs[0], keys | learner.keys)

    def _lists(self, keys: Mapping[str, Key], given: Mapping[str, Any]) -> dict[str, list[Any]]:
        lists = {}
        for name, key in keys.items():
            if (value := given.get(name, key.default)) is inspect.Parameter.empty:
                raise InputError(f"{name} has no default. Give it, as in {name}=...")
            values = (checked(name, one, key.annotation) for one in swept_values(name, value, key.annotation))
            lists[name] = list({repr(one): one for one in values}.values())
        return lists

    def _product(self, lists: Mapping[str, list[Any]]) -> Iterator[dict[str, Any]]:
        refuse_over(math.prod(map(len, lists.values())), MOST_JOBS, "jobs or more", "Sweep fewer keys of the task.")
        return (dict(zip(lists, values, strict=True)) for values in itertools.product(*lists.values()))

    def _mode(self, task: Option, modes: list[Mode], named: list[Option]) -> Mode:
        """The first of the task's ways of learning that fits all the choices made."""
        if self._only and self._only not in modes:
            raise InputError(
                f"This needs a task for {_MODE_NAMES[self._only]}, and {task} is for {_MODE_NAMES[modes[0]]}."
            )
        modes, settled = [self._only] if self._only else modes, [task]
        for option in named:
            if not (fitting := [mode for mode in modes if mode in option.modes]):
                others = [one.name for one in self.options.all(option.group) if set(one.modes) & set(modes)]
                raise InputError(
                    f"{option} is for {' or '.join(_MODE_NAMES[Mode(mode)] for mode in option.modes)}, but "
                    f"{' '.join(map(str, settled))} is {' or '.join(_MODE_NAMES[mode] for mode in modes)}. "
                    f"The choices of {option.group} that work there: {', '.join(others)}."
                )
            modes = fitting
            settled.append(option)
        return modes[0]

    def _note_takers(self, request: Mapping[str, Any], keys: Mapping[str, Key], owners: Mapping[str, object]) -> None:
        self.known |= keys.keys()
        for key in request:
            if key not in self._run_keys and key not in GROUPS:
                owner = owners.get(key.partition(".")[0] if "." in key else "learner", owners["learner"])
                (self.takers if key in keys else self.lackers)[key][str(owner)] = None

    def refuse_unused(self, keys: Mapping[str, Any]) -> None:
        for key in keys:
            if self.lackers.get(key) and not self.takers.get(key):
                group = key.partition(".")[0] if "." in key else "learner"
                if (argument := KWARGS_PREFIX + key.removeprefix("task.")) in self.known:
                    raise InputError(f"There is no key {key}. Did you mean {argument}?")
                owned = KWARGS if key.startswith(KWARGS_PREFIX) else key
                owners = [one.name for one in self.options.all(group) if owned in one.keys] if group in GROUPS else []
                lackers = " or ".join(self.lackers[key])
                if key in keys_of(AgentOptions, "agent."):
                    raise InputError(f"{key} is for control, and this is {lackers}.")
                if owners:
                    own = [name for name in sorted(self.known) if self._is_of(name, group)]
                    raise InputError(
                        f"{lackers} has no {key}, which belongs to {group}={' or '.join(owners)}. "
                        f"Its own keys: {', '.join(own) or 'none'}."
                    )
                prefixed = [name for name in sorted(self.known) if name.endswith(f".{key}")]
                raise InputError(f"There is no key {key}. {nearest((prefixed or [key])[0], sorted(self.known))}")

    def _is_of(self, key: str, group: str) -> bool:
        if group == "learner":
            return "." not in key and key not in self.defaults and key not in GROUPS
        return key.startswith(f"{group}.")

    def notices(self, keys: Mapping[str, Any]) -> list[str]:
        return [
            f"{key} goes to {_listed(self.takers[key])} only, not to {_listed(self.lackers[key])}."
            for key in keys
            if self.takers.get(key) and self.lackers.get(key)
        ]


def _listed(owners: Mapping[str, None]) -> str:
    return ", ".join(owner.rpartition("=")[2] for owner in owners)
