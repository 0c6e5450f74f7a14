"""What a command asks for. From weakest to strongest: the primary config, the experiment, and the command's keys."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hydra.core.default_element import ResultDefault
from hydra.core.hydra_config import HydraConfig
from omegaconf import OmegaConf

from rlrun.config.files import Catalog, ConfigFile, quoted
from rlrun.config.interpolation import Assignment, constant, detached, dotted
from rlrun.config.layers import bare, bare_once, group_of, layered
from rlrun.config.overrides import DIRNAME_PREFIX, FOLDER_KEYS, is_hydras, is_sweep, read_overrides, read_value
from rlrun.config.study import Study, is_study
from rlrun.errors import InputError
from rlrun.files import CONFIG_FOLDER
from rlrun.provenance.variables import sets_variables
from rlrun.values import checked

DEFAULT_CONFIG = "config"
_SWEEPER_PARAMETERS = "hydra.sweeper.params."
_ONE_FOLDER = "all the work goes to one folder, and rlrun stays in the current one"
_NO_LOG = "rlrun prints its messages, and keeps no log"
# Hydra's keys that have no effect, each with the values that ask for what rlrun does anyway, and the reason.
_INERT: dict[str, tuple[list[Any], str]] = {
    "hydra.sweep.subdir": ([None], _ONE_FOLDER),
    "hydra.output_subdir": ([None], _ONE_FOLDER),
    "hydra.job.chdir": ([False], _ONE_FOLDER),
    "hydra/job_logging": (["disabled", "none"], _NO_LOG),
    "hydra/hydra_logging": (["disabled", "none"], _NO_LOG),
    "hydra.verbose": ([False], _NO_LOG),
}
_HYDRAS_OWN_CHOICES = ("config", "default", "basic")


@dataclass
class Layer:
    keys: dict[str, Any] = field(default_factory=dict)
    files: dict[str, Path] = field(default_factory=dict)  # where each key was written

    def add(self, keys: Mapping[str, Any], path: Path) -> None:
        merged = layered(self.keys, keys)
        self.keys = {key: value for key, value in merged.items() if key in keys or key in self.keys}
        self.files |= dict.fromkeys(keys, path)


@dataclass(frozen=True)
class Request:
    keys: dict[str, Any]
    study: Study | None
    files: dict[str, Path]  # of the keys that the command itself did not give
    optional: set[str]  # a file's keys for an option that it did not choose, or that the command replaced
    launcher: list[str]  # Hydra's overrides
    env_set: list[str]  # and those of them that set environment variables
    constants: dict[str, Any]  # what `${...}` can refer to beside keys
    notices: list[str]

    @classmethod
    def read(
        cls,
        catalog: Catalog,
        overrides: Sequence[str] = (),
        keywords: Mapping[str, Any] | None = None,
        config_name: str | None = DEFAULT_CONFIG,
        multirun: bool = True,
    ) -> "Request":
        own_overrides = [override for override in overrides if not is_hydras(override)]
        given = read_overrides(own_overrides, catalog) | {key: _plain(one) for key, one in (keywords or {}).items()}
        command = Layer(_with_sweeper_parameters(bare(given), catalog))
        config = _primary_config(catalog, config_name, command)
        name = _experiment_name(config.keys | command.keys)
        experiment = Layer()
        if name and not is_study(catalog.read(catalog.path("experiment", name))):
            experiment = _compose(catalog, f"experiment/{name}")
        study_name = _experiment_name(experiment.keys) if experiment.files else name
        study = Study.load(catalog, study_name) if study_name else None
        if study and ("experiment" in command.keys or experiment.files):
            config = _beneath(config, study)

        layers = [config, experiment, command]
        mode = checked("hydra.mode", layered(*(layer.keys for layer in layers)).get("hydra.mode"), str | None)
        if mode not in (None, "RUN", "MULTIRUN"):
            raise InputError(f"hydra.mode={mode} is not known. Choose from: RUN, MULTIRUN.")
        multirun = multirun or mode == "MULTIRUN"
        if not multirun:
            _refuse_sweeps(own_overrides, given)
        merged = Layer()
        for layer in layers:
            merged.add(_with_one_folder(layer.keys, multirun), Path())
        keys = merged.keys | ({"experiment": study_name} if name else {})
        hydra_keys = {key: keys.pop(key) for key in list(keys) if key.startswith(("hydra.", "hydra/"))}
        constants = {
            "experiment": name,
            "hydra.job.name": constant("hydra.job.name", hydra_keys.get("hydra.job.name", "rlrun")),
            "hydra.job.config_name": config_name,
            "hydra.job.override_dirname": _override_dirname(own_overrides, hydra_keys),
            "hydra.runtime.cwd": str(Path.cwd()),
        }
        for_hydra = _launcher_overrides(hydra_keys, list(filter(is_hydras, overrides)))
        return cls(
            keys=keys,
            study=study,
            files={key: path for key, path in (config.files | experiment.files).items() if key not in command.keys},
            optional=_optional_keys(layers),
            launcher=[override for override in for_hydra if not sets_variables(override)],
            env_set=[override for override in for_hydra if sets_variables(override)],
            constants=constants,
            notices=_inert_notices(hydra_keys),
        )


def _inert_notices(hydra_keys: Mapping[str, Any]) -> list[str]:
    notices = []
    for key, (usual_values, reason) in _INERT.items():
        if key in hydra_keys and hydra_keys[key] not in usual_values:
            notices.append(f"{key} has no effect: {reason}.")
    return notices


def _plain(value: Any) -> Any:
    """A Hydra program may hand on the nodes of its own config."""
    return OmegaConf.to_container(value, resolve=True) if OmegaConf.is_config(value) else value


def _experiment_name(keys: Mapping[str, Any]) -> str | None:
    if isinstance(keys.get("experiment"), list):
        raise InputError("experiment cannot be swept. Give it one value.")
    name: str | None = checked("experiment", constant("experiment", keys.get("experiment")), str | None)
    return name


def _primary_config(catalog: Catalog, name: str | None, command: Layer) -> Layer:
    if name is None:
        return Layer()
    name = name.removesuffix(".yaml")
    path = catalog.find(name) or catalog.path("", name)
    if path == CONFIG_FOLDER / f"{DEFAULT_CONFIG}.yaml" or (name == DEFAULT_CONFIG and _is_callers_config(path)):
        return Layer()
    config = _compose(catalog, name)
    if any(file.parent.name == "experiment" for file in config.files.values()) and "experiment" in command.keys:
        return _compose(catalog, name, overrides=["~experiment"])
    return config


def _is_callers_config(path: Path) -> bool:
    """A Hydra program that calls rlrun.run may keep its own config.yaml beside its learners."""
    if not HydraConfig.initialized():
        return False
    folders = [Path(source.path).resolve() for source in HydraConfig.get().runtime.config_sources]
    return path.parent in folders


def _compose(catalog: Catalog, config: str, overrides: Sequence[str] = ()) -> Layer:
    """The keys and choices of a file, and of those that it includes. An option's own file lies beneath them all."""
    layer, path = Layer(), catalog.find(config)
    assert path is not None
    files = catalog.defaults_list(config, overrides)
    for default in files:
        group, _, name = str(default.config_path).rpartition("/")
        if _is_choice(default, catalog):
            if group in layer.keys and layer.files[group] == path and not group.startswith(("hydra", "experiment")):
                layer.add({group: [*_listed(layer.keys[group]), name]}, path)  # as in `override /learner: [td, etd]`
            else:
                layer.add({group: name}, path)
    for default in files:
        if _holds_keys(default, catalog) and (found := catalog.find(str(default.config_path))):
            keys = _keys_in(catalog.read(found), default.package or "")
            layer.add(_with_sweeper_parameters(keys, catalog), found)
    return layer


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _is_choice(default: ResultDefault, catalog: Catalog) -> bool:
    group, _, name = str(default.config_path).rpartition("/")
    if group == "experiment":
        return is_study(catalog.read(catalog.path(group, name)))
    if str(default.parent).startswith(f"{group}/"):  # an option inherits from it
        return False
    return group in catalog.groups or (group.startswith("hydra/") and name not in _HYDRAS_OWN_CHOICES)


