"""The environment variables that a command sets by `hydra.job.env_set` and `hydra.job.env_copy`.

Hydra sets them only within a launcher's jobs. rlrun also builds tasks to plan a command, so it sets them throughout.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

_in_force: dict[str, str] = {}  # for the whole process, as its environment is


def variables_in_force() -> dict[str, str]:
    return dict(_in_force)


@contextmanager
def variables_set(variables: Mapping[str, str]) -> Iterator[None]:
    outer = variables_in_force()
    earlier_values = {name: os.environ.get(name) for name in variables}
    _in_force.update(variables)
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in earlier_values.items():
            if name in outer:
                _in_force[name] = outer[name]
            else:
                _in_force.pop(name, None)
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
