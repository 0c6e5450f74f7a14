"""One option of a config group, such as learner=gtd: its function, and the keys that it takes."""

import importlib
import inspect
import math
import re
import runpy
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any

import yaml

from rlrun.approximators.network.options import Network
from rlrun.config import given
from rlrun.config.files import Catalog
from rlrun.config.interpolation import Assignment, Place, detached, dotted
from rlrun.config.traits import TRAITS, Traits
from rlrun.errors import InputError, blame, nearest
from rlrun.files import CONFIG_FOLDER
from rlrun.modes import Mode
from rlrun.provenance.sources import forget_edited_modules, watching
from rlrun.results.columns import RESERVED
from rlrun.tasks.arrays import MDP
from rlrun.tasks.global_state import repeatable_import
from rlrun.tasks.task import TaskOptions
from rlrun.values import Key, Range, checked, keys_of

GROUPS = ("task", "learner", "exploration", "target", "network")
_MODE_KEYS = (
    "update",
    "step_sizes",
    "ranges",
    "refuses",
)  # a learner's section for a way of learning can replace these
_LEARNER_KEYS = (*_MODE_KEYS, "label", "color", "modes", "prefers", "off_policy", *Mode)
_TASK_KEYS = ("_target_", "label", "modes", "protocol")
_PROPERTIES = {"learner": _LEARNER_KEYS, "task": _TASK_KEYS, "network": ("label", "protocol")} | {
    group: ("_target_", "label", "modes", "prefers", *traits) for group, traits in TRAITS.items()
}
# A file may name a built-in exploration or target like this, to take all but its label from that one's file.
_BUILT_IN = re.compile(r"rlrun\.(?:exploration|targets)\.rules\.(\w+)")
_USUAL_RANGES = {"lmbda": [0, 1]}


@dataclass(frozen=True)
class Option:
    group: str
    name: str
    label: str
    function: Any  # an import path, `file.py:function`, a function itself, or a task made of arrays
    keys: dict[str, Key]  # by their full names, such as task.gamma
    modes: tuple[str, ...] = ()
    prefers: str | None = None  # the way of learning to take, where the other choices leave that open
    traits: Traits = field(default_factory=Traits)
    protocol: Mapping[str, Any] = field(default_factory=dict)
    step_sizes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    refuses: tuple[str, ...] = ()
    color: str = ""
    off_policy: bool = False  # an actor that by default follows the task's behaviour
    by_mode: Mapping[str, "Option"] = field(default_factory=dict)  # where a way of learning has a section of its own
    path: Path = CONFIG_FOLDER  # of its YAML file

    def __str__(self) -> str:
        return f"{self.group}={self.name}"

    def in_mode(self, mode: Mode) -> "Option":
        return self.by_mode.get(mode, self)

    @property
    def keys_in_any_mode(self) -> dict[str, Key]:
        return {name: key for form in (*self.by_mode.values(), self) for name, key in form.keys.items()}


