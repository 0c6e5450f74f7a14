"""`x.name`, and the names that a function finds outside itself."""

import builtins
import inspect
from typing import Any

import numpy as np

from rlrun.compiler.origin import is_users
from rlrun.compiler.python.indexing import Indexing
from rlrun.compiler.python.inputs import Inputs
from rlrun.compiler.python.values import (
    INT,
    Array,
    Generator,
    Instance,
    Method,
    PythonObject,
    Record,
    describe,
    is_constant,
    kind_of,
    python_type,
)


class Attributes(Indexing):
    def __init__(self, learned: dict[Any, list[Any]]) -> None:
        super().__init__(learned)
        self.inputs = Inputs(self)

    def attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner, Record):
            return self.read(self.field(owner, name))
        if isinstance(owner, Array):
            return self._of_array(owner, name)
        if isinstance(owner, Generator):
            return _method(np.random.Generator, owner, name)
        if isinstance(owner, dict) and name in ("items", "values", "keys"):
            return _method(dict, owner, name)
        if isinstance(owner, Instance | PythonObject):
            return self._of_object(owner, name)
        if not is_constant(owner):
            raise AttributeError(f"{describe(owner)} has no .{name} that can be compiled")
        value = getattr(owner, name)
        if _may_change(owner):
            return self.inputs.shared(value, f"{self.inputs.name(owner)}.{name}")
        return value

    def _of_array(self, array: Array, name: str) -> Any:
        if name == "shape":
            return tuple(self.typed(length, INT) for length in array.shape)
        if name == "size":
            return self.typed(self.flat(array).shape[0], INT)
        if name == "ndim":
            return len(array.shape)
        return _method(np.ndarray, array, name)

    def _of_object(self, owner: Instance | PythonObject, name: str) -> Any:
        member = self.inputs.member(python_type(owner), name)
        if isinstance(member, property):
            return self.invoke(member.fget, [owner], {})
        is_own = isinstance(owner, PythonObject) and name in getattr(owner.value, "__dict__", ())
        if inspect.isfunction(member) and not is_own:
            return Method(member, owner)
        if isinstance(owner, PythonObject):
            return self.inputs.attribute(owner, name)
        return owner.fields[name] if name in owner.fields else self.attribute(owner.cls, name)

    def set_field(self, record: Record, name: str, value: Any) -> None:
        place = self.field(record, name)
        if self.in_users_code and not record.is_users and kind_of(place) is int:
            raise TypeError(f"rlrun uses a step's {name} as an index, so it cannot be changed. Keep a copy of your own")
        self.set_item(place, (), value)

    def outer_name(self, function: Any, name: str) -> Any:
        """A name of an enclosing function, of the module, or of Python itself."""
        code = function.__code__
        if name in code.co_freevars:
            cell = function.__closure__[code.co_freevars.index(name)]
            return self.inputs.shared(cell.cell_contents, f"{self.inputs.name(cell)}.cell_contents")
        if name not in function.__globals__:
            if not hasattr(builtins, name):
                raise NameError(f"the name {name} is not defined")
            return getattr(builtins, name)
        value = function.__globals__[name]
        if is_users(function) or isinstance(value, np.ndarray):  # these can change from one call to the next
            return self.inputs.shared(value, f"{self.inputs.name(function.__globals__)}[{name!r}]")
        return value


def _method(cls: type, owner: Any, name: str) -> Method:
    member = getattr(cls, name)
    if not callable(member):
        raise AttributeError(f"{describe(owner)} has no .{name} that can be compiled")
    return Method(member, owner)


def _may_change(owner: Any) -> bool:
    """Whether its attributes can differ from one call to the next."""
    if inspect.ismodule(owner):
        return owner.__name__ not in ("numpy", "math")
    return (inspect.isclass(owner) or inspect.isfunction(owner)) and is_users(owner)
