"""`x.name`, and the names that a function finds outside itself."""

import builtins
import inspect
from types import FunctionType

import numpy as np

from rlrun.compiler.origin import is_users
from rlrun.compiler.python.indexing import Indexing
from rlrun.compiler.python.inputs import Inputs
from rlrun.compiler.python.kinds import INT, kind_of
from rlrun.compiler.python.memory import LateValues
from rlrun.compiler.python.values import (
    Array,
    Instance,
    Method,
    PythonObject,
    RandomGenerator,
    Record,
    Value,
    describe,
    is_constant,
    python_type,
)


class Attributes(Indexing):
    """The layer of the compiler that handles attributes, and so is the first to read objects from Python."""

    def __init__(self, late_values: LateValues) -> None:
        super().__init__(late_values)
        self.inputs = Inputs(self)

    def attribute(self, owner: Value, name: str) -> Value:
        if isinstance(owner, Record):
            return self.read(self.field(owner, name))
        if isinstance(owner, Array):
            return self._of_array(owner, name)
        if isinstance(owner, RandomGenerator):
            return _method(np.random.Generator, owner, name)
        if isinstance(owner, dict) and name in ("items", "values", "keys"):
            return _method(dict, owner, name)
        if isinstance(owner, Instance | PythonObject):
            return self._of_object(owner, name)
        if not is_constant(owner):
            raise _no_such_attribute(owner, name)
        value = getattr(owner, name)
        if _may_change(owner):
            return self.inputs.shared(value, f"{self.inputs.path_to(owner)}.{name}")
        return value

    def _of_array(self, array: Array, name: str) -> Value:
        if name == "shape":
            return tuple(self.typed(length, INT) for length in array.shape)
        if name == "size":
            return self.typed(self.flat(array).length, INT)
        if name == "ndim":
            return len(array.shape)
        return _method(np.ndarray, array, name)

    def _of_object(self, owner: Instance | PythonObject, name: str) -> Value:
        """Look it up in Python's order: a property, then what the object holds itself, and then its class."""
        member = self.inputs.class_member(python_type(owner), name)
        if isinstance(member, property):
            return self.invoke(member.fget, owner)
        holds_it = isinstance(owner, PythonObject) and name in getattr(owner.value, "__dict__", ())
        if inspect.isfunction(member) and not holds_it:
            return Method(member, owner)
        if isinstance(owner, PythonObject):
            return self.inputs.attribute(owner, name)
        if name in owner.fields:
            return owner.fields[name]
        return self.attribute(owner.cls, name)

    def set_field(self, record: Record, name: Value, value: Value) -> None:
        """Compile `record.name = value`."""
        place = self.field(record, name)
        if self.in_users_code and not record.is_users and kind_of(place) is int:
            raise TypeError(f"rlrun uses a step's {name} as an index, so it cannot be changed. Keep a copy of your own")
        self.set_item(place, (), value)

    def outer_name(self, function: FunctionType, name: str) -> Value:
        """Read a name of an enclosing function, of the module, or of Python itself."""
        enclosing_names = function.__code__.co_freevars
        if function.__closure__ and name in enclosing_names:
            cell = function.__closure__[enclosing_names.index(name)]
            return self.inputs.shared(cell.cell_contents, f"{self.inputs.path_to(cell)}.cell_contents")
        if name in function.__globals__:
            value = function.__globals__[name]
            if is_users(function) or isinstance(value, np.ndarray):  # these can change from one call to the next
                return self.inputs.shared(value, f"{self.inputs.path_to(function.__globals__)}[{name!r}]")
            return value
        if hasattr(builtins, name):
            return getattr(builtins, name)
        raise NameError(f"the name {name} is not defined")


def _method(cls: type, owner: Value, name: str) -> Method:
    member = getattr(cls, name)
    if not callable(member):
        raise _no_such_attribute(owner, name)
    return Method(member, owner)


def _no_such_attribute(owner: Value, name: str) -> AttributeError:
    return AttributeError(f"{describe(owner)} has no .{name} that can be compiled")


def _may_change(owner: Value) -> bool:
    """Whether a constant's attributes can differ from one call to the next."""
    if inspect.ismodule(owner):
        return owner.__name__ not in ("numpy", "math")
    if inspect.isclass(owner) or inspect.isfunction(owner):
        return is_users(owner)
    return False
