"""Keys become jobs and their grids. From weakest to strongest: an option's file, the task's protocol, the request."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Annotated, Any

from rlrun.config.grid import Grid
from rlrun.config.interpolation import Interpolation, constant, is_interpolated
from rlrun.config.kwargs import usual_kwargs, with_kwargs
from rlrun.config.layers import layered
from rlrun.config.limits import MAX_JOBS, MAX_RUNS, MAX_SETTINGS, refuse_over
from rlrun.config.options import GROUPS, Option
from rlrun.config.protocol import Protocol, ProtocolCheck, ProtocolDefaults
from rlrun.config.space import SAMPLE, Point, Space
from rlrun.config.unused import KeyUsage
from rlrun.errors import InputError
from rlrun.files import CONFIG_FOLDER
from rlrun.job import RunOptions
from rlrun.learners.step_rules import RULE_OF_KEY, STEP_RULES
from rlrun.modes import Mode
from rlrun.problems.factory import Job, ProblemFactory
from rlrun.results.columns import CHOICES
from rlrun.training.control.options import AgentOptions
from rlrun.values import KWARGS, Key, Range, keys_of, swept_values

RUNS = Annotated[int, Range(1, MAX_RUNS)]
_MODE_NAMES = {
    Mode.PREDICTION: "prediction",
    Mode.ACTION_VALUES: "control with action values",
    Mode.DISCRETE_ACTOR: "control with an actor",
    Mode.CONTINUOUS_ACTOR: "control with continuous actions",
}


class Resolver:
    def __init__(self, factory: ProblemFactory, only: Mode | None = None, constants: Mapping[str, Any] = {}) -> None:
        self.factory, self.options, self.defaults = factory, factory.options, factory.options.catalog.defaults
        self.usage = KeyUsage(self.options)
        self._only, self._constants = only, constants
        run_keys = keys_of(RunOptions, "") | {"runs": Key(RUNS, None)}
        self._run_keys = {name: Key(key.annotation, self.defaults[name]) for name, key in run_keys.items()}
        self._checked_protocols: set[str] = set()
        self._jobs = self._settings = 0
        self._protocol_defaults: dict[str, ProtocolDefaults] = {}  # by the request and the choices that it names

    def start_again(self) -> None:
        """Forget the grids so far, but not the defaults that gave way."""
        self.usage = KeyUsage(self.options)
        self._jobs = self._settings = 0

    def grids(self, request: Mapping[str, Any]) -> Iterator[Grid]:
        if request.get("steps") is not None and request.get("episodes") is not None:
            raise InputError("Give steps or episodes, not both.")
        named = {"task": self.defaults["task"]} | {group: request[group] for group in GROUPS if group in request}
        lists = [
            _numbered([self.options.get(group, name) for name in swept_values(group, constant(group, names), Any)])
            for group, names in named.items()
        ]
        for task, *others in itertools.product(*lists):
            protocol = Protocol.of(task)
            case = repr([request, str(task), *map(str, others)])
            defaults = self._protocol_defaults.setdefault(case, ProtocolDefaults(list(request)))
            for widened, values, held in self._task_values(task, others, protocol, request):
                views = {mode: view for view in self.factory.tasks(task, values) for mode in view.modes}
                self._check_protocol(protocol, list(views))
                mode = self._mode(task, list(views), others)
                choices, usual = self._choices(mode, [widened, *others], protocol, views[mode], defaults)
                sections = protocol.layers(
                    [mode, *(choices[group] for group in CHOICES[1:])], values, choices["network"]
                )
                given = layered(usual, defaults.kept(layered(protocol.keys, *sections)), request)
                yield from self._grids(mode, choices, given, request, held, defaults)

    def _task_values(
        self, task: Option, others: list[Option], protocol: Protocol, request: Mapping[str, Any]
    ) -> Iterator[tuple[Option, Point, Point]]:
        """The task with a key for each of its kwargs, the values of its keys, and the request's choices behind them.

        The ways of learning can depend on these values, so they come before the other options are chosen.
        """
        given, constants = layered(protocol.keys, request), self._names([task, *others])
        followed = self._run_keys | {name: key for option in others for name, key in option.keys_in_any_mode.items()}
        own_keys = [name for name in task.keys if name != KWARGS]
        for own in self._task_points(Space(followed | task.keys, given, constants), own_keys, {}):
            usual = usual_kwargs(task.keys, own)
            self.usage.known.update(usual)
            keys = with_kwargs(task.keys, usual, given)
            space = Space(followed | keys, given, constants)
            for point in self._task_points(space, list(keys), own):
                held = {key: one for key, one in point.items() if key in (*request, SAMPLE) and space.is_plain(key)}
                yield replace(task, keys=keys), {key: point[key] for key in keys}, held

    def _task_points(self, space: Space, keys: list[str], fixed: Point) -> Iterator[Point]:
        refuse_over(space.size(keys, fixed), MAX_JOBS, "jobs or more", "Sweep fewer keys of the task.")
        return space.points(keys, fixed)

    def _check_protocol(self, protocol: Protocol, task_modes: list[Mode]) -> None:
        task = protocol.task
        # The package's tasks speak of its own options, which a user's folder may replace with others.
        may_be_shadowed = self.options.catalog.user_folders and task.path.is_relative_to(CONFIG_FOLDER)
        borrows_file = hasattr(task.function, "build")  # arrays take the protocol of task=file
        if task.protocol and str(task) not in self._checked_protocols and not may_be_shadowed and not borrows_file:
            keys_by_mode = {mode: [*self._common_keys(mode), *RULE_OF_KEY, "samples"] for mode in Mode}
            ProtocolCheck(protocol, self.options, keys_by_mode, task_modes).run()
            self._checked_protocols.add(str(task))

    def _mode(self, task: Option, modes: list[Mode], named: list[Option]) -> Mode:
        """Of the task's ways of learning that fit all the choices made, one that a choice prefers, or the first."""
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
        return next((Mode(option.prefers) for option in named if option.prefers in modes), modes[0])

    def _choices(
        self, mode: Mode, named: list[Option], protocol: Protocol, view: Any, defaults: ProtocolDefaults
    ) -> tuple[dict[str, Option], dict[str, Any]]:
        """An option for each group: the named one, or else the task's or the usual one. And the usual keys."""
        by_group, usual = {option.group: option for option in named}, self.defaults["modes"][mode]
        if "network" not in by_group:
            by_group["network"] = self.options.get("network", (self.defaults | protocol.section(mode))["network"])
        if not (network := by_group["network"]).path.is_relative_to(CONFIG_FOLDER):
            self._check_protocol(Protocol.of(network), list(Mode))
        preferred = defaults.kept(layered(*protocol.layers([mode], {}, network)))

        def chosen(group: str) -> Option:
            option = by_group.get(group) or self.options.get(group, (usual | preferred)[group])
            return option.in_mode(mode)

        if mode is Mode.DISCRETE_ACTOR and chosen("learner").off_policy:
            usual = usual | {"target.n": 1} | ({} if view.behavior is None else {"exploration": "behavior"})
        return {group: chosen(group) for group in GROUPS}, usual

    def _common_keys(self, mode: Mode) -> dict[str, Key]:
        """The keys that belong to no option."""
        return self._run_keys if mode is Mode.PREDICTION else self._run_keys | keys_of(AgentOptions, "agent.")

    def _names(self, options: list[Option]) -> dict[str, Any]:
        """What `${learner}` and `${task.label}` stand for."""
        names = dict(self._constants)
        for option in options:
            prefix = "" if option.group == "learner" else f"{option.group}."
            names[option.group] = option.name
            for key, text in {f"{prefix}name": option.name, f"{prefix}label": option.label}.items():
                if key not in option.keys:
                    names[key] = text
        return names

    def _grids(
        self,
        mode: Mode,
        choices: dict[str, Option],
        given: dict[str, Any],
        request: Mapping[str, Any],
        held: Point,
        defaults: ProtocolDefaults,
    ) -> Iterator[Grid]:
        task, learner, network = choices["task"], choices["learner"], choices["network"]
        job_keys = with_kwargs(task.keys, {}, given) | task.keys
        for group in GROUPS[2:]:
            job_keys |= choices[group].keys
        job_keys |= self._common_keys(mode)
        self.usage.note_tiles(request, task, network)
        names = self._names(list(choices.values()))
        jobs = Space(job_keys | learner.keys, given, names)
        fixed, by_rule = jobs.held_to(held), {}
        for point in jobs.points(["step_rule"], fixed):
            ruled = _with_rule_keys(learner, rule := point["step_rule"])
            by_rule[rule] = ruled, (space := Space(job_keys | ruled.keys, given, names))
            owners = {"agent": _MODE_NAMES[mode], "step_rule": f"step_rule={rule}", **choices}
            self.usage.note(request, space.keys, owners)
            self._refuse_oversize(space, job_keys, point)
        for point in jobs.points(job_keys, fixed):
            learner, space = by_rule[point["step_rule"]]
            # A linear job names no network, and so is the same job as before there were any.
            values: Point = {"network": network.name} if network.keys else {}
            values |= {key: point[key] for key in job_keys if key != "runs"}
            if values["task.log"] and mode is Mode.PREDICTION and not (request.get("steps") or request.get("episodes")):
                values["steps"] = values["episodes"] = None  # the log's own length
            labelled = {group: _labelled((choices | {"learner": learner})[group], space, point) for group in CHOICES}
            job = Job(mode=mode, values=values, **labelled)
            repeats = mode is Mode.PREDICTION and "runs" not in request and not self.factory.setup(job).runs_differ
            settings = space.matrix(list(learner.keys), point)
            runs = 1 if repeats else point["runs"]
            yield Grid(job, settings, runs, space, point | values, defaults)
        self.usage.referenced.update(jobs.referenced, *(space.referenced for _, space in by_rule.values()))

    def _refuse_oversize(self, space: Space, job_keys: Mapping[str, Key], fixed: Point) -> None:
        if len(space.candidates("runs")) > 1:
            raise InputError("runs cannot be swept: the first runs of a larger number are the same runs. Give one.")
        self._jobs += space.size(job_keys, fixed)
        self._settings += space.size(space.keys, fixed)
        cure = "Only the learner's parameters share a job: sweep fewer other keys."
        refuse_over(self._jobs, MAX_JOBS, "jobs or more", cure)
        refuse_over(self._settings, MAX_SETTINGS, "settings or more", "Use a coarser grid, or several commands.")


def _numbered(options: list[Option]) -> list[Option]:
    """Tasks that are objects have no names of their own, so several go by their places in the list."""
    if sum(hasattr(option.function, "build") for option in options) < 2:
        return options
    named = []
    for place, option in enumerate(options, start=1):
        if hasattr(option.function, "build"):
            option = replace(option, name=f"{option.name}_{place}", label=f"{option.label} {place}")
        named.append(option)
    return named


def _with_rule_keys(learner: Option, rule: str) -> Option:
    """A step rule's keys join the learner's parameters, so that their values share a job as those do."""
    keys = keys_of(STEP_RULES[rule], "")
    for key in keys.keys() & learner.keys.keys():
        raise InputError(f"{key} is a key of step_rule={rule}, and a parameter of {learner} too. Rename the parameter.")
    return replace(learner, keys=learner.keys | keys)


def _labelled(option: Option, space: Space, point: Point) -> Option:
    """A label follows keys too. A parameter that is swept within the job stands there by its name."""
    if not is_interpolated(option.label):
        return option
    label = Interpolation(f"{option}'s label", option.label, space.known)
    values = {}
    for key in label.references:
        values[key] = next(space.points([key], point))[key] if space.size([key], point) == 1 else key
    return replace(option, label=str(label(values)))