def _holds_keys(default: ResultDefault, catalog: Catalog) -> bool:
    group = str(default.config_path).partition("/")[0]
    if group == "experiment":
        return not _is_choice(default, catalog)
    is_built_in = catalog.find(str(default.config_path)) == CONFIG_FOLDER / f"{DEFAULT_CONFIG}.yaml"
    return group not in (*catalog.groups, "hydra") and not is_built_in


def _keys_in(file: ConfigFile, package: str) -> dict[str, Any]:
    content = {key: value for key, value in file.content.items() if key != "defaults"}
    steps = tuple(package.split(".")) if package else ()
    try:
        content = detached(content, steps, lambda place: Assignment(dotted(place)))
    except InputError as error:
        raise InputError(f"{file.path}: {error}") from error
    return bare_once({".".join([*steps, key]): value for key, value in content.items()}, file.path)


def _with_sweeper_parameters(keys: Mapping[str, Any], catalog: Catalog) -> dict[str, Any]:
    """`hydra.sweeper.params` holds sweeps, written as on the command line."""
    swept = {}
    for key, value in keys.items():
        if key.startswith(_SWEEPER_PARAMETERS):
            name = key.removeprefix(_SWEEPER_PARAMETERS).lstrip("+")
            swept[name] = read_value(name, value, catalog) if isinstance(value, str) else value
    return {key: value for key, value in keys.items() if not key.startswith(_SWEEPER_PARAMETERS)} | bare(swept)


