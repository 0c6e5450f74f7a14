"""A task's `protocol`: its defaults for other keys. A network has one too.

A section of it applies to one way of learning, to one option, or to one value of a task's key. Each becomes a layer.
"""

from collections.abc import Iterator
from typing import NamedTuple

import yaml

from rlrun.config.layers import Layer, Source, flat_file
from rlrun.config.option import Option
from rlrun.errors import InputError, nearest
from rlrun.modes import Mode
from rlrun.values import Value, Values, checked

_RANKS = ["mode", "learner", "exploration", "target"]  # of sections at one depth, weakest first. Task keys come last.


class Section(NamedTuple):
    """One section of a protocol, without those that are nested in it."""

    names: tuple[str, ...]  # from the outermost, such as ("prediction", "learner=td"). The top level has none.
    values: Values

    def place(self, owner: Option) -> str:
        """Where it stands, for a message."""
        return ", ".join([str(owner.path), "protocol", *self.names])


def is_section(key: object) -> bool:
    """Whether a key of a protocol opens a section, such as `prediction` or `learner=td`."""
    return key in list(Mode) or "=" in str(key)


def sections_of(owner: Option) -> list[Section]:
    """All the sections of a task's or a network's protocol, in the file's order."""
    return list(_sections(owner.protocol, (), owner))


def protocol_layers(task: Option, network: Option | None = None) -> list[Layer]:
    """From weakest to strongest: the task's sections, and then all that concerns the network.

    Within each of the two, a deeper section is stronger, and then the kind of its conditions decides. Of two sections
    for a task's keys, the later one is stronger.
    """
    general = []
    for_networks = _layers(network) if network else []
    for layer in _layers(task):
        if any(name == "network" for name, _ in layer.when):
            for_networks.append(layer)
        else:
            general.append(layer)

    conditions: list[tuple[str, Value]] = []  # in the order in which they are written
    for layer in (*general, *for_networks):
        conditions += layer.when

    def rank(condition: tuple[str, Value]) -> int:
        name, _ = condition
        if name in _RANKS:
            return _RANKS.index(name)
        return len(_RANKS) + conditions.index(condition)

    def strength(layer: Layer) -> tuple[int, list[int]]:
        ranks = [rank((name, value)) for name, value in layer.when if name != "network"]
        return len(ranks), ranks

    return sorted(general, key=strength) + sorted(for_networks, key=strength)


def _sections(content: Values, names: tuple[str, ...], owner: Option) -> Iterator[Section]:
    place = Section(names, {}).place(owner)
    own_values = {key: value for key, value in content.items() if not is_section(key)}
    yield Section(names, flat_file(own_values, place))
    for name, inner in content.items():
        if not is_section(name):
            continue
        if not isinstance(inner or {}, dict):
            raise InputError(f"{place}: {name} must hold keys and their values.")
        yield from _sections(inner or {}, (*names, name), owner)


def _layers(owner: Option) -> list[Layer]:
    layers = []
    for section in sections_of(owner):
        try:
            when = tuple(_condition(name, owner) for name in section.names)
        except InputError as error:
            raise InputError(f"{section.place(owner)}: {error}") from error
        layers.append(Layer(section.values, Source.PROTOCOL, owner.path, when))
    return layers


def _condition(name: str, owner: Option) -> tuple[str, Value]:
    """What a section's name asks of a job, such as ("learner", "td")."""
    if "=" not in name:
        return "mode", Mode(name)
    key, _, text = name.partition("=")
    if not key.startswith("task."):
        return key, text
    if key not in owner.keys:
        raise InputError(f"there is no key {key}. {nearest(key, owner.keys)}")
    return key, checked(key, yaml.safe_load(text), owner.keys[key].annotation)
