"""What a command asks for, as layers. From weakest to strongest: the primary config, the experiment, the command."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from omegaconf import OmegaConf

from rlrun.config import hydra_keys
from rlrun.config.compose import DEFAULT_CONFIG, compose, primary_config
from rlrun.config.files import Catalog
from rlrun.config.interpolation import constant
from rlrun.config.layers import Layer, Source, flat, merge
from rlrun.config.output import OUTPUT_KEYS
from rlrun.config.overrides import is_interval, key_of, read_overrides
from rlrun.config.study import changed_keys, is_study, keys_set_by, read_study, study_sweeps
from rlrun.errors import InputError
from rlrun.results.study import Study
from rlrun.values import Sweep, Value, Values, checked

_COMMAND_KEYS = ("experiment", *OUTPUT_KEYS)  # no job has these


@dataclass(frozen=True)
class Request:
    """All that the user has asked for. It holds none of the defaults of tasks and learners."""

    catalog: Catalog
    layers: list[Layer]  # without Hydra's keys, and without a study's
    study: Study | None
    launcher: list[str]  # the overrides for Hydra's launcher
    env_set: list[str]  # the overrides that set environment variables
    variables: dict[str, str]  # and those variables
    constants: Values  # what `${...}` can refer to beside keys
    notices: list[str]

    @property
    def keys(self) -> Values:
        """The keys that the user gave, on the command line or in a config."""
        return merge(self.layers).values

    @property
    def job_keys(self) -> Values:
        """Those of the keys that are for the jobs."""
        return {key: value for key, value in self.keys.items() if key not in _COMMAND_KEYS}

    def output_keys(self) -> Values:
        """The value of `out`, `select` and the other keys of the whole command."""
        layers = [Layer(self.catalog.defaults, Source.DEFAULT)]
        if self.study:
            layers.append(Layer(self.study.shared, Source.STUDY))
        values = merge([*layers, *self.layers]).values
        return {key: values[key] for key in OUTPUT_KEYS}

    def sweeps(self) -> list[list[Layer]]:
        """The layers of each sweep. Only a study has more than one."""
        layers = [layer.without(_COMMAND_KEYS) for layer in self.layers]
        if self.study is None:
            return [layers]
        path = self.catalog.path("experiment", self.study.name)
        sweeps = study_sweeps(self.study, path, layers)
        return [[layer.without(_COMMAND_KEYS) for layer in sweep] for sweep in sweeps]


def read_request(
    catalog: Catalog,
    overrides: Sequence[str] = (),
    keywords: Values | None = None,
    config_name: str | None = DEFAULT_CONFIG,
    multirun: bool = True,
) -> Request:
    """Read a command's `key=value` texts and keyword arguments, and the configs that they lead to."""
    for_hydra = [override for override in overrides if hydra_keys.is_left_to_hydra(override)]
    own_overrides = [override for override in overrides if override not in for_hydra]
    given = read_overrides(own_overrides, catalog)
    given |= {key: _as_plain_python(value) for key, value in (keywords or {}).items()}
    command = Layer(hydra_keys.with_sweeper_parameters(flat(given), catalog), Source.COMMAND)

    config = primary_config(catalog, config_name, command_has_experiment="experiment" in command.values)
    experiment_name = _experiment_name([*config, command])
    experiment, study = _experiment(catalog, experiment_name)
    if study and (experiment or "experiment" in command.values):  # a config that names a study stands above it
        config = [layer.without(keys_set_by(study)) for layer in config]

    values = merge([*config, *experiment, command]).values
    multirun = hydra_keys.is_multirun(values) or multirun
    if not multirun:
        _refuse_sweeps(own_overrides, given)
    layers = []
    for same_source in (config, experiment, [command]):
        layers += _with_out_for_hydras_keys(same_source, multirun)
    if experiment_name:
        layers.append(Layer({"experiment": study.name if study else None}, Source.COMMAND))

    for_hydra = hydra_keys.overrides_for_hydra(values, for_hydra)
    env_set = [override for override in for_hydra if hydra_keys.sets_variables(override)]
    request = Request(
        catalog=catalog,
        layers=layers,
        study=study,
        launcher=[override for override in for_hydra if override not in env_set],
        env_set=env_set,
        variables=hydra_keys.read_variables(env_set, catalog),
        constants={
            "experiment": experiment_name,
            "hydra.job.name": constant("hydra.job.name", values.get("hydra.job.name", "rlrun")),
            "hydra.job.config_name": config_name,
            "hydra.job.override_dirname": hydra_keys.override_dirname(own_overrides, values),
            "hydra.runtime.cwd": str(Path.cwd()),
        },
        notices=hydra_keys.inert_notices(values),
    )
    if study:
        return replace(request, study=replace(study, changed=changed_keys(study, request.job_keys)))
    return request


def _as_plain_python(value: Value) -> Value:
    """A Hydra program may hand on the nodes of its own config."""
    if OmegaConf.is_config(value):
        return OmegaConf.to_container(value, resolve=True)
    return value


def _experiment_name(layers: Sequence[Layer]) -> str | None:
    value = merge(layers).values.get("experiment")
    if isinstance(value, list):
        raise InputError("experiment cannot be swept. Give it one value.")
    name: str | None = checked("experiment", constant("experiment", value), str | None)
    return name


def _experiment(catalog: Catalog, name: str | None) -> tuple[list[Layer], Study | None]:
    """`experiment=` names a study, or an ordinary Hydra experiment, which may itself name a study."""
    if name is None:
        return [], None
    if is_study(catalog.read(catalog.path("experiment", name))):
        return [], read_study(catalog, name)
    layers = compose(catalog, f"experiment/{name}", Source.EXPERIMENT)
    if study_name := _experiment_name(layers):
        return layers, read_study(catalog, study_name)
    return layers, None


def _refuse_sweeps(overrides: Sequence[str], given: Values) -> None:
    """Hydra's own sweeps need -m."""
    for override in reversed(overrides):
        value = given[key_of(override)]
        if isinstance(value, Sweep) or is_interval(value):
            raise InputError(f"{override} is a sweep. Add -m to run it.")


def _with_out_for_hydras_keys(layers: Sequence[Layer], multirun: bool) -> list[Layer]:
    """The layers of one source, without Hydra's keys. Where those name a folder, it becomes `out`."""
    values = merge(layers).values
    hydras = [key for key in values if hydra_keys.is_hydra_key(key)]
    kept = [layer.without(hydras) for layer in layers]
    folder = hydra_keys.hydras_folder(values, multirun)
    if folder is not None:
        kept.append(Layer({"out": folder}, layers[-1].source))
    return kept
