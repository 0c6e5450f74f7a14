"""What a job's results rest on beyond its config, so that they are reused only for the same model and code."""

import ast
import inspect
import sys
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import cached_property, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, get_type_hints

import numpy as np

from rlrun.compiler.python.source import source_of
from rlrun.files import digest, is_installed
from rlrun.job import CODE
from rlrun.provenance.sources import Sources
from rlrun.tasks.arrays import MDP
from rlrun.tasks.gym.make import find_spec
from rlrun.tasks.simulation import Simulation

_MANTISSA_STEPS = 2.0**40  # a digest ignores the last bits, in which CPUs and BLAS libraries differ
_PLAIN = (str, bytes, int, float, complex, type(None), np.generic, np.ndarray, Path, range)


def of_model(task: object) -> dict[str, str]:
    """A digest of each part of a built task, by names such as `model.reward`."""
    return {name.removeprefix("."): found for name, found in _parts(task, "")}


def _parts(value: Any, name: str) -> Iterator[tuple[str, str]]:
    members = _members(value)
    if members is None:
        yield name, CODE if _holds_code(value) else digest(_content(value))
        return
    for member, part in members.items():
        if member != "source":  # its name in messages
            yield from _parts(part, f"{name}.{member}")


def _members(value: Any) -> dict[str, Any] | None:
    """The named parts of a record, less those that it works out itself. None for anything but a record."""
    if is_dataclass(value) and not isinstance(value, type):
        members = {part.name: (getattr(value, part.name), part.default) for part in fields(value)}
        return {name: None if callable(one) and one is default else one for name, (one, default) in members.items()}
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    if callable(value) or not type(value).__module__.startswith("rlrun."):
        return None
    derived = {name for name, member in vars(type(value)).items() if isinstance(member, cached_property)}
    return {name: part for name, part in vars(value).items() if name not in derived}


def _holds_code(value: Any) -> bool:
    if isinstance(value, _PLAIN):
        return False
    if isinstance(value, list | tuple | set | frozenset):
        return any(map(_holds_code, value))
    members = value if isinstance(value, Mapping) else _members(value)
    return members is None or any(map(_holds_code, members.values()))


def _content(value: Any) -> Any:
    """Data in a form that JSON can hold."""
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in "biuf":
            return _content(value.tolist())
        mantissa, exponent = np.frexp(value.astype(float))
        rounded = np.ldexp(np.round(mantissa * _MANTISSA_STEPS) / _MANTISSA_STEPS, exponent) + 0.0
        return [value.shape, digest(rounded.astype("<f8").tobytes())]
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, list | tuple):
        return [_content(part) for part in value]
    members = value if isinstance(value, Mapping) else _members(value)
    if members is not None:
        return [[str(name), _content(part)] for name, part in members.items()]
    return repr(value.item() if isinstance(value, np.generic) else value)


def add_reference(sources: Sources, reference: str) -> None:
    """Add the code behind `file.py:name`, `module:name` or `module.name`."""
    source, _, name = reference.rpartition(":" if ":" in reference else ".")
    if source.endswith(".py"):
        sources.add_file(Path(source), Path(source).stem)
    elif source == "__main__":
        add_object(sources, getattr(sys.modules[source], name, None), name)
    else:
        sources.add_module(source)


def add_given(sources: Sources, function: Any, name: str) -> None:
    """Add a function that was passed to `rlrun.run`. It may be older than its file."""
    sources.in_memory = True
    add_object(sources, function, name)


def code_digest(value: Any) -> str:
    """Of live objects, with all that they rest on."""
    sources = Sources()
    add_given(sources, value, "")
    # The ids of a Simulation's settings are made from this, so its form cannot change.
    return digest({one.kind.label(one.name): one.value for one in sources.digests(group="")})


def outdated_files(sources: Sources) -> set[Path]:
    """The files that no longer hold the code of a live function from them, as after an edit with no reload."""
    by_file = defaultdict(list)
    for function in filter(inspect.isfunction, sources.followed):
        if (path := Path(function.__code__.co_filename)).suffix == ".py" and path.is_file() and not is_installed(path):
            by_file[path].append(function.__code__)
    found = set(by_file)
    for path, codes in by_file.items():
        with suppress(SyntaxError):
            written = {_essence(code) for code in _nested(compile(path.read_bytes(), path, "exec", dont_inherit=True))}
            if written.issuperset(map(_essence, codes)):
                found.remove(path)
    return found


def _essence(code: CodeType) -> str:
    """Of a function and those within it, wherever they stand in their file."""
    codes = list(_nested(code))
    constants = [[_content(one) for one in code.co_consts if not isinstance(one, CodeType)] for code in codes]
    return digest([[[code.co_code.hex(), code.co_names] for code in codes], constants])


