"""A task's `protocol`: its defaults for other keys, some of them in sections for one way of learning or one option."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

from rlrun.config.interpolation import references
from rlrun.config.layers import bare_once, group_of
from rlrun.config.options import GROUPS, Option, Options, is_section
from rlrun.errors import Conflict, InputError, nearest
from rlrun.modes import Mode
from rlrun.tasks.task import TaskOptions
from rlrun.values import KWARGS, KWARGS_PREFIX, checked, keys_of


@dataclass(frozen=True)
class Protocol:
    task: Option
    keys: dict[str, Any]
    sections: dict[tuple[str, ...], dict[str, Any]]  # by their nested names, such as ("prediction", "learner=td")

    @classmethod
    def of(cls, task: Option) -> "Protocol":
        sections = dict(_sections(task.protocol, (), task))
        return cls(task, sections.pop(()), sections)

    def section(self, name: object) -> dict[str, Any]:
        return self.sections.get((str(name),), {})

    def layers(self, names: Sequence[object], task_values: Mapping[str, Any], network: Option) -> list[dict[str, Any]]:
        """The sections that apply, weakest first: by depth, then in the order of `names`, then those of task keys.

        After those come, in the same order, the network's own protocol and the task's sections for that network.
        """
        holding = [*map(str, names)]
        for name in (name for nested in self.sections for name in nested if name.startswith("task.")):
            key, value = self.task_condition(name)
            holding += [name] if key in task_values and task_values[key] == value else []
        own, name = Protocol.of(network), str(network)
        for_network = [((), own.keys), *own.sections.items()]
        for_network += [(_without(nested, name), keys) for nested, keys in self.sections.items() if name in nested]
        layers = []
        for sections in self.sections.items(), for_network:
            fitting = [(nested, keys) for nested, keys in sections if set(nested) <= set(holding)]
            fitting.sort(key=lambda section: (len(section[0]), [*map(holding.index, section[0])]))
            layers += [keys for _, keys in fitting]
        return layers

    def task_condition(self, name: str) -> tuple[str, Any]:
        """The key and the value of a section such as `task.features=tabular`."""
        key, _, value = name.partition("=")
        if key not in self.task.keys:
            raise InputError(f"there is no key {key}. {nearest(key, self.task.keys)}")
        return key, checked(key, yaml.safe_load(value), self.task.keys[key].annotation)


@dataclass(eq=False)
class ProtocolDefaults:
    """What the protocols add to one combination of choices. A default that conflicts with the request gives way."""

    requested: Collection[str]
    supplied: dict[str, Any] = field(default_factory=dict)
    withdrawn: dict[str, Any] = field(default_factory=dict)

    def kept(self, keys: Mapping[str, Any]) -> dict[str, Any]:
        """Those of a protocol's keys that have not given way."""
        kept = {key: value for key, value in keys.items() if key not in self.withdrawn}
        self.supplied |= kept
        return kept

    def give_way(self, conflict: Conflict) -> dict[str, Any]:
        """Withdraw the first side of a conflict that only defaults stand for, if there is one, and return its keys."""
        for side in conflict.sides:
            if any(self._is_requested(key) for key in side):
                continue
            leaving = {key: self.supplied[key] for key in side if key in self.supplied}
            if not leaving:
                continue
            for key in leaving:
                del self.supplied[key]
            self.withdrawn |= leaving
            return leaving
        return {}

    def _is_requested(self, key: str) -> bool:
        """To give `exploration.heads` is to ask for the exploration that has it."""
        return any(given == key or given.startswith(f"{key}.") for given in self.requested)


def _without(nested: tuple[str, ...], start: str) -> tuple[str, ...]:
    return tuple(name for name in nested if not name.startswith(start))


def _sections(
    content: Mapping[str, Any] | None, nested: tuple[str, ...], task: Option
) -> Iterator[tuple[tuple[str, ...], dict[str, Any]]]:
    place, content = ", ".join([str(task.path), "protocol", *nested]), content or {}
    yield nested, bare_once({key: value for key, value in content.items() if not is_section(key)}, place)
    for name in filter(is_section, content):
        if not isinstance(content[name] or {}, dict):
            raise InputError(f"{place}: {name} must hold keys and their values.")
        yield from _sections(content[name], (*nested, name), task)