class Options:
    """Loads options and their code once for each command, so that an edit takes effect in the next."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._options: dict[tuple[str, str], Option] = {}
        self._functions: dict[str, Callable[..., Any]] = {}
        self._given: dict[tuple[str, str], Option] = {}
        self._has_users_modules = False

    def get(self, group: str, name: Any) -> Option:
        if group == "task" and hasattr(name, "build"):
            return replace(
                self.get("task", "file"),
                name="arrays" if isinstance(name, MDP) else "simulation",
                label="Own task",
                function=name,
                keys=keys_of(TaskOptions, "task."),
            )
        if group not in ("task", "network") and callable(name):
            return self._of_function(group, name)
        if (group, str(name)) in self._given and name not in self.catalog.names(group):  # as a stored job names it
            return self._given[group, name]
        path = self.catalog.path(group, name)
        if (group, name) not in self._options:
            readers = {"learner": self._learner, "task": self._task, "network": self._network}
            read = readers.get(group, self._exploration_or_target)
            config = self._config(group, name)
            option = read(group, name, config, path)
            self._options[group, name] = replace(option, path=path, prefers=_prefers(config, option.modes, path))
        return self._options[group, name]

    def _of_function(self, group: str, function: Any) -> Option:
        name = given.name_of(group, function)
        path = Path(function.__code__.co_filename)
        if group == "learner":
            config, parameters = given.learner_config(function)
            for key in set(parameters) & set(_LEARNER_KEYS):
                raise InputError(f"{path}: a parameter cannot be called {key}. Choose another name.")
            option = self._learner(group, name, config | dict.fromkeys(parameters, inspect.Parameter.empty), path)
        else:
            option = self._exploration_or_target(group, name, given.choice_config(group, function), path)
        self._given[group, name] = replace(option, path=path)
        return self._given[group, name]

    def _config(self, group: str, name: str) -> dict[str, Any]:
        content = self.catalog.load(group, name)
        try:
            config: dict[str, Any] = detached(content, (group,), partial(_assignment, group))
            if group == "learner":
                _refuse_misspelt_properties(config, _LEARNER_KEYS)
                config = _with_own_keys_first(config, self.catalog.read(self.catalog.path(group, name)).content)
            if group in TRAITS and (match := _BUILT_IN.fullmatch(str(config.get("_target_")))):
                config = _based_on(group, match[1], config)
        except InputError as error:
            raise InputError(f"{self.catalog.path(group, name)}: {error}") from error
        return config

    def all(self, group: str) -> Iterator[Option]:
        """The options that load. Another one's mistake must not hide the message about this one."""
        for name in self.catalog.names(group):
            try:
                yield self.get(group, name)
            except InputError:
                continue

    def function(self, reference: str | Callable[..., Any]) -> Callable[..., Any]:
        if callable(reference):
            return reference
        if reference not in self._functions:
            self._functions[reference] = self._load(reference)
        return self._functions[reference]

    def _load(self, reference: str) -> Callable[..., Any]:
        is_file = ".py:" in reference
        source, _, name = reference.rpartition(":" if ":" in reference else ".")
        may_import = not reference.startswith("rlrun.") or reference.startswith("rlrun.tasks.gym.")
        if may_import and not self._has_users_modules:
            forget_edited_modules()  # no sooner, since a notebook cannot reload a module that is forgotten
            self._has_users_modules = True
        if not reference.startswith("rlrun."):
            folders = [*self.catalog.user_folders, Path(source).parent if is_file else Path.cwd()]
            sys.path.extend(str(folder) for folder in folders if str(folder) not in sys.path)
        if is_file and not Path(source).is_file():
            raise InputError(f"There is no file {source}. Its path counts from the YAML file that names it.")
        try:
            with watching(), nullcontext() if source in sys.modules else repeatable_import():
                names = runpy.run_path(source) if is_file else vars(importlib.import_module(source))
        except Exception as error:
            raise blame(error, source) from error
        if not inspect.isfunction(names.get(name)):
            functions = [key for key, value in names.items() if inspect.isfunction(value)]
            raise InputError(f"{source} has no function {name}. {nearest(name, functions)}")
        return names[name]

    def _task(self, group: str, name: str, config: dict[str, Any], path: Path) -> Option:
        reference = _reference(config, "_target_", path)
        keys = _with_defaults(
            keys_of(self.function(reference), "task.") | keys_of(TaskOptions, "task."), group, config, path
        )
        protocol = _mapping(config, "protocol", path)
        return Option(
            group, name, str(config.get("label", name)), reference, keys, _modes(config, path), protocol=protocol
        )

    def _network(self, group: str, name: str, config: dict[str, Any], path: Path) -> Option:
        """One with no `hidden` is no network."""
        keys = _with_defaults(keys_of(Network, "network.") if "hidden" in config else {}, group, config, path)
        label, protocol = str(config.get("label", name)), _mapping(config, "protocol", path)
        return Option(group, name, label, None, keys, tuple(Mode), protocol=protocol)

    def _exploration_or_target(self, group: str, name: str, config: dict[str, Any], path: Path) -> Option:
        reference = _reference(config, "_target_", path)
        if "continuous" in config:
            config = config | {"continuous": _reference(config, "continuous", path)}
        try:
            traits = Traits.read(group, config)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        definition = (traits.exploration if group == "exploration" else traits.target)(reference, self.function)
        keys = _with_defaults(
            {f"{group}.{key}": Key(*one) for key, one in definition.keys.items()}, group, config, path
        )
        modes = _modes(config, path) if "modes" in config else definition.modes
        if misfits := [mode for mode in modes if mode not in definition.modes]:
            raise InputError(
                f"{path}: modes has {misfits[0]}, but its function fits only {', '.join(definition.modes)}."
            )
        return Option(group, name, str(config.get("label", name)), reference, keys, modes, traits=traits)

    def _learner(self, group: str, name: str, config: dict[str, Any], path: Path) -> Option:
        option = self._learner_form(group, name, config, path)
        sections = {mode: config[mode] for mode in option.modes if mode in config}
        by_mode = {mode: self._learner_form(group, name, config | keys, path) for mode, keys in sections.items()}
        return replace(option, by_mode=by_mode)

    def _learner_form(self, group: str, name: str, config: dict[str, Any], path: Path) -> Option:
        reference = _reference(config, "update", path)
        parameters = {key: value for key, value in config.items() if key not in _LEARNER_KEYS}
        ranges, keys = _mapping(config, "ranges", path), {}
        step_sizes = {"w": ["alpha"]} if "alpha" in parameters else {}
        if "step_sizes" in config:
            step_sizes = _mapping(config, "step_sizes", path)
        factors = {part: tuple(checked("step_sizes", names, list[str])) for part, names in step_sizes.items()}
        for key in [*ranges, *(name for names in factors.values() for name in names)]:
            if key not in parameters:
                raise InputError(f"{path}: {key} is not one of its parameters. {nearest(key, parameters)}")
        for key, default in parameters.items():
            if key in RESERVED or key in self.catalog.defaults or not key.isidentifier():
                raise InputError(f"{path}: a parameter cannot be called {key}. Choose another name.")
            ends = checked(f"{path}: ranges.{key}", (_USUAL_RANGES | ranges).get(key, [0, None]), list[float | None])
            if len(ends) != 2:
                raise InputError(f"{path}: ranges.{key} must be [lowest, highest], with null for no bound.")
            low, high = (
                no_bound if end is None else end for end, no_bound in zip(ends, (-math.inf, math.inf), strict=True)
            )
            keys[key] = Key(Annotated[float, Range(low, high)], default)
        label, refuses = str(config.get("label", name)), tuple(checked("refuses", config.get("refuses", []), list[str]))
        if "color" in config and not re.fullmatch("#[0-9a-fA-F]{6}", str(config["color"])):
            raise InputError(f'{path}: color must be a quoted hexadecimal colour, as in color: "#0072B2".')
        extras = {"step_sizes": factors, "refuses": refuses, "color": config.get("color", "")}
        off_policy = checked(f"{path}: off_policy", config.get("off_policy", False), bool)
        return Option(
            group, name, label, reference, keys, _modes(config, path), off_policy=off_policy, path=path, **extras
        )


