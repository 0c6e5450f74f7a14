"""The config files: the user's folders first, and then the package's own."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_repository import CachingConfigRepository
from hydra._internal.config_search_path_impl import ConfigSearchPathImpl
from hydra._internal.defaults_list import create_defaults_list
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from rlrun.errors import InputError, nearest
from rlrun.files import CONFIG_FOLDER


class Catalog:
    """Hydra composes one option at a time here. It costs a few milliseconds, where a whole job would cost 150."""

    def __init__(self, user_folders: Sequence[str | Path] = ()) -> None:
        for folder in user_folders:
            if not Path(folder).is_dir():
                raise InputError(f"--config-dir {folder}: there is no such folder.")
        self.user_folders = [Path(folder).resolve() for folder in user_folders]
        self._folders = [*self.user_folders, CONFIG_FOLDER]
        self._loaded: dict[tuple[str, str], dict[str, Any]] = {}

    @cached_property
    def loader(self) -> ConfigLoaderImpl:
        Plugins.instance()  # registers the kinds of config source
        search_path = ConfigSearchPathImpl()
        for folder in self._folders:
            search_path.append("rlrun", f"file://{folder}")
        search_path.append("hydra", "pkg://hydra.conf")
        search_path.append("schema", "structured://")
        return ConfigLoaderImpl(search_path)

    @cached_property
    def defaults(self) -> dict[str, Any]:
        return dict(yaml.safe_load((CONFIG_FOLDER / "config.yaml").read_bytes()))

    def names(self, group: str) -> list[str]:
        return sorted({path.stem for folder in self._folders for path in (folder / group).glob("*.yaml")})

    def path(self, group: str, name: object) -> Path:
        if name not in self.names(group):
            if any((folder / group / f"{name}.yml").is_file() for folder in self.user_folders):
                raise InputError(f"Hydra reads only .yaml files. Rename {group}/{name}.yml to {name}.yaml.")
            raise InputError(f"There is no {group} {name or 'of that name'}. {nearest(name, self.names(group))}")
        return next(path for folder in self._folders if (path := folder / group / f"{name}.yaml").is_file())

    def load(self, group: str, name: str) -> dict[str, Any]:
        path = self.path(group, name)
        if (group, name) not in self._loaded:
            try:
                repository = CachingConfigRepository(self.loader.repository)
                parts = create_defaults_list(repository, f"{group}/{name}", [], prepend_hydra=False, skip_missing=False)
                config = self.loader._compose_config_from_defaults_list(parts.defaults, repository)
                content = OmegaConf.to_container(config.get(group, config), resolve=True, throw_on_missing=True)
            except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError, OSError) as error:
                cause = " ".join(str(error).split("Config search path")[0].split())
                raise InputError(f"{path} cannot be read: {cause}") from error
            if not isinstance(content, dict):
                raise InputError(f"{path} must hold keys and their values.")
            self._loaded[group, name] = {str(key): value for key, value in content.items()}
        return self._loaded[group, name]