@dataclass(frozen=True)
class ProtocolCheck:
    """Refuses a key or a section that could have no effect in any command."""

    protocol: Protocol
    options: Options
    keys_by_mode: Mapping[Mode, Collection[str]]  # those that belong to no option
    task_modes: Sequence[Mode]

    def run(self) -> None:
        for nested, keys in [((), self.protocol.keys), *self.protocol.sections.items()]:
            try:
                self._check_section(nested, keys)
            except InputError as error:
                place = ", ".join(["protocol", *nested])
                raise InputError(f"{self.protocol.task.path}, {place}: {error}") from error

    def _check_section(self, nested: tuple[str, ...], keys: Mapping[str, Any]) -> None:
        option, modes = None, self._possible_modes()
        for name in nested:
            if name.startswith("task."):
                self.protocol.task_condition(name)
            elif "=" in name:
                option = self._option(name)
                modes = [mode for mode in modes if mode in option.modes]
            else:
                modes = [mode for mode in modes if mode == name]
        if not modes:
            raise InputError(f"this section can never apply, since the task is for {' or '.join(self.task_modes)}.")
        variables = references([self.protocol.keys, *self.protocol.sections.values(), *self._task_defaults()])
        for key, value in keys.items():
            rest = nested if key == "network" else _without(nested, "network=")
            if key in GROUPS[1:] and len(rest) == 1 and rest[0] in modes:
                self.options.catalog.path(key, value)
            elif key not in variables and key not in self._usable_keys(key, option, modes):
                raise InputError(self._complaint(key, option, modes))

    def _task_defaults(self) -> list[Any]:
        return [key.default for key in self.protocol.task.keys.values()]

    def _possible_modes(self) -> Sequence[Mode]:
        """A task that is told a path, an id or a flag may be of any kind. Numbers change only its size or its odds."""
        keys = self.protocol.task.keys
        defaults = [keys[name].default for name in keys.keys() - keys_of(TaskOptions, "task.").keys()]
        if all(type(default) in (int, float) for default in defaults):
            return self.task_modes
        return list(Mode)

    def _option(self, section: str) -> Option:
        group, _, name = section.partition("=")
        if group not in GROUPS[1:]:
            raise InputError(f"a section cannot be for {group}. {nearest(group, GROUPS[1:])}")
        return self.options.get(group, name)

    def _usable_keys(self, wanted: str, option: Option | None, modes: Sequence[Mode]) -> Iterator[str]:
        """Options are loaded only as far as the search goes."""
        yield from (key for mode in modes for key in self.keys_by_mode[mode])
        yield from self.protocol.task.keys
        if wanted.startswith(KWARGS_PREFIX) and KWARGS in self.protocol.task.keys:
            yield wanted
        group = group_of(wanted)
        if option and option.group == group:
            yield from option.keys_in_any_mode
        elif group in GROUPS[1:]:
            for other in self.options.all(group):
                if set(other.modes) & set(modes):
                    yield from other.keys_in_any_mode

    def _complaint(self, key: str, option: Option | None, modes: Sequence[Mode]) -> str:
        if key in GROUPS[1:]:
            return f"{key} is chosen in the section of a way of learning, as in `{modes[0]}: {{{key}: ...}}`."
        if key in self.options.catalog.defaults:
            return f"{key} belongs to the whole command. Give it there, or in an experiment's file."
        usable = list(self._usable_keys(key, option, modes))
        section = group_of(key)
        if "." in key and not any(known.startswith(f"{section}.") for known in usable) and section != "agent":
            options = [f"{group}={name}" for group in GROUPS[1:] for name in self.options.catalog.names(group)]
            return f"there is no section {section} here. {nearest(section, [*Mode, *GROUPS, 'agent', *options])}"
        prefixed = [known for known in usable if known.endswith(f".{key}")]
        return f"there is no key {key} here. {nearest((prefixed or [key])[0], usable)}"
