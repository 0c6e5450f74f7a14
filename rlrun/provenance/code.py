"""Loading the function that a choice names."""

import importlib
import inspect
import runpy
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from rlrun.errors import InputError, blame, nearest
from rlrun.provenance.forget import forget_earlier_uses, forget_edited_modules
from rlrun.provenance.watching import watching
from rlrun.tasks.arrays import MDP
from rlrun.tasks.global_state import repeatable_import
from rlrun.tasks.simulation import Simulation

Function = Callable[..., Any]
PythonObject = Function | MDP | Simulation  # what rlrun.run takes in place of an option's name


def is_built_in(reference: str) -> bool:
    """Whether a reference names one of rlrun's own functions."""
    return reference.startswith("rlrun.") and ".py:" not in reference


def split_reference(reference: str) -> tuple[str, str]:
    """The file or module, and the name, in `file.py:name`, `module:name` or `module.name`."""
    source, _, name = reference.rpartition(":" if ":" in reference else ".")
    return source, name


def object_reference(group: str, name: str, task_digest: str | None = None) -> str:
    """The reference to a Python object. All tasks of arrays have one name, so their digests tell them apart."""
    if task_digest:
        return f"{group}={name} {task_digest}"
    return f"{group}={name}"


class Code:
    """The functions of one command. Each is loaded once, so that an edit takes effect in the next command."""

    def __init__(self, user_folders: Sequence[Path] = (), objects: Mapping[str, PythonObject] | None = None) -> None:
        forget_earlier_uses()
        self.user_folders = list(user_folders)
        self.objects = dict(objects or {})  # by their references: what was passed to rlrun.run, and so has no path
        self.loaded: dict[str, Function] = {}
        self._has_users_modules = False

    def function(self, reference: str) -> Function:
        """The function behind a reference. For a task that is an object, the one that builds it."""
        if reference in self.objects:
            found = self.objects[reference]
            return found.build if isinstance(found, MDP | Simulation) else found
        if reference not in self.loaded:
            self.loaded[reference] = self._load(reference)
        return self.loaded[reference]

    def _load(self, reference: str) -> Function:
        source, name = split_reference(reference)
        is_file = ".py:" in reference
        if is_file and not Path(source).is_file():
            raise InputError(f"There is no file {source}. Its path counts from the YAML file that names it.")
        self._prepare_imports(reference, Path(source).parent if is_file else Path.cwd())
        seeding = nullcontext() if source in sys.modules else repeatable_import()
        try:
            with watching(), seeding:
                names = runpy.run_path(source) if is_file else vars(importlib.import_module(source))
        except Exception as error:
            raise blame(error, source) from error
        function = names.get(name)
        if not inspect.isfunction(function):
            functions = [key for key, value in names.items() if inspect.isfunction(value)]
            raise InputError(f"{source} has no function {name}. {nearest(name, functions)}")
        return function

    def _prepare_imports(self, reference: str, own_folder: Path) -> None:
        """Let the user's code find its modules, as they are now."""
        is_users = not is_built_in(reference)
        may_import_users_modules = is_users or reference.startswith("rlrun.tasks.gym.")
        if may_import_users_modules and not self._has_users_modules:
            forget_edited_modules()  # no sooner, since a notebook cannot reload a module that is forgotten
            self._has_users_modules = True
        if is_users:
            for folder in (*self.user_folders, own_folder):
                if str(folder) not in sys.path:
                    sys.path.append(str(folder))
