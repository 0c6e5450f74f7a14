"""The environment variables that a command sets by `hydra.job.env_set` and `hydra.job.env_copy`.

Hydra sets them only within a launcher's jobs. rlrun also builds tasks to plan a command, so it sets them throughout.
"""

import os
from collections.abc import Iterator, Mapping, MutableMapping
from contextlib import contextmanager

_in_force: dict[str, str] = {}  # for the whole process, as its environment is


def variables_in_force() -> dict[str, str]:
    """Return the variables that the current command has set."""
    return dict(_in_force)


@contextmanager
def variables_set(variables: Mapping[str, str]) -> Iterator[None]:
    """Set some environment variables, and afterwards put back what was there."""
    with updated(_in_force, variables), updated(os.environ, variables):
        yield


@contextmanager
def updated(mapping: MutableMapping[str, str], values: Mapping[str, str]) -> Iterator[None]:
    """Put some values into a mapping, and afterwards put back what was there."""
    earlier = {name: mapping[name] for name in values if name in mapping}
    mapping.update(values)
    try:
        yield
    finally:
        for name in values:
            if name in earlier:
                mapping[name] = earlier[name]
            else:
                mapping.pop(name, None)
