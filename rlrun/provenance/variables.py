"""The environment variables that a command sets by `hydra.job.env_set` and `hydra.job.env_copy`.

Hydra sets them only within a launcher's jobs. rlrun also builds tasks to plan a command, so it sets them throughout.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from hydra.core.utils import setup_globals
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf.errors import OmegaConfBaseException

from rlrun.errors import InputError

if TYPE_CHECKING:
    from rlrun.config.files import Catalog

_in_force: dict[str, str] = {}  # for the whole process, as its environment is


def sets_variables(override: str) -> bool:
    return override.lstrip("+~").startswith("hydra.job.env_")


def read_variables(overrides: Sequence[str], catalog: "Catalog") -> dict[str, str]:
    if not overrides:
        return {}
    setup_globals()
    try:
        variables = catalog.loader.load_configuration(None, list(overrides), RunMode.RUN).hydra.job.env_set
        return {str(name): str(value) for name, value in variables.items()}
    except (HydraException, OmegaConfBaseException, KeyError) as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise InputError(
            f"{' '.join(overrides)} cannot be read: {cause}. "
            "A variable has one value for the whole command, as in +hydra.job.env_set.NAME=value."
        ) from error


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
