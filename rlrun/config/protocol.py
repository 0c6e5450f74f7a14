"""A task's `protocol`: its defaults for other keys. A network has one too, and so may a learner.

A section of it applies to one way of learning, to one option, or to one value of a task's key. Each becomes a layer.
"""

from collections.abc import Collection, Iterator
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
    """All the sections of an option's protocol, in the file's order."""
    return list(_sections(owner.protocol, (), owner))


def protocol_layers(
    task: Option, network: Option | None = None, learner: Option | None = None, unfit: Collection[str] = ()
) -> list[Layer]:
    """From weakest to strongest: the task's sections, and then all that concerns the network.

    Within each of the two, a deeper section is stronger, and then the kind of its conditions decides. Of two sections
    for a task's keys, the later one is stronger. The learner's sections beat all but those that name a learner.
    They are written for all tasks, so they lose the keys that are `unfit` for this one.
    """
    general, for_networks = _split_by_network(_layers(task))
    if network:
        for_networks = _layers(network) + for_networks
    of_learner = [layer.without(unfit) for layer in _layers(learner)] if learner else []
    learners_general, learners_for_networks = _split_by_network(of_learner)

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

    def in_order(layers: list[Layer], learners_layers: list[Layer]) -> list[Layer]:
        layers = sorted(layers, key=strength)
        if not learners_layers:
            return layers
        refinements = [layer for layer in layers if _is_for_one("learner", layer)]
        return layers + sorted(learners_layers, key=strength) + refinements

    return in_order(general, learners_general) + in_order(for_networks, learners_for_networks)


def _split_by_network(layers: list[Layer]) -> tuple[list[Layer], list[Layer]]:
    """The layers that apply with any network or none, and those for one network."""
    general = [layer for layer in layers if not _is_for_one("network", layer)]
    for_networks = [layer for layer in layers if _is_for_one("network", layer)]
    return general, for_networks


def _is_for_one(group: str, layer: Layer) -> bool:
    return any(name == group for name, _ in layer.when)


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