def _with_defaults(keys: dict[str, Key], group: str, config: Mapping[str, Any], path: Path) -> dict[str, Key]:
    defaults = {f"{group}.{key}": value for key, value in config.items() if key not in _PROPERTIES[group]}
    for key in (name.partition(".")[2] for name in defaults if name not in keys):
        choices = [*_PROPERTIES[group], *(known.partition(".")[2] for known in keys)]
        raise InputError(f"{path}: there is no key {key}. {nearest(key, choices)}")
    return {name: Key(key.annotation, defaults.get(name, key.default)) for name, key in keys.items()}


def _based_on(group: str, name: str, config: Mapping[str, Any]) -> dict[str, Any]:
    files = {path.stem: path for path in (CONFIG_FOLDER / group).glob("*.yaml")}
    if name not in files:
        raise InputError(f"there is no built-in {group} {name}. {nearest(name, files)}")
    base = yaml.safe_load(files[name].read_bytes())
    taken = {key: value for key, value in base.items() if key not in ("label", "prefers")}
    return taken | dict(config) | {"_target_": base["_target_"]}


def is_section(key: object) -> bool:
    """Whether a key of a task's protocol opens a section, such as `prediction` or `learner=td`."""
    return key in list(Mode) or "=" in str(key)


def _assignment(group: str, place: Place) -> Assignment | None:
    """The key that a place in an option's file sets, if any."""
    match place:
        case (package, *_) if package != group:
            return None
        case (_, "protocol", *rest):
            depth = 2 + len(list(takewhile(is_section, rest)))
            section = place[:depth] if depth > 2 else ()
            return Assignment(dotted(place[depth:]), section) if place[depth:] else None
        case ("learner", mode, key) if mode in list(Mode) and key not in _MODE_KEYS:
            return Assignment(dotted((group, key)), section=place[:2])
        case (_, key, *_) if key == "label" or key not in _PROPERTIES[group]:
            return Assignment(dotted(place))
    return None