def _beneath(config: Layer, study: Study) -> Layer:
    """What is left of a primary config where a study has its own values."""
    taken = layered(study.shared, *study.sweeps)
    return Layer({key: value for key, value in config.keys.items() if key not in taken}, config.files)


def _refuse_sweeps(overrides: Sequence[str], keys: Mapping[str, Any]) -> None:
    for override in reversed(overrides):
        if is_sweep(keys[override.lstrip("+").partition("=")[0]]):
            raise InputError(f"{override} is a sweep. Add -m to run it.")


def _with_one_folder(keys: Mapping[str, Any], multirun: bool) -> dict[str, Any]:
    """Hydra's two folders stand for `out`. Of both, -m chooses."""
    order = ["hydra.sweep.dir", "hydra.run.dir"] if multirun else ["hydra.run.dir", "hydra.sweep.dir"]
    folders = [keys[key] for key in order if keys.get(key) not in (None, "${out}")]
    others = {key: value for key, value in keys.items() if key not in order}
    if not folders:
        return others
    if keys.get("out") not in (None, folders[0]):
        raise InputError(f"out={keys['out']} and Hydra's dir={folders[0]} both name the results folder. Give one.")
    return others | {"out": folders[0]}


def _optional_keys(layers: Sequence[Layer]) -> set[str]:
    optional = set()
    for index, layer in enumerate(layers):
        for key in layer.keys:
            group = "task" if key.startswith("agent.") else group_of(key)
            is_replaced = any(group in later.keys for later in layers[index + 1 :])
            if key in layer.files and (is_replaced or group not in layer.keys):
                optional.add(key)
            else:
                optional.discard(key)
    return optional


def _override_dirname(overrides: Sequence[str], hydra_keys: Mapping[str, Any]) -> str:
    """The command's own overrides as a folder's name, put together as Hydra does."""

    def option(name: str, default: Any, annotation: Any) -> Any:
        return checked(DIRNAME_PREFIX + name, hydra_keys.get(DIRNAME_PREFIX + name, default), annotation)

    excluded = [*FOLDER_KEYS, *option("exclude_keys", [], list[str])]
    kept = []
    for override in sorted(overrides):
        key = override.lstrip("+").partition("=")[0]
        if key not in excluded and not key.startswith(("hydra.", "hydra/")):
            kept.append(override)
    name: str = option("item_sep", ",", str).join(kept)
    return name.replace("=", option("kv_sep", "=", str)).replace("${", "{")


def _launcher_overrides(hydra_keys: Mapping[str, Any], commands: Sequence[str]) -> list[str]:
    """The files' keys for the launcher, but for those that the command gives too, and then the command's."""
    replaced = [override.lstrip("+~").partition("=")[0] for override in commands]
    overrides = []
    for key, value in hydra_keys.items():
        if is_hydras(key) and key not in replaced:
            is_new = key.count(".") > 2  # an entry of a mapping, such as hydra.job.env_set
            text = quoted(value) if isinstance(value, str) and "/" not in key else _as_override(value)
            overrides.append(f"++{key}={text}" if is_new else f"{key}={text}")
    return [*overrides, *commands]


def _as_override(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
