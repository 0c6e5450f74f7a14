"""Keys come in layers, from files and from the command. Of the layers that apply, the later one wins."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from rlrun.errors import InputError
from rlrun.values import KWARGS, KWARGS_PREFIX, Value, Values

# A length is counted in steps or in episodes, so to set one of these is to unset the other.
_PAIRS = [("steps", "episodes"), ("decay_steps", "decay_episodes"), ("noise_decay_steps", "noise_decay_episodes")]
_TWINS = dict(_PAIRS) | {second: first for first, second in _PAIRS}


class Source(IntEnum):
    """Where a layer comes from."""

    DEFAULT = 1  # conf/config.yaml, or an option's file such as learner/td.yaml
    PROTOCOL = 2  # a task's or a network's defaults for other keys
    CONFIG = 3  # the user's primary config
    STUDY = 4
    EXPERIMENT = 5  # an ordinary Hydra experiment
    COMMAND = 6


class Layer(NamedTuple):
    """Some keys with their values. It is flat: `agent: {replay: 8}` is the key `agent.replay`."""

    values: Values
    source: Source
    file: Path | None = None  # where the keys are written
    when: tuple[tuple[str, Value], ...] = ()  # it applies only if all these hold, as in ("learner", "td")

    def applies(self, facts: Values) -> bool:
        """Whether its conditions hold. `facts` has the way of learning, the choices and the task's keys."""
        return all(name in facts and facts[name] == value for name, value in self.when)

    def without(self, keys: Collection[str]) -> "Layer":
        """The same layer, less some keys."""
        return self._replace(values={key: value for key, value in self.values.items() if key not in keys})


class Merged(NamedTuple):
    """Each key's value, and the layer that gave it."""

    values: Values
    origins: dict[str, Layer]


def merge(layers: Iterable[Layer], facts: Values | None = None) -> Merged:
    """Apply the layers in their order, from the weakest to the strongest."""
    merged = Merged({}, {})
    for layer in layers:
        if not layer.applies(facts or {}):
            continue
        displaced = {twin: None for twin in twins_of(layer.values) if twin in merged.values}
        for key, value in (displaced | layer.values).items():
            merged.values[key] = value
            merged.origins[key] = layer
    return merged


def twins_of(values: Values) -> list[str]:
    """The keys that these values unset, such as `steps` where they have `episodes`."""
    twins = []
    for key, value in values.items():
        group, dot, name = key.rpartition(".")
        if name in _TWINS and value is not None:
            twins.append(group + dot + _TWINS[name])
    return twins


def flat(keys: Mapping[str, Value]) -> Values:
    """One spelling for each key: `agent: {replay: 8}` becomes `agent.replay`, and `learner.alpha` becomes `alpha`."""
    return dict(_leaves(keys))


def flat_file(keys: Mapping[str, Value], place: Path | str) -> Values:
    """As `flat`, for a file. There, two spellings of one key are a mistake."""
    found = {}
    for key, value in _leaves(keys):
        if key in found:
            raise InputError(f"{place}: {key} is given twice. Keep one.")
        found[key] = value
    if found.get("steps") is not None and found.get("episodes") is not None:
        raise InputError(f"{place}: give steps or episodes, not both.")
    return found


def _leaves(keys: Mapping[str, Value]) -> Iterator[tuple[str, Value]]:
    for spelling, value in keys.items():
        key = str(spelling)
        may_nest = "." not in key or key.startswith("hydra.")  # below a group's key, a mapping is a value
        if key == KWARGS and value is not None:
            yield from spread_kwargs(value).items()
        elif may_nest and isinstance(value, Mapping):
            yield from _leaves({f"{key}.{name}": item for name, item in value.items()})
        else:
            yield key.removeprefix("learner."), value


def spread_kwargs(kwargs: Value) -> Values:
    """The value of `task.kwargs={NAME: value}`, as the keys `task.kwargs.NAME`."""
    if not isinstance(kwargs, Mapping):
        raise InputError(f"{KWARGS} must hold names and their values. Sweep each as {KWARGS_PREFIX}NAME=VALUE.")
    return {f"{KWARGS_PREFIX}{name}": value for name, value in kwargs.items()}


def group_of(key: str) -> str:
    """`task` for task.gamma, and `learner` for alpha."""
    if "." not in key:
        return "learner"
    return key.partition(".")[0]