def _refuse_misspelt_properties(config: Mapping[str, Any], properties: tuple[str, ...]) -> None:
    """Any other key of a learner's file is a parameter, and so holds numbers, an interval or an interpolation."""
    for key, value in config.items():
        if key in list(Mode) and key in properties:
            if not isinstance(value, dict):
                raise InputError(f"{key} must hold keys and their values.")
            _refuse_misspelt_properties(value, _MODE_KEYS)
        elif key not in properties and not re.match(r"[\['\"]*([-+.\d$?]|\w+\(.*\d|None)", str(value)):
            raise InputError(f"there is no key {key}, and a parameter must be a number. {nearest(key, properties)}")


def _with_own_keys_first(config: dict[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """A learner's `own` file beats the sections that it inherits. With a function of its own, it inherits none."""
    config = dict(config)
    for mode in (mode for mode in Mode if mode in config):
        if mode in own and mode not in config.get("modes", ()):
            raise InputError(f"it has a section for {mode}, which is not one of its modes.")
        if mode not in own and "update" in own and "update" in config[mode]:
            del config[mode]
            if "modes" not in own:
                config |= {"modes": [other for other in config["modes"] if other != mode], "prefers": None}
        else:
            kept = own.get(mode, {})
            config[mode] = {key: value for key, value in config[mode].items() if key in kept or key not in own}
    return config


def _reference(config: Mapping[str, Any], key: str, path: Path) -> Any:
    if callable(reference := config.get(key)):
        return reference
    if not isinstance(reference, str) or "." not in reference.strip("."):
        raise InputError(f"{path} must name its function, as in `{key}: my_file.py:my_function`.")
    file, mark, name = reference.partition(".py:")
    return f"{(path.parent / f'{file}.py').resolve()}:{name}" if mark else reference


def _mapping(config: Mapping[str, Any], key: str, path: Path) -> dict[str, Any]:
    if not isinstance(value := config.get(key) or {}, dict):
        raise InputError(f"{path}: {key} must hold keys and their values.")
    return value


def _modes(config: Mapping[str, Any], path: Path) -> tuple[str, ...]:
    modes = checked(f"{path}: modes", config.get("modes", [Mode.PREDICTION.value]), list[str])
    for mode in modes:
        if mode not in list(Mode):
            raise InputError(f"{path}: there is no mode {mode}. {nearest(mode, Mode)}")
    return tuple(modes)


def _prefers(config: Mapping[str, Any], modes: tuple[str, ...], path: Path) -> str | None:
    if (mode := config.get("prefers")) not in (None, *modes):
        raise InputError(f"{path}: prefers must be one of its modes: {', '.join(modes)}.")
    return mode
