"""The config files: the user's folders first, and then the package's own. Hydra follows their defaults lists."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from functools import cache, cached_property
from pathlib import Path
from typing import ClassVar, NamedTuple

import hydra
import yaml
from hydra.core.config_loader import ConfigLoader
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.config_store import ConfigStore
from hydra.core.default_element import ResultDefault
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.plugins import Plugins
from hydra.core.utils import JobRuntime
from hydra.errors import ConfigCompositionException, HydraException, MissingConfigException
from hydra.plugins.search_path_plugin import SearchPathPlugin
from hydra.types import RunMode
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from rlrun.errors import InputError, nearest
from rlrun.files import CONFIG_FOLDER
from rlrun.provenance.watching import watching
from rlrun.values import Value, Values

BUILT_IN_CONFIG = CONFIG_FOLDER / "config.yaml"
_ROOT = "_rlrun_root_"  # the primary config that Hydra is given, whose defaults list names the user's file


class ConfigFile(NamedTuple):
    """One YAML file by itself."""

    path: Path
    content: Values  # with its interpolations unresolved
    package: str | None  # what its `# @package` line says


class _FurtherFolders(SearchPathPlugin):
    """Hydra is initialised with one folder, and a plug-in is its way to add more."""

    folders: ClassVar[list[Path]] = []

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        for folder in self.folders:
            search_path.append("rlrun", f"file://{folder}")


class Catalog:
    """Finds and reads the config files of one command, each once."""

    def __init__(self, user_folders: Sequence[str | Path] = ()) -> None:
        for folder in user_folders:
            if not Path(folder).is_dir():
                raise InputError(f"--config-dir {folder}: there is no such folder.")
        self.user_folders = [Path(folder).resolve() for folder in user_folders]
        self._folders = [*self.user_folders, CONFIG_FOLDER]
        self._files: dict[Path, ConfigFile] = {}
        self._inherited: set[Path] = set()  # the files that Hydra has read for us
        self._names: dict[str, list[str]] = {}

    @property
    def users_files(self) -> set[Path]:
        """The user's YAML files that have been read so far."""
        return {path for path in {*self._files, *self._inherited} if not path.is_relative_to(CONFIG_FOLDER)}

    @cached_property
    def defaults(self) -> Values:
        """The content of conf/config.yaml."""
        return self.read(BUILT_IN_CONFIG).content

    @cached_property
    def groups(self) -> list[str]:
        """The folders of conf/ that hold options, such as `task` and `experiment`."""
        return sorted(path.name for path in CONFIG_FOLDER.iterdir() if any(path.glob("*.yaml")))

    def names(self, group: str) -> list[str]:
        """The names of a group's options."""
        if group not in self._names:
            names = set()
            for folder in self._folders:
                names.update([path.stem for path in (folder / group).glob("[!.]*.yaml")])  # macOS leaves ._ files
            self._names[group] = sorted(names)
        return self._names[group]

    def find(self, config: str) -> Path | None:
        """The file that Hydra takes for a name such as `learner/td`."""
        for folder in self._folders:
            path = folder / f"{config}.yaml"
            if path.is_file():
                return path
        return None

    def path(self, group: str, name: Value) -> Path:
        """The file of an option, or an error that offers the nearest name. A primary config has the group ""."""
        in_subfolder = group == "experiment" and "/" in str(name)
        if in_subfolder or name in self.names(group):
            path = self.find(f"{group or '.'}/{name}")
            if path:
                return path
        if any((folder / group / f"{name}.yml").is_file() for folder in self.user_folders):
            raise InputError(f"Hydra reads only .yaml files. Rename {Path(group, f'{name}.yml')} to {name}.yaml.")
        advice = nearest(name, self.names(group))
        raise InputError(f"There is no {group or 'config'} {name or 'of that name'}. {advice}")

    def read(self, path: Path) -> ConfigFile:
        """One file, without those that it inherits from."""
        if path not in self._files:
            with _blaming(path):
                text = path.read_text(encoding="utf-8")
                content = deepcopy(_parsed(path, text))
            if not isinstance(content, dict):
                raise InputError(f"{path} must hold keys and their values.")
            self._files[path] = ConfigFile(path, _with_named_keys(content), self._package(path, text))
        return self._files[path]

    def load(self, group: str, name: str) -> Values:
        """An option's file, merged with those that it inherits from."""
        file = self.read(self.path(group, name))
        if "defaults" not in file.content and file.package is None:  # composing would take thirty times as long
            return file.content
        with _blaming(file.path), self._hydra(), watching() as files_read:
            config = hydra.compose(overrides=[f"+{group}={quoted(name)}"])
        self._inherited.update(path for path in files_read if path.suffix == ".yaml")
        content: Value = OmegaConf.to_container(config)
        if group not in content:
            return dict(content)
        if outside := [key for key in content if key != group]:
            raise InputError(
                f"{file.path}: {outside[0]} lies outside `{group}`. Keys of the whole command belong in an "
                "experiment's file, or in a task's protocol."
            )
        if not isinstance(content[group], dict):
            raise InputError(f"{file.path} must hold keys and their values.")
        return _with_named_keys(content[group])

    def defaults_list(self, config: str, overrides: Sequence[str] = ()) -> list[ResultDefault]:
        """The files that make up a primary config or an experiment, from weakest to strongest."""
        with _blaming(self.find(config)):
            try:
                return self._defaults_list(config, overrides, self.groups)  # `override /learner` needs such a group
            except MissingConfigException as error:
                group, _, name = str(error.missing_cfg_file).rpartition("/")
                advice = nearest(name, self.names(group))
                raise InputError(f"there is no {group or 'config'} {name}. {advice}") from error
            except ConfigCompositionException as error:
                try:
                    return self._defaults_list(config, overrides, [])  # its own files may declare those groups
                except ConfigCompositionException:
                    raise error from None

    @cached_property
    def loader(self) -> ConfigLoader:
        """Hydra's loader, which searches these folders."""
        with self._hydra():
            return GlobalHydra.instance().config_loader()

    def _defaults_list(self, config: str, overrides: Sequence[str], groups: Sequence[str]) -> list[ResultDefault]:
        declarations = [{group: None} for group in groups]
        ConfigStore.instance().store(_ROOT, {"defaults": [*declarations, config]})
        found = self.loader.compute_defaults_list(_ROOT, list(overrides), RunMode.RUN)
        return [default for default in found.defaults if not default.primary]

    def _package(self, path: Path, text: str) -> str | None:
        """Hydra reads `# @package` only at the top of a file, and takes it for a comment anywhere else."""
        if header := re.match(r"(?:\s*#\s*@.*\n)*?\s*#\s*@package +(\S+)", text):
            return header[1]
        misplaced = re.search(r"^\W*#\s*@package +(\S+)", text, re.MULTILINE)
        usual = "_global_" if path.parent in self._folders else path.parent.name
        if misplaced and misplaced[1] not in (usual, "_group_"):
            raise InputError(
                f"{path}: `# @package {misplaced[1]}` must be the first line of the file, or Hydra ignores it. "
                "Put nothing before it, not even a comment or a byte-order mark."
            )
        return None

    @contextmanager
    def _hydra(self) -> Iterator[None]:
        """Hydra's state is global, so that of a program which calls rlrun is put aside, and then back."""
        state = GlobalHydra.instance()
        outer = state.hydra
        outer_version = hydra.version.getbase()
        job_name = JobRuntime().get("name") if outer else "rlrun"
        state.clear()
        Plugins.instance().register(_FurtherFolders)
        _FurtherFolders.folders = self._folders[1:]
        try:
            hydra.initialize_config_dir(str(self._folders[0]), job_name=job_name, version_base="1.3")
            yield
        finally:
            _FurtherFolders.folders = []
            state.clear()
            if outer:
                state.initialize(outer)
                hydra.version.setbase(str(outer_version))


def quoted(text: object) -> str:
    """A text as one value of a Hydra override."""
    return QuotedString(str(text), Quote.single).with_quotes()


@cache
def _parsed(path: Path, text: str) -> Value:
    """Parsing is slow, so a file is parsed again only if its text has changed."""
    return OmegaConf.to_container(OmegaConf.load(path))


def _with_named_keys(content: dict[object, Value]) -> Values:
    """YAML reads a key such as `1` or `on` as a number or a flag."""
    return {str(key): value for key, value in content.items()}


@contextmanager
def _blaming(path: Path | None) -> Iterator[None]:
    """Turn any error of Hydra's or YAML's into one line that names the file."""
    try:
        yield
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError, OSError) as error:
        message = str(error).split("Config search path")[0]
        raise InputError(f"{path} cannot be read: {' '.join(message.split())}") from error
