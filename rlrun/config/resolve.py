"""Layers become jobs. `Resolver._merged` is where every key, such as alpha, gets its value.

A job's *mode* is its way of learning, such as prediction. Its *view* is the built task, as that mode sees it.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from rlrun.config import choose
from rlrun.config.expand import Expansion, names_of
from rlrun.config.interpolation import constant
from rlrun.config.kwargs import refuse_objects
from rlrun.config.layers import Layer, Merged, Source, merge
from rlrun.config.option import Option
from rlrun.config.options import Options
from rlrun.config.protocol import protocol_layers
from rlrun.config.protocol_check import ProtocolCheck
from rlrun.config.space import Point
from rlrun.config.task_points import TaskPoint, task_points
from rlrun.config.unused import KeyUsage
from rlrun.errors import Conflict, InputError
from rlrun.job import GROUPS, Job
from rlrun.modes import Mode
from rlrun.problems.build import Builder
from rlrun.tasks.task import Task
from rlrun.values import Values, swept_values


@dataclass(eq=False)
class _Combination:
    """One task and one of each other option that a sweep names."""

    requested: list[Layer]  # the sweep's layers
    task: Option
    named: list[Option]
    supplied: Values = field(default_factory=dict)  # the keys that got their values from a protocol
    withdrawn: set[str] = field(default_factory=set)  # those that have had to give way

    @cached_property
    def requested_keys(self) -> Values:
        """The sweep's layers, merged."""
        return merge(self.requested).values


