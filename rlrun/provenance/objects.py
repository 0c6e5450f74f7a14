"""Adding a reference, a live object or a Gymnasium environment to `Sources`, with all that it rests on.

A module with a file counts as a whole. A script or a notebook also holds the commands, which change all the time. So
of those, only the definitions count that an object uses, and they are found by walking from object to object.

Stored results and setting ids rest on the names and the digests that the walk gives, so neither can change.
"""

import ast
import sys
from argparse import Namespace
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import FunctionType, ModuleType, SimpleNamespace
from typing import get_type_hints

from rlrun.compiler.python.source import source_of
from rlrun.files import digest, is_installed
from rlrun.provenance.bytecode import bytecode_digest, names_used
from rlrun.provenance.code import split_reference
from rlrun.provenance.definitions import underlying_function
from rlrun.provenance.parts import as_json, holds_code
from rlrun.provenance.sources import Sources
from rlrun.tasks.arrays import MDP
from rlrun.tasks.gym.make import find_spec
from rlrun.tasks.simulation import Simulation


def task_digest(task: MDP | Simulation) -> str:
    """Return the digest of a task that is a Python object. It is equal for equal code and numbers, and only then."""
    if isinstance(task, Simulation):
        return code_digest(vars(task))
    return task.digest


def code_digest(value: object) -> str:
    """Return one digest for a live object and all that it rests on."""
    sources = Sources()
    add_given(sources, value, "")
    return digest({one.kind.label(one.name): one.value for one in sources.digests(group="")})


def add_reference(sources: Sources, reference: str) -> None:
    """Add the code behind `file.py:name`, `module:name` or `module.name`."""
    source, name = split_reference(reference)
    if source.endswith(".py"):
        sources.add_file(Path(source), Path(source).stem)
    elif source == "__main__":
        _add_object(sources, getattr(sys.modules[source], name, None), name)
    else:
        sources.add_module(source)


def add_given(sources: Sources, value: object, name: str) -> None:
    """Add an object that was passed to `rlrun.run`. It counts as it is in memory, since its file may be newer."""
    sources.in_memory = True
    _add_object(sources, value, name)


def add_environment(sources: Sources, environment_id: str) -> None:
    """Add a Gymnasium environment that has been made: its code, its wrappers and how it is registered."""
    registering_module = environment_id.rpartition(":")[0]
    if registering_module:
        sources.add_module(registering_module)
    spec = find_spec(environment_id)
    sources.packages.add("gymnasium")
    _add_entry_point(sources, spec.entry_point, spec.kwargs, "the environment")
    for number, wrapper in enumerate(spec.additional_wrappers, start=1):
        _add_entry_point(sources, wrapper.entry_point, wrapper.kwargs, f"wrapper {number}")
    _add_object(sources, spec.max_episode_steps, "the time limit")


def _add_entry_point(sources: Sources, entry_point: object, kwargs: object, name: str) -> None:
    """Add what makes an environment or a wrapper, which is a reference or a class, and its arguments."""
    if isinstance(entry_point, str):
        add_reference(sources, entry_point)
    _add_object(sources, entry_point, name)
    _add_object(sources, kwargs, f"the arguments of {name}")


def _add_object(sources: Sources, value: object, name: str) -> None:
    """Add any object. `name` is what a message calls it, if it changes."""
    if isinstance(value, ModuleType):
        sources.add_module(value.__name__)
        return
    if not holds_code(value):
        _add_data(sources, value, name)
        return

    for index, earlier in enumerate(sources.followed):
        if earlier is value:
            _define(sources, name, f"object {index}")
            return
    sources.followed.append(value)

    if isinstance(value, partial):
        _add_object(sources, [value.func, value.args, value.keywords], name)
    elif isinstance(value, Mapping):
        _add_items(sources, value, name)
    elif isinstance(value, list | tuple):
        _add_items(sources, dict(enumerate(value)), name)
    elif isinstance(value, FunctionType):
        _add_function(sources, value, name)
    elif isinstance(value, type):
        _add_class(sources, value, name)
    else:
        _add_instance(sources, value, name)