def add_object(sources: Sources, value: Any, name: str) -> None:
    """Add what a live object rests on.

    A script or a notebook also holds the commands, so only those of its definitions count that the object uses.
    """
    if isinstance(value, ModuleType):
        sources.add_module(value.__name__)
        return
    if not _holds_code(value):
        _define(sources, name, digest(_content(value)))
        if sources.in_memory and not _is_filed(sources, type(value).__module__):  # a record may have methods
            add_object(sources, type(value), name)
        return
    for index, earlier in enumerate(sources.followed):
        if earlier is value:
            _define(sources, name, f"object {index}")
            return
    sources.followed.append(value)
    if isinstance(value, partial):
        add_object(sources, [value.func, value.args, value.keywords], name)
    elif isinstance(value, list | tuple | Mapping):
        _define(sources, name, f"{len(value)} items")
        for key, part in value.items() if isinstance(value, Mapping) else enumerate(value):
            add_object(sources, part, f"{name}[{key}]")
    elif isinstance(value, FunctionType):
        _add_function(sources, value, name)
    elif isinstance(value, type):
        _add_class(sources, value, name)
    else:
        add_object(sources, type(value), name)
        is_own = isinstance(value, SimpleNamespace | Namespace) or not _is_filed(sources, type(value).__module__)
        if sources.in_memory and is_own:
            add_object(sources, getattr(value, "__dict__", {}), f"{name}'s attributes")


def _define(sources: Sources, name: str, value: str) -> None:
    """One name can stand for several things, as in two closures."""
    known = sources.definitions.setdefault(name, value)
    if value not in known.split(" and "):
        sources.definitions[name] = f"{known} and {value}"


def _is_filed(sources: Sources, module_name: str) -> bool:
    """Whether a module's file, or its package's version, stands for all that it defines."""
    spec = getattr(sys.modules.get(module_name), "__spec__", None)
    if module_name == "__main__" or spec is None:
        return False
    return not sources.in_memory or not spec.has_location or is_installed(Path(spec.origin))


def _add_function(sources: Sources, function: FunctionType, name: str) -> None:
    module = function.__module__ or ""
    if _is_filed(sources, module) and function.__globals__ is vars(sys.modules[module]):
        sources.add_module(module)
        _define(sources, name, function.__qualname__)
        names = []
    else:
        sources.has_live_code = True
        _define(sources, name, _essence(function.__code__))
        names = sorted({used for code in _nested(function.__code__) for used in code.co_names})
        add_object(sources, [function.__defaults__, function.__kwdefaults__], f"{name}'s defaults")
        with suppress(NameError):  # a state's or a memory's class may be named nowhere else
            for kind in get_type_hints(function).values():
                if isinstance(kind, type) and not _is_filed(sources, kind.__module__):
                    add_object(sources, kind, kind.__name__)
        if sources.in_memory:
            with suppress(TypeError):  # the compiler reads the source, where there is one
                _define(sources, name, digest(ast.dump(source_of(function))))
    for used in names:
        if used in function.__globals__:
            _add_used(sources, function.__globals__[used], used, names)
    for used, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        if used != "__class__":
            _add_used(sources, cell.cell_contents, f"{name}.{used}", names)


def _add_used(sources: Sources, value: Any, name: str, names: list[str]) -> None:
    """Of a module in memory, add the members that have one of the `names`."""
    if not isinstance(value, ModuleType) or not sources.in_memory or _is_filed(sources, value.__name__):
        add_object(sources, value, name)
        return
    for member in names:
        if member in vars(value):
            _add_used(sources, vars(value)[member], f"{name}.{member}", [one for one in names if one != member])


def _add_class(sources: Sources, kind: type, name: str) -> None:
    _define(sources, name, kind.__qualname__)
    for base in kind.__mro__:
        if _is_filed(sources, base.__module__):
            sources.add_module(base.__module__)
            continue
        for member, value in vars(base).items():
            if isinstance(value, FunctionType) or not member.startswith(("__", "_abc", "_field")):
                inner = value.fget if isinstance(value, property) else getattr(value, "__func__", value)
                add_object(sources, inner, f"{base.__qualname__}.{member}")
        if issubclass(base, tuple):  # its defaults, and the roles of a learner's fields
            with suppress(NameError):
                described = [get_type_hints(base, include_extras=True), getattr(base, "_field_defaults", None)]
                _define(sources, name, digest(repr(described)))


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def add_environment(sources: Sources, environment_id: str) -> None:
    """Add a Gymnasium environment that has been made: its code, its wrappers and how it is registered."""
    if module := environment_id.rpartition(":")[0]:
        sources.add_module(module)
    spec = find_spec(environment_id)
    sources.packages.add("gymnasium")
    makers: list[Any] = [spec, *spec.additional_wrappers]
    for index, maker in enumerate(makers):
        label = f"wrapper {index}" if index else "the environment"
        if isinstance(maker.entry_point, str):
            add_reference(sources, maker.entry_point)
        add_object(sources, maker.entry_point, label)
        add_object(sources, maker.kwargs, f"the arguments of {label}")
    add_object(sources, spec.max_episode_steps, "the time limit")


def task_digest(task: MDP | Simulation) -> str:
    """Of a task that is a Python object. It is equal for equal code and numbers, and only for them."""
    return code_digest(vars(task)) if isinstance(task, Simulation) else task.digest
