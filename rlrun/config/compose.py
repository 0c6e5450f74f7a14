"""A primary config or an ordinary Hydra experiment, as layers: one for each choice, and one for each of its files."""

from collections.abc import Sequence
from pathlib import Path

from hydra.core.default_element import ResultDefault
from hydra.core.hydra_config import HydraConfig

from rlrun.config.files import BUILT_IN_CONFIG, Catalog, ConfigFile
from rlrun.config.hydra_keys import with_sweeper_parameters
from rlrun.config.layers import Layer, Source, flat_file
from rlrun.config.references import Assignment, detached, key_at
from rlrun.config.study import is_study
from rlrun.errors import InputError
from rlrun.values import Values

DEFAULT_CONFIG = "config"
_HYDRAS_OWN_CHOICES = ("config", "default", "basic")


def primary_config(catalog: Catalog, name: str | None, command_has_experiment: bool) -> list[Layer]:
    """The user's `config.yaml`, or the file that --config-name names. Empty if there is none."""
    if name is None:
        return []
    name = name.removesuffix(".yaml")
    path = catalog.find(name) or catalog.path("", name)
    if path == BUILT_IN_CONFIG or (name == DEFAULT_CONFIG and _is_callers_config(path)):
        return []
    layers = compose(catalog, name, Source.CONFIG)
    includes_an_experiment = any(layer.file and layer.file.parent.name == "experiment" for layer in layers)
    if includes_an_experiment and command_has_experiment:
        return compose(catalog, name, Source.CONFIG, overrides=["~experiment"])
    return layers


def _is_callers_config(path: Path) -> bool:
    """A Hydra program that calls rlrun.run may keep its own config.yaml beside its learners."""
    if not HydraConfig.initialized():
        return False
    folders = [Path(source.path).resolve() for source in HydraConfig.get().runtime.config_sources]
    return path.parent in folders


def compose(catalog: Catalog, config: str, source: Source, overrides: Sequence[str] = ()) -> list[Layer]:
    """The choices and keys of a file, and of those that it includes. Options' own files are read later."""
    defaults = catalog.defaults_list(config, overrides)
    layers = [Layer(_choices(defaults, catalog), source, catalog.find(config))]
    for default in defaults:
        path = catalog.find(str(default.config_path))
        if path and path != BUILT_IN_CONFIG and _holds_keys(default, catalog):
            values = _keys_in(catalog.read(path), default.package or "")
            layers.append(Layer(with_sweeper_parameters(values, catalog), source, path))
    return layers


def _choices(defaults: Sequence[ResultDefault], catalog: Catalog) -> Values:
    """Several options of one group, as in `override /learner: [td, etd]`, are a sweep."""
    names: dict[str, list[str]] = {}
    for default in defaults:
        if _is_choice(default, catalog):
            group, _, name = str(default.config_path).rpartition("/")
            names.setdefault(group, []).append(name)
    choices: Values = {}
    for group, chosen in names.items():
        is_sweep = len(chosen) > 1 and not group.startswith(("hydra", "experiment"))
        choices[group] = chosen if is_sweep else chosen[-1]
    return choices


def _is_choice(default: ResultDefault, catalog: Catalog) -> bool:
    group, _, name = str(default.config_path).rpartition("/")
    if group == "experiment":
        return is_study(catalog.read(catalog.path(group, name)))
    if str(default.parent).startswith(f"{group}/"):  # an option inherits from it
        return False
    if group.startswith("hydra/"):
        return name not in _HYDRAS_OWN_CHOICES
    return group in catalog.groups


def _holds_keys(default: ResultDefault, catalog: Catalog) -> bool:
    group = str(default.config_path).partition("/")[0]
    if group == "experiment":
        return not _is_choice(default, catalog)
    return group not in (*catalog.groups, "hydra")


def _keys_in(file: ConfigFile, package: str) -> Values:
    content = {key: value for key, value in file.content.items() if key != "defaults"}
    steps = tuple(package.split(".")) if package else ()
    try:
        content = detached(content, steps, lambda place: Assignment(key_at(place)))
    except InputError as error:
        raise InputError(f"{file.path}: {error}") from error
    return flat_file({".".join([*steps, key]): value for key, value in content.items()}, file.path)