def _add_data(sources: Sources, value: object, name: str) -> None:
    _define(sources, name, digest(as_json(value)))
    if sources.in_memory and _is_live(sources, type(value).__module__):  # a record's class may have methods
        _add_object(sources, type(value), name)


def _add_items(sources: Sources, items: Mapping[object, object], name: str) -> None:
    _define(sources, name, f"{len(items)} items")
    for key, item in items.items():
        _add_object(sources, item, f"{name}[{key}]")


def _add_instance(sources: Sources, value: object, name: str) -> None:
    _add_object(sources, type(value), name)
    has_users_attributes = isinstance(value, SimpleNamespace | Namespace) or _is_live(sources, type(value).__module__)
    if sources.in_memory and has_users_attributes:
        _add_object(sources, getattr(value, "__dict__", {}), f"{name}'s attributes")


def _add_function(sources: Sources, function: FunctionType, name: str) -> None:
    module = function.__module__ or ""
    # A decorator's wrapper claims the module of the function that it wraps, but has other globals.
    if _is_live(sources, module) or function.__globals__ is not vars(sys.modules[module]):
        names = names_used(function.__code__)
        _add_live_function(sources, function, name)
    else:
        names = []  # the module stands for its globals too
        sources.add_module(module)
        _define(sources, name, function.__qualname__)

    for used in names:
        if used in function.__globals__:
            _add_used(sources, function.__globals__[used], used, names)
    for used, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        if used != "__class__":
            _add_used(sources, cell.cell_contents, f"{name}.{used}", names)


def _add_live_function(sources: Sources, function: FunctionType, name: str) -> None:
    """Add a function's own code, its defaults and the classes that its annotations name."""
    sources.has_live_code = True
    _define(sources, name, bytecode_digest(function.__code__))
    _add_object(sources, [function.__defaults__, function.__kwdefaults__], f"{name}'s defaults")
    with suppress(NameError):  # a state's or a memory's class may be named nowhere else
        for kind in get_type_hints(function).values():
            if isinstance(kind, type) and _is_live(sources, kind.__module__):
                _add_object(sources, kind, kind.__name__)
    if sources.in_memory:
        with suppress(TypeError):  # the compiler reads the source, where there is one
            _define(sources, name, digest(ast.dump(source_of(function))))


def _add_used(sources: Sources, value: object, name: str, names: list[str]) -> None:
    """Add a value that a function uses. Of a live module, add only the members that have one of the `names`."""
    if isinstance(value, ModuleType) and sources.in_memory and _is_live(sources, value.__name__):
        for member in names:
            if member in vars(value):
                other_names = [one for one in names if one != member]  # modules may refer to each other
                _add_used(sources, vars(value)[member], f"{name}.{member}", other_names)
    else:
        _add_object(sources, value, name)


def _add_class(sources: Sources, kind: type, name: str) -> None:
    _define(sources, name, kind.__qualname__)
    for base in kind.__mro__:
        if not _is_live(sources, base.__module__):
            sources.add_module(base.__module__)
            continue
        for member_name, member in vars(base).items():
            if member_name.startswith("__annotate"):  # Python 3.14 adds it, and it sees where the class stands
                continue
            is_bookkeeping = member_name.startswith(("__", "_abc", "_field"))  # Python's own
            if isinstance(member, FunctionType) or not is_bookkeeping:
                _add_object(sources, underlying_function(member), f"{base.__qualname__}.{member_name}")
        if issubclass(base, tuple):  # its defaults, and the roles of a learner's fields
            with suppress(NameError):
                described = [get_type_hints(base, include_extras=True), getattr(base, "_field_defaults", None)]
                _define(sources, name, digest(repr(described)))


def _define(sources: Sources, name: str, value: str) -> None:
    """Record what a name stands for. That can be several things, as in two closures."""
    known = sources.definitions.setdefault(name, value)
    if value not in known.split(" and "):
        sources.definitions[name] = f"{known} and {value}"


def _is_live(sources: Sources, module_name: str) -> bool:
    """Whether a module's objects must be walked. Otherwise its file, or its package's version, stands for them all."""
    spec = getattr(sys.modules.get(module_name), "__spec__", None)
    if module_name == "__main__" or spec is None:
        return True
    return sources.in_memory and spec.has_location and not is_installed(Path(spec.origin))