class Resolver:
    """Turns the sweeps of one command into jobs."""

    def __init__(
        self,
        sweeps: Sequence[list[Layer]],
        options: Options,
        builder: Builder,
        constants: Values | None = None,
        only: Mode | None = None,
        prefer: Mode | None = None,
    ) -> None:
        """`constants` are further names for `${...}`.

        With `only`, every job has that mode. With `prefer`, every job has it whose task allows it.
        """
        self._options = options
        self._builder = builder
        self._constants = constants or {}
        self._only = only
        self._prefer = prefer
        self._checked_protocols: set[str] = set()
        self._combinations_of_job: dict[str, list[_Combination]] = {}  # those that led to it, by its config
        self._combinations: list[_Combination] = []
        for layers in sweeps:
            self._combinations += self._combinations_of(layers)

    def resolve(self) -> Expansion:
        """All the jobs, with what became of each key. Sweeps that share a job give it once."""
        expansion = Expansion(KeyUsage(self._options), self._builder, self._constants)
        for combination in self._combinations:
            for point in self._task_points(combination):
                expansion.usage.known.update(point.known_kwargs)
                mode, view = self._mode(combination, point)
                chosen = self._choose(combination, point.task, mode, view)
                merged = self._merged(combination, chosen, mode, view, point.values)
                _note_supplied(combination, merged)
                for job in expansion.add(mode, chosen, merged.values, combination.requested_keys, point.held):
                    self._combinations_of_job.setdefault(job.config_text, []).append(combination)
        return expansion

    def give_way(self, job: Job, conflict: Conflict) -> Values:
        """Withdraw the protocol's defaults that cause a job's conflict, and return them. Then resolve again."""
        withdrawn: Values = {}
        for combination in dict.fromkeys(self._combinations_of_job[job.config_text]):
            leaving = _defaults_behind(conflict, combination)
            combination.withdrawn.update(leaving)
            withdrawn |= leaving
        return withdrawn

    def _merged(
        self, combination: _Combination, chosen: dict[str, Option], mode: Mode, view: Task, task_values: Point
    ) -> Merged:
        """The value of every key. A key that no layer has keeps the default in its function's signature."""
        layers = [choose.run_layer(self._options)]  # conf/config.yaml
        for option in chosen.values():
            layers += option.layers  # such as conf/learner/td.yaml
        layers.append(choose.mode_layer(mode, self._options))  # the section `modes` of conf/config.yaml
        layers.append(choose.continuing_layer(mode, view))  # empty but for a continuing task
        layers.append(choose.off_policy_layer(mode, chosen["learner"], view))  # empty but for a few actors
        layers += self._protocols(combination, view, chosen["network"], chosen["learner"])  # the task's, and theirs
        layers += combination.requested  # the primary config, the experiment or study, and the command

        names = {group: option.name for group, option in chosen.items()}
        return merge(layers, facts={"mode": mode} | names | task_values)

    def _protocols(
        self, combination: _Combination, view: Task, network: Option, learner: Option | None = None
    ) -> list[Layer]:
        layers = protocol_layers(combination.task, network, learner, choose.unfit_keys(view))
        return [layer.without(combination.withdrawn) for layer in layers]

    def _combinations_of(self, layers: list[Layer]) -> Iterator[_Combination]:
        values = {"task": self._options.catalog.defaults["task"]} | merge(layers).values
        if values.get("steps") is not None and values.get("episodes") is not None:
            raise InputError("Give steps or episodes, not both.")
        swept = []
        for group in GROUPS:
            if group in values:
                names = swept_values(group, constant(group, values[group]))
                swept.append(self._options.swept(group, names))
        for task, *named in itertools.product(*swept):
            yield _Combination(layers, task, named)

    def _task_points(self, combination: _Combination) -> Iterator[TaskPoint]:
        """These are merged from the layers that are known so far, which lack the options that are still to choose."""
        options = [combination.task, *combination.named]
        layers = [choose.run_layer(self._options)]
        for option in options:
            # The mode is still open. So a learner's sections all count, beneath its top level.
            layers += [layer._replace(when=()) for layer in reversed(option.layers)]
        layers += protocol_layers(combination.task)
        values = merge([*layers, *combination.requested]).values
        constants = self._constants | names_of(options)
        return task_points(combination.task, combination.named, values, combination.requested_keys, constants)

    def _mode(self, combination: _Combination, point: TaskPoint) -> tuple[Mode, Task]:
        """Build the task, to see which modes it allows, and choose one."""
        task = combination.task
        refuse_objects(point.values)
        views = self._builder.task(task.choice.function, point.values).views
        modes = list(views)
        self._check_protocol(task, modes)
        if self._only:
            if self._only not in modes:
                wanted = choose.MODE_NAMES[self._only]
                raise InputError(f"This needs a task for {wanted}, and {task} is for {choose.MODE_NAMES[modes[0]]}.")
            modes = [self._only]
        elif self._prefer in modes:
            modes = [self._prefer]
        mode = choose.choose_mode(task, modes, combination.named, self._options)
        return mode, views[mode]

    def _choose(self, combination: _Combination, task: Option, mode: Mode, view: Task) -> dict[str, Option]:
        """An option for each group: the one that the sweep names, or else the protocol's, or else the usual one."""
        named = {option.group: option for option in (task, *combination.named)}
        if "network" not in named:
            named["network"] = choose.default_network(task, mode, self._options)
        network = named["network"]
        self._check_protocol(network, list(Mode))
        usual = choose.mode_layer(mode, self._options)
        facts = {"mode": mode, "network": network.name}

        # The learner comes first, since it may change the usual exploration and target.
        if "learner" not in named:
            continuing = choose.continuing_layer(mode, view)
            names = merge([usual, continuing, *self._protocols(combination, view, network)], facts).values
            named["learner"] = self._options.get("learner", names["learner"])
        learner = named["learner"].in_mode(mode)
        self._check_protocol(learner, list(Mode))
        off_policy = choose.off_policy_layer(mode, learner, view)
        protocols = self._protocols(combination, view, network, learner)
        names = merge([usual, off_policy, *protocols], facts).values
        for group in ("exploration", "target"):
            if group not in named:
                named[group] = self._options.get(group, names[group])
        return {group: named[group].in_mode(mode) for group in GROUPS}

    def _check_protocol(self, owner: Option, modes: list[Mode]) -> None:
        """rlrun's own protocols are checked by its tests."""
        if owner.is_users and str(owner) not in self._checked_protocols:
            ProtocolCheck(owner, modes, self._options).run()
            self._checked_protocols.add(str(owner))


def _note_supplied(combination: _Combination, merged: Merged) -> None:
    for key, layer in merged.origins.items():
        if layer.source is Source.PROTOCOL:
            combination.supplied[key] = merged.values[key]


def _defaults_behind(conflict: Conflict, combination: _Combination) -> Values:
    """The protocol's keys that can be withdrawn to end a conflict, with their values.

    Each *side* of a conflict lists the keys that ask for one of the two things: `lmbda` for a trace, say, and
    `target.n` for n-step targets. The first side that the user gave no key of is the one to go.
    """
    for side in conflict.sides:
        # To give `exploration.heads` is to ask for the exploration that has it.
        prefixes = tuple(f"{key}." for key in side)
        if any(key in side or key.startswith(prefixes) for key in combination.requested_keys):
            continue
        keys = [key for key in side if key in combination.supplied and key not in combination.withdrawn]
        if keys:
            return {key: combination.supplied[key] for key in keys}
    return {}
