"""Hydra's own keys. rlrun reads some of them itself, and hands the others to a launcher."""

import json
from collections.abc import Sequence

from hydra.core.utils import setup_globals
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf.errors import OmegaConfBaseException

from rlrun.config.files import Catalog, quoted
from rlrun.config.layers import flat
from rlrun.config.overrides import FOLDER_KEYS, HYDRA_FOLDER_KEYS, key_of, read_value
from rlrun.errors import InputError
from rlrun.values import Annotation, Value, Values, checked

_SWEEPER_PARAMETERS = "hydra.sweeper.params."
_DIRNAME = "hydra.job.config.override_dirname."
_ONE_FOLDER = "all the work goes to one folder, and rlrun stays in the current one"
_NO_LOG = "rlrun prints its messages, and keeps no log"
# The keys that have no effect, each with the values that ask for what rlrun does anyway, and the reason.
_INERT: dict[str, tuple[list[Value], str]] = {
    "hydra.sweep.subdir": ([None], _ONE_FOLDER),
    "hydra.output_subdir": ([None], _ONE_FOLDER),
    "hydra.job.chdir": ([False], _ONE_FOLDER),
    "hydra/job_logging": (["disabled", "none"], _NO_LOG),
    "hydra/hydra_logging": (["disabled", "none"], _NO_LOG),
    "hydra.verbose": ([False], _NO_LOG),
}
READ_BY_RLRUN = (
    *HYDRA_FOLDER_KEYS,
    _SWEEPER_PARAMETERS,
    "hydra.mode",
    "hydra.job.name",
    *_INERT,
    f"{_DIRNAME}exclude_keys",
    f"{_DIRNAME}kv_sep",
    f"{_DIRNAME}item_sep",
)


def is_hydra_key(key: str) -> bool:
    """Whether a key is Hydra's, and so no job's."""
    return key.startswith(("hydra.", "hydra/"))


def is_left_to_hydra(override: str) -> bool:
    """Whether an override, or a key, is one that Hydra itself reads: a launcher's, or an environment variable."""
    key = key_of(override)
    return is_hydra_key(key) and not key.startswith(READ_BY_RLRUN)


def sets_variables(override: str) -> bool:
    """Whether an override is of `hydra.job.env_set` or `hydra.job.env_copy`."""
    return key_of(override).startswith("hydra.job.env_")


def is_multirun(values: Values) -> bool:
    """Whether `hydra.mode` stands for -m."""
    mode = checked("hydra.mode", values.get("hydra.mode"), str | None)
    if mode not in (None, "RUN", "MULTIRUN"):
        raise InputError(f"hydra.mode={mode} is not known. Choose from: RUN, MULTIRUN.")
    return bool(mode == "MULTIRUN")


def with_sweeper_parameters(values: Values, catalog: Catalog) -> Values:
    """`hydra.sweeper.params` holds sweeps, written as on the command line. They become ordinary keys."""
    others = {}
    swept = {}
    for key, value in values.items():
        name = key.removeprefix(_SWEEPER_PARAMETERS).lstrip("+")
        if not key.startswith(_SWEEPER_PARAMETERS):
            others[key] = value
        elif isinstance(value, str):
            swept[name] = read_value(name, value, catalog)
        else:
            swept[name] = value
    return others | flat(swept)


def hydras_folder(values: Values, multirun: bool) -> Value:
    """The results folder that Hydra's keys name, or None. If there are two, -m chooses."""
    for key in reversed(HYDRA_FOLDER_KEYS) if multirun else HYDRA_FOLDER_KEYS:
        folder = values.get(key)
        if folder in (None, "${out}"):
            continue
        if values.get("out") not in (None, folder):
            raise InputError(f"out={values['out']} and Hydra's dir={folder} both name the results folder. Give one.")
        return folder
    return None


def inert_notices(values: Values) -> list[str]:
    """A notice for each key that asks for something that rlrun does not do."""
    notices = []
    for key, (usual_values, reason) in _INERT.items():
        if key in values and values[key] not in usual_values:
            notices.append(f"{key} has no effect: {reason}.")
    return notices


def override_dirname(overrides: Sequence[str], values: Values) -> str:
    """The command's own overrides as a folder's name, put together as Hydra does."""

    def option(name: str, default: Value, annotation: Annotation) -> Value:
        return checked(_DIRNAME + name, values.get(_DIRNAME + name, default), annotation)

    excluded = [*FOLDER_KEYS, *option("exclude_keys", [], list[str])]
    kept = [one for one in sorted(overrides) if key_of(one) not in excluded and not is_hydra_key(key_of(one))]
    name: str = option("item_sep", ",", str).join(kept)
    return name.replace("=", option("kv_sep", "=", str)).replace("${", "{")


def overrides_for_hydra(values: Values, commands_overrides: Sequence[str]) -> list[str]:
    """The files' keys that are left to Hydra, as overrides, and then the command's own."""
    replaced = [key_of(override) for override in commands_overrides]
    overrides = []
    for key, value in values.items():
        if not is_left_to_hydra(key) or key in replaced:
            continue
        if not isinstance(value, str):
            text = json.dumps(value, ensure_ascii=False)
        elif "/" in key:  # the name of an option, as for hydra/launcher
            text = value
        else:
            text = quoted(value)
        is_entry_of_a_mapping = key.count(".") > 2  # such as hydra.job.env_set.NAME
        overrides.append(f"++{key}={text}" if is_entry_of_a_mapping else f"{key}={text}")
    return [*overrides, *commands_overrides]


def read_variables(overrides: Sequence[str], catalog: Catalog) -> dict[str, str]:
    """The environment variables that some overrides of `hydra.job.env_set` and `env_copy` come to."""
    if not overrides:
        return {}
    setup_globals()
    try:
        config = catalog.loader.load_configuration(None, list(overrides), RunMode.RUN)
        return {str(name): str(value) for name, value in config.hydra.job.env_set.items()}
    except (HydraException, OmegaConfBaseException, KeyError) as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise InputError(
            f"{' '.join(overrides)} cannot be read: {cause}. "
            "A variable has one value for the whole command, as in +hydra.job.env_set.NAME=value."
        ) from error
