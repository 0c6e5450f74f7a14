"""The digests of data, and of each part of a built task.

Stored results are compared by these, so neither their form nor the names of a task's fields can change freely.
"""

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from rlrun.files import digest
from rlrun.job import CODE
from rlrun.values import Array

_MANTISSA_STEPS = 2.0**40  # a digest ignores the last bits, in which CPUs and BLAS libraries differ
_PLAIN_DATA = (str, bytes, int, float, complex, type(None), np.generic, np.ndarray, Path, range)
_NOT_PARTS = ("source", "gym_spaces")  # members that no run reads: a name for messages, and a trained agent's spaces
_ONLY_IF_TRUE = ("continuing",)  # so that all other tasks have the digests that were stored for them


def part_digests(task: object) -> dict[str, str]:
    """Return a digest of each part of a built task, by names such as `model.reward`. A function has CODE instead."""
    found = {}
    for name, part in _parts(task, ""):
        found[name.removeprefix(".")] = CODE if holds_code(part) else digest(as_json(part))
    return found


def holds_code(value: object) -> bool:
    """Whether a value is more than data: a function, an object of an unknown class, or a container that has one."""
    if isinstance(value, _PLAIN_DATA):
        return False
    if isinstance(value, list | tuple | set | frozenset):
        return any(holds_code(item) for item in value)
    members = value if isinstance(value, Mapping) else _members(value)
    if members is None:
        return True
    return any(holds_code(member) for member in members.values())


def as_json(value: object) -> object:
    """Return data in a form that JSON can hold, for hashing."""
    if isinstance(value, np.ndarray):
        return _array_as_json(value)
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    members = value if isinstance(value, Mapping) else _members(value)
    if members is not None:
        return [[str(name), as_json(member)] for name, member in members.items()]
    if isinstance(value, np.generic):
        return repr(value.item())
    return repr(value)


def _array_as_json(array: Array) -> object:
    if array.dtype.kind not in "biuf":  # neither booleans, integers nor floats
        return as_json(array.tolist())
    mantissa, exponent = np.frexp(array.astype(float))
    mantissa = np.round(mantissa * _MANTISSA_STEPS) / _MANTISSA_STEPS
    rounded = np.ldexp(mantissa, exponent) + 0.0  # which turns -0.0 into 0.0
    return [array.shape, digest(rounded.astype("<f8").tobytes())]


def _parts(value: object, name: str) -> Iterator[tuple[str, object]]:
    """Go down through records, and yield all that is no record, with its dotted name."""
    members = _members(value)
    if members is None:
        yield name, value
        return
    for member_name, member in members.items():
        is_unset = member_name in _ONLY_IF_TRUE and member is False
        if member_name not in _NOT_PARTS and not is_unset:
            yield from _parts(member, f"{name}.{member_name}")


def _members(value: object) -> dict[str, object] | None:
    """The named members of a *record*: a dataclass, a NamedTuple or an object of rlrun's. None for anything else."""
    if is_dataclass(value) and not isinstance(value, type):
        members: dict[str, object] = {}
        for field in fields(value):
            member = getattr(value, field.name)
            is_default_function = callable(member) and member is field.default
            members[field.name] = None if is_default_function else member
        return members
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    if callable(value) or not type(value).__module__.startswith("rlrun."):
        return None
    # What a record works out itself is left out, since it is there only once it has been asked for.
    derived = {name for name, member in vars(type(value)).items() if isinstance(member, cached_property)}
    return {name: member for name, member in vars(value).items() if name not in derived}
