"""Keys come in layers, from files and from the command. Each layer is flat, and the later one wins."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rlrun.config.kwargs import flattened
from rlrun.errors import InputError

_TWINS = {"steps": "episodes", "decay_steps": "decay_episodes", "noise_decay_steps": "noise_decay_episodes"}
_TWINS |= {second: first for first, second in _TWINS.items()}


def _leaves(keys: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Below a group's key, a mapping is a value. Hydra's keys nest deeper."""
    for key, value in keys.items():
        if isinstance(value, Mapping) and ("." not in str(key) or key.startswith("hydra.")):
            yield from _leaves({f"{key}.{name}": item for name, item in value.items()})
        else:
            yield from flattened({str(key): value}).items()


def bare(keys: Mapping[str, Any]) -> dict[str, Any]:
    """One spelling for each key: `agent: {replay: 8}` is `agent.replay`, and `learner.alpha` is `alpha`."""
    return {key.removeprefix("learner."): value for key, value in _leaves(keys)}


def bare_once(keys: Mapping[str, Any], source: Path | str) -> dict[str, Any]:
    """As `bare`, for a file, where two spellings of one key are a mistake."""
    found: dict[str, Any] = {}
    for spelling, value in _leaves(keys):
        if (key := spelling.removeprefix("learner.")) in found:
            raise InputError(f"{source}: {key} is given twice. Keep one.")
        found[key] = value
    if found.get("steps") is not None and found.get("episodes") is not None:
        raise InputError(f"{source}: give steps or episodes, not both.")
    return found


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


def group_of(key: str) -> str:
    """`task` for task.gamma, and `learner` for alpha."""
    return key.partition(".")[0] if "." in key else "learner"
