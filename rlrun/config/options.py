"""Reading options: from their YAML files, or from the functions and tasks that are passed to `rlrun.run`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path

from rlrun.approximators.network.options import Network
from rlrun.config import given, learner_file
from rlrun.config.files import Catalog
from rlrun.config.layers import Layer, Source
from rlrun.config.option import Option, OptionFile
from rlrun.config.protocol import is_section
from rlrun.config.references import Assignment, Place, detached, key_at
from rlrun.errors import InputError, nearest
from rlrun.exploration.contract import ExplorationDefinition
from rlrun.job import Choice
from rlrun.modes import Mode
from rlrun.problems.build import exploration_definition, target_definition
from rlrun.provenance.code import Code, Function, object_reference
from rlrun.provenance.objects import task_digest
from rlrun.targets.contract import Policy, TargetDefinition
from rlrun.tasks.arrays import MDP
from rlrun.tasks.simulation import Simulation
from rlrun.tasks.task import TaskOptions
from rlrun.values import NO_DEFAULT, Key, Value, keys_of

COMMON_TASK_KEYS = keys_of(TaskOptions, "task.")
# What a file can say of its option. All its other keys give values to the option's keys.
_PROPERTIES = {
    "task": ("_target_", "label", "modes", "protocol"),
    "learner": learner_file.PROPERTIES,
    "exploration": ("_target_", "label", "modes", "prefers", "continuous", "scheduled", "fixed"),
    "target": ("_target_", "label", "modes", "prefers", "learns_about"),
    "network": ("label", "protocol"),
}


class Options:
    """The options of one command. Each is read once, so that an edit takes effect in the next command."""

    def __init__(self, catalog: Catalog, code: Code | None = None) -> None:
        self.catalog = catalog
        self.code = code or Code(catalog.user_folders)
        self._from_files: dict[tuple[str, str], Option] = {}
        self._from_functions: dict[tuple[str, str], Option] = {}

    def get(self, group: str, value: Value) -> Option:
        """The option that a value of a key such as `learner` stands for: a name, a function, or a task object."""
        if group == "task" and isinstance(value, MDP | Simulation):
            return self._of_task_object(value, number=None)
        if group not in ("task", "network") and callable(value):
            return self._of_function(group, value)
        if (group, str(value)) in self._from_functions and value not in self.catalog.names(group):
            return self._from_functions[group, value]  # as a stored job names it
        path = self.catalog.path(group, value)
        if (group, value) not in self._from_files:
            self._from_files[group, value] = self._read(self._file(group, value, path))
        return self._from_files[group, value]

    def swept(self, group: str, values: Sequence[Value]) -> list[Option]:
        """The options of a sweep. Task objects have no names of their own, so several go by their places in it."""
        objects = [value for value in values if isinstance(value, MDP | Simulation)]
        options = []
        for number, value in enumerate(values, start=1):
            if group == "task" and len(objects) > 1 and isinstance(value, MDP | Simulation):
                options.append(self._of_task_object(value, number))
            else:
                options.append(self.get(group, value))
        return options

    def all(self, group: str) -> Iterator[Option]:
        """All of a group's options that can be read. Another one's mistake must not hide a message about this one."""
        for name in self.catalog.names(group):
            try:
                yield self.get(group, name)
            except InputError:
                continue

    def _of_task_object(self, task: MDP | Simulation, number: int | None) -> Option:
        """It has the protocol of task=file."""
        name = "arrays" if isinstance(task, MDP) else "simulation"
        label = "Own task"
        if number:
            name = f"{name}_{number}"
            label = f"{label} {number}"
        reference = object_reference("task", name, task_digest(task))
        self.code.objects[reference] = task
        like_a_file = self.get("task", "file")
        return replace(like_a_file, name=name, choice=Choice(label, reference), keys=COMMON_TASK_KEYS, layers=[])

    def _of_function(self, group: str, function: Function) -> Option:
        name = given.name_of(group, function)
        reference = object_reference(group, name)
        self.code.objects[reference] = function
        content = given.file_content(group, function, reference)
        option = self._read(OptionFile(group, name, Path(function.__code__.co_filename), content))
        self._from_functions[group, name] = option
        return option

    def _file(self, group: str, name: str, path: Path) -> OptionFile:
        content = self.catalog.load(group, name)
        try:
            content = detached(content, (group,), partial(_assignment, group))
            if group == "learner":
                learner_file.refuse_misspelt_properties(content)
                content = learner_file.with_own_keys_first(content, self.catalog.read(path).content)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        return OptionFile(group, name, path, content)

    def _read(self, file: OptionFile) -> Option:
        if file.group == "learner":
            return learner_file.read_learner(file, self.code, self.catalog.defaults)
        if file.group == "task":
            reference = file.reference("_target_", self.code)
            keys = keys_of(self.code.function(reference), "task.") | COMMON_TASK_KEYS
            return _option(file, file.choice(reference), keys, file.modes())
        if file.group == "network":
            keys = keys_of(Network, "network.") if "hidden" in file.content else {}  # with no layers it is linear
            return _option(file, file.choice(function=""), keys, tuple(Mode))
        return self._exploration_or_target(file)

    def _exploration_or_target(self, file: OptionFile) -> Option:
        choice = replace(file.choice(file.reference("_target_", self.code)), declared=list(file.content))
        definition: ExplorationDefinition | TargetDefinition
        if file.group == "exploration":
            choice = replace(
                choice,
                continuous=file.reference("continuous", self.code) if "continuous" in file.content else None,
                scheduled=file.read("scheduled", list[str], default=[]),
                fixed=file.read("fixed", dict[str, float], default={}),
            )
            definition = exploration_definition(choice, self.code)
        else:
            choice = replace(choice, learns_about=file.read("learns_about", Policy))
            definition = target_definition(choice, self.code)

        keys = {f"{file.group}.{name}": Key(*key) for name, key in definition.keys.items()}
        option = _option(file, choice, keys, file.modes() if "modes" in file.content else definition.modes)
        for mode in option.modes:
            if mode not in definition.modes:
                raise file.error(f"modes has {mode}, but its function fits only {', '.join(definition.modes)}.")
        return option


def _option(file: OptionFile, choice: Choice, keys: dict[str, Key], modes: tuple[Mode, ...]) -> Option:
    """For any group but `learner`. Its function says which keys it has, and its file gives some of them values."""
    properties = _PROPERTIES[file.group]
    # The function's defaults are in the layer too, so that a later `decay_steps` unsets a default `decay_episodes`.
    values = {name: key.default for name, key in keys.items() if key.default is not NO_DEFAULT}
    for name, value in file.content.items():
        if name in properties:
            continue
        if f"{file.group}.{name}" not in keys:
            known = [*properties, *(key.partition(".")[2] for key in keys)]
            raise file.error(f"there is no key {name}. {nearest(name, known)}")
        values[f"{file.group}.{name}"] = value
    layers = [Layer(values, Source.DEFAULT, file.path)]
    protocol = file.mapping("protocol")
    return Option(file.group, file.name, file.path, choice, keys, layers, modes, file.prefers(modes), protocol)


def _assignment(group: str, place: Place) -> Assignment | None:
    """The key that a place in an option's file sets, if any."""
    match place:
        case (package, *_) if package != group:
            return None
        case (_, "protocol", *rest):
            depth = 2 + len(list(takewhile(is_section, rest)))
            if depth == len(place):  # a whole section
                return None
            return Assignment(key_at(place[depth:]), section=place[:depth] if depth > 2 else ())
        case ("learner", mode, key) if mode in list(Mode) and key not in learner_file.MODE_PROPERTIES:
            return Assignment(key_at((group, key)), section=place[:2])
        case (_, key, *_) if key == "label" or key not in _PROPERTIES[group]:
            return Assignment(key_at(place))
    return None
