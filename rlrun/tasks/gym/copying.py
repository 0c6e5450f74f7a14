"""Giving some objects the state of others, attribute by attribute.

`copy.deepcopy` would not do. It shares closures between the copy and the original, it makes an `EzPickle` environment
anew from its arguments, and one attribute that it cannot copy, such as an open file, stops it.
"""

import io
import pickle
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from rlrun.seeds import GENERATORS
from rlrun.tasks.global_state import SMALL_SEEDS


def copy_state(
    pairs: Sequence[tuple[Any, Any]], count: int, skipped: Collection[str], rng: np.random.Generator | None
) -> list[str]:
    """Copy the attributes of the first `count` pairs, each from its original to its twin.

    In what is copied, a reference to any original becomes one to its twin. With `rng`, the copy of a generator is
    seeded from it. An attribute that cannot be copied stays as the twin has it, and the result names those.
    """
    twins = {id(original): twin for original, twin in pairs}
    attributes = {}
    for index, (original, _) in enumerate(pairs[:count]):
        for name, value in vars(original).items():
            if name not in skipped:
                attributes[index, name] = value
    try:
        copies = _copy(attributes, twins, rng)
    except Exception:
        possible = {place: value for place, value in attributes.items() if _can_copy(value, twins)}
        copies = _copy(possible, twins, rng)  # all at once, so that two names for one object stay that

    for original, twin in pairs[:count]:
        for name in vars(twin).keys() - vars(original).keys():
            del vars(twin)[name]
    for (index, name), value in copies.items():
        vars(pairs[index][1])[name] = value
    return sorted({name for index, name in attributes if (index, name) not in copies})


def _can_copy(value: Any, twins: Mapping[int, Any]) -> bool:
    try:
        _copy(value, twins, None)
    except Exception:  # an object's own way of pickling may raise anything
        return False
    return True


def _copy(value: Any, twins: Mapping[int, Any], rng: np.random.Generator | None) -> Any:
    file = io.BytesIO()
    writer = _Writer(file, twins, rng)
    writer.dump(value)
    file.seek(0)
    return _Reader(file, writer.kept).load()


def _kept(index: int) -> Any:
    """In a pickle, this stands for an object that is passed on as it is. `_Reader` looks that up."""
    raise NotImplementedError


class _Writer(pickle.Pickler):
    def __init__(self, file: io.BytesIO, twins: Mapping[int, Any], rng: np.random.Generator | None) -> None:
        super().__init__(file)
        self._twins, self._rng = twins, rng
        self.kept: list[Any] = []

    def _keep(self, value: Any) -> tuple[Any, ...]:
        self.kept.append(value)
        return _kept, (len(self.kept) - 1,)

    def reducer_override(self, value: Any) -> Any:
        """How to make the copy: a function and its arguments, and perhaps a state and the function that sets it."""
        if value is _kept:
            return NotImplemented
        if id(value) in self._twins:
            return self._keep(self._twins[id(value)])
        if isinstance(value, type | ModuleType) or type(value) is object:
            return self._keep(value)
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, CellType):
            with suppress(ValueError):  # it is empty
                return CellType, (), [value.cell_contents], None, None, _fill_cell
            return CellType, ()
        if isinstance(value, MethodType):
            return MethodType, (value.__func__, value.__self__)
        if self._rng is not None and type(value) in GENERATORS:
            make = np.random.default_rng if isinstance(value, np.random.Generator) else type(value)
            return self._keep(make(int(self._rng.integers(SMALL_SEEDS))))
        if hasattr(type(value), "__del__"):
            raise TypeError("its copy would release what the original still uses")
        if "_ezpickle_args" in getattr(value, "__dict__", ()):
            return _blank, (type(value),), vars(value), None, None, _fill_attributes
        return NotImplemented

    def _function(self, function: FunctionType) -> tuple[Any, ...]:
        """A function may hold state in its closure and its defaults."""
        if not (function.__closure__ or function.__defaults__ or function.__kwdefaults__):
            return self._keep(function)
        self.kept.append(function)
        parts = (function.__closure__, function.__defaults__, function.__kwdefaults__)
        return _function_like, (_Kept(len(self.kept) - 1), *parts), vars(function), None, None, _fill_attributes


class _Kept:
    def __init__(self, index: int) -> None:
        self._index = index

    def __reduce__(self) -> tuple[Any, ...]:
        return _kept, (self._index,)


class _Reader(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, kept: list[Any]) -> None:
        super().__init__(file)
        self._kept = kept

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == (__name__, _kept.__name__):
            return self._kept.__getitem__
        return super().find_class(module, name)


def _function_like(original: FunctionType, closure: Any, defaults: Any, keyword_defaults: Any) -> FunctionType:
    function = FunctionType(original.__code__, original.__globals__, original.__name__, defaults, closure)
    function.__kwdefaults__ = keyword_defaults
    return function


def _blank(kind: type) -> Any:
    return object.__new__(kind)


def _fill_cell(cell: CellType, contents: list[Any]) -> None:
    cell.cell_contents = contents[0]


def _fill_attributes(value: Any, attributes: dict[str, Any]) -> None:
    vars(value).update(attributes)
