"""Stand-ins for what compiled code reads from Python: its arguments, their attributes, and what modules hold."""

import inspect
from dataclasses import replace
from enum import Enum
from functools import cache
from types import FunctionType
from typing import Any

import numpy as np

from rlrun.compiler.origin import is_users
from rlrun.compiler.python.binding import Binding, BindingWriter
from rlrun.compiler.python.builder import TYPES
from rlrun.compiler.python.kinds import kind_of, types_of
from rlrun.compiler.python.memory import Memory
from rlrun.compiler.python.values import (
    Array,
    Number,
    PythonObject,
    RandomGenerator,
    Scalar,
    Value,
    describe,
    has_method,
    is_number,
    is_tuple_or_list,
)
from rlrun.compiler.python.variables import NumberVariable

SETUP_BLOCK = "setup"  # it runs before all others
_STRUCT_FORMATS = {bool: "q", int: "q", float: "d"}
_SHARED = "It belongs to a module or a class, so all runs would share it. Make it in __init__, or copy it"


class Inputs(BindingWriter):
    """Makes the stand-ins. Whatever the code depends on becomes a condition for using it again."""

    def __init__(self, memory: Memory) -> None:
        super().__init__()
        self.memory = memory
        self._objects: dict[int, PythonObject] = {}  # by id, so that an object has one stand-in however it is reached
        self._attributes: dict[str, Value | NumberVariable] = {}  # those that have been read, by path
        self._changed: dict[str, NumberVariable] = {}
        self._number_words: dict[str, int] = {}  # the position of each number among the words, by path
        self._generator_paths: dict[int, str] = {}  # by id, as for objects
        self._generator_stand_ins: dict[int, RandomGenerator] = {}

    def read(self, value: Any, path: str, fixed: bool = False, is_shared: bool = False) -> Value:
        """What stands for the Python object at a path.

        `fixed` puts whole numbers and lengths into the code. What `is_shared` by all runs cannot be changed.
        """
        is_assigned = path in self.memory.late_values  # then even a flag or a fixed number is data
        if isinstance(value, str) or (fixed and isinstance(value, int) and not is_assigned):
            self._require_type(value, path)
            self.require(f"{path} == {self.path_to(value)}")
            return value
        if _is_known_by_identity(value) or (_is_flag(value) and not is_assigned):
            self.require(f"{path} is {self.path_to(value)}")
            return value

        self._require_type(value, path)
        if is_number(value):
            return self._number(value, path)
        if isinstance(value, np.ndarray):
            return self._array(value, path, fixed, is_shared)
        if isinstance(value, np.random.Generator):
            if is_shared:
                raise TypeError("all runs would share this generator, so none would repeat. Use the argument `rng`")
            return self._generator(value, path)
        if is_tuple_or_list(value):
            self.require(f"len({path}) == {len(value)}")
            items = [self.read(item, f"{path}[{index}]", fixed, is_shared) for index, item in enumerate(value)]
            return type(value)(items)
        if type(value) is dict:
            self.require(f"list({path}) == {self.path_to(list(value))}")
            return {key: self.read(value[key], f"{path}[{self.path_to(key)}]", fixed, is_shared) for key in value}
        return self._object(value, path, is_shared)

    def shared(self, value: object, path: str) -> Value:
        """What stands for something that a module or a class holds. All runs see the same, so none may change it."""
        return self.read(value, path, fixed=True, is_shared=True)

    def _require_type(self, value: object, path: str) -> None:
        self.require(f"type({path}) is {self.path_to(type(value))}")

    def _object(self, value: object, path: str, is_shared: bool) -> PythonObject:
        found = self._objects.setdefault(id(value), PythonObject(value, path))
        if is_shared:
            found.is_shared = True
        if found.path != path:
            self.require(f"{path} is {found.path}")
        return found

    def _generator(self, rng: np.random.Generator, path: str) -> RandomGenerator:
        if type(rng.bit_generator) is not np.random.PCG64:
            raise TypeError(f"{_last_name(path)} must be a generator from np.random.default_rng. Or use engine=numpy")
        first_path = self._generator_paths.setdefault(id(rng), path)
        if first_path == path:
            self.require(f"type({path}.bit_generator) is {self.path_to(np.random.PCG64)}")
            self._generator_stand_ins[id(rng)] = RandomGenerator(self._place_of_word(self.add_generator(path)))
        else:
            self.require(f"{path} is {first_path}")
        return self._generator_stand_ins[id(rng)]

    def _number(self, value: Any, path: str) -> Number:
        kind = kind_of(value)
        if kind is int and not -(2**63) <= value < 2**63:
            raise OverflowError(f"{_last_name(path)} must fit in 64 bits. Use a float")
        return Number(kind, self._load_number(path, kind), types_of(value))

    def _load_number(self, path: str, kind: type) -> str:
        """Give the kernel a number as one of some kind, and return the register that it loads this into."""
        position = self.add_word(f"{kind.__name__}({path})", _STRUCT_FORMATS[kind])
        self._number_words[path] = position
        if kind is bool:
            return self.memory.emit(f"trunc i64 {self._load(position, 'i64')} to i1", at_entry=True)
        return self._load(position, TYPES[kind])

    def _array(self, array: np.ndarray, path: str, fixed: bool, is_shared: bool) -> Array:
        if type(array) not in (np.ndarray, np.recarray, np.memmap) or not array.dtype.isnative:
            raise TypeError(f"{_last_name(path)} must be a plain NumPy array. Use np.array(..., dtype=float)")
        if not array.flags.c_contiguous or not array.ndim:
            raise TypeError(f"{_last_name(path)} must be a contiguous array. Use np.ascontiguousarray")
        self.require(f"{path}.dtype == {self.path_to(array.dtype)}")
        self.require(f"{path}.flags.c_contiguous")
        length: Scalar
        if fixed:
            self.require(f"{path}.shape == {array.shape}")
            self.require(f"{path}.flags.writeable == {array.flags.writeable}")
            length = len(array)
        else:
            self.require(f"{path}.shape[1:] == {array.shape[1:]}")
            length = self._number(len(array), f"len({path})")
        read_only = None
        if is_shared:
            read_only = _SHARED
        elif not array.flags.writeable:
            read_only = "It is read-only. Copy it"
        pointer = self._load(self.add_array(path, is_shared), "ptr")
        return Array(pointer, array.dtype, (length, *array.shape[1:]), read_only=read_only)

    def _load(self, position: int, llvm_type: str) -> str:
        return self.memory.emit(f"load {llvm_type}, ptr {self._place_of_word(position)}", at_entry=True)

    def _place_of_word(self, position: int) -> str:
        return self.memory.emit(f"getelementptr i64, ptr %words, i64 {position}", at_entry=True)

    # A notebook can change code between two calls

    def watch(self, function: FunctionType) -> None:
        """Compile again if a function is changed in place, as IPython's autoreload does."""
        for part in ("__code__", "__defaults__", "__kwdefaults__"):
            self.require(f"{self.path_to(function)}.{part} is {self.path_to(getattr(function, part))}")

    def class_member(self, cls: type, name: str) -> object:
        """What a class has under a name, or None. If a user replaces it, the code is compiled again."""
        member = inspect.getattr_static(cls, name, None)
        if is_users(cls) and member is not None:
            look_up = f"{self.path_to(inspect.getattr_static)}({self.path_to(cls)}, {name!r}, None)"
            self.require(f"{look_up} is {self.path_to(member)}")
        return member

    # Attributes. A number lives in a variable during the call, and goes back to its object at the end

    def attribute(self, owner: PythonObject, name: str) -> Value:
        """Compile `owner.name`, for an attribute that is neither a method nor a property."""
        path = f"{owner.path}.{name}"
        if path not in self._attributes:
            self._attributes[path] = self._read_attribute(owner, name, path)
        found = self._attributes[path]
        return found.get() if isinstance(found, NumberVariable) else found

    def _read_attribute(self, owner: PythonObject, name: str, path: str) -> Value | NumberVariable:
        cls: type = type(owner.value)
        value = getattr(owner.value, name)
        is_marked_constant = name in _marked_attributes(cls, "constant")
        if is_number(value):
            number = self.read(value, path, fixed=is_marked_constant)
            if isinstance(number, Number):
                return self._variable(number, path, keeps_types=is_users(cls))
            return number
        belongs_to_class = is_users(cls) and value is getattr(cls, name, None)
        if owner.is_shared or belongs_to_class:
            return self.shared(value, path)
        is_users_array = is_users(cls) and isinstance(value, np.ndarray)
        found = self.read(value, path, fixed=is_marked_constant or is_users_array)
        if isinstance(found, Array) and name in _marked_attributes(cls, "separate"):
            return replace(found, region=f"{cls.__name__}.{name}")
        return found

    def _variable(self, first_value: Number, path: str, keeps_types: bool) -> NumberVariable:
        """A variable for an attribute, which has its first value before any other code runs."""
        memory = self.memory
        late_values = memory.late_values.get(path, [])
        variable = NumberVariable(memory, [first_value, *late_values], keeps_types)
        if variable.kind is not first_value.kind:  # its word must be able to hold the later values too
            first_value = Number(variable.kind, self._load_number(path, variable.kind))
        current = memory.block
        memory.block = SETUP_BLOCK
        memory.blocks.setdefault(SETUP_BLOCK, [])
        variable.set(first_value)
        memory.block = current
        return variable

    def set_attribute(self, owner: PythonObject, name: str, value: Value) -> None:
        """Compile `owner.name = value`, which works for numbers only."""
        self._refuse_unless_plain(owner, name)
        old = self.attribute(owner, name)
        if isinstance(old, Array):
            raise TypeError(f".{name} is an array, which can only be changed in place. So write .{name}[:] = ...")
        if not is_number(value):
            raise TypeError(
                f"only a number can be assigned to .{name}, not {describe(value)}. In place of None, use a number such "
                f"as -1. For an array, make it in __init__ and write .{name}[:] = ..."
            )
        path = f"{owner.path}.{name}"
        variable = self._attributes[path]
        if _is_flag(old):  # one that changes is data after all
            self.memory.note_late_value(path, value)
        elif not isinstance(variable, NumberVariable):
            raise TypeError(f".{name} starts as {describe(old)}. Start it as a number in __init__, such as -1")
        elif not variable.can_hold(value):
            self.memory.note_late_value(path, value)
        else:
            variable.set(value)
            self._changed[path] = variable

    def _refuse_unless_plain(self, owner: PythonObject, name: str) -> None:
        if owner.is_shared:
            raise TypeError("this object belongs to a module, so all runs would share it. Make it in __init__")
        is_property = isinstance(self.class_member(type(owner.value), name), property)
        if is_property or has_method(owner, "__setattr__") or isinstance(owner.value, tuple):
            raise TypeError(f"only a plain attribute can be assigned to, and {describe(owner)}'s .{name} is none")
        if not hasattr(owner.value, name):
            raise AttributeError(f"{describe(owner)} has no .{name} yet. Give it a first value in __init__")

    def finish(self) -> Binding:
        """Store the changed attributes, in the current block, and turn the notes into functions."""
        for path, variable in self._changed.items():
            number = variable.get()
            position = self._number_words[path]
            self.note_changed_word(path, _type_in_python(number), position)
            word_kind = float if number.kind is float else int
            self.memory.set_slot(self._place_of_word(position), number, word_kind)
        # Objects that were distinct must be so again, since each has variables of its own.
        paths = [one.path for one in self._objects.values()] + list(self._generator_paths.values())
        ids = ", ".join(f"id({path})" for path in paths)
        self.require(f"len(set([{ids}])) == {len(paths)}")
        return super().finish()


def _is_flag(value: object) -> bool:
    return isinstance(value, bool | np.bool_)


def _is_known_by_identity(value: object) -> bool:
    """Whether it is no data, and `is` tells whether a later call has the same."""
    if value is None or isinstance(value, Enum | np.dtype):
        return True
    return inspect.ismodule(value) or inspect.isroutine(value) or isinstance(value, type | np.ufunc)


def _type_in_python(number: Number) -> type:
    """The type that a changed attribute gets: its only one, or else Python's own for its kind."""
    types = types_of(number)
    if len(types) > 1:
        return number.kind
    [cls] = types
    return cls


def _last_name(path: str) -> str:
    return path.rpartition(".")[2]


@cache
def _marked_attributes(cls: type, marker: str) -> set[str]:
    """The names of the attributes that are annotated with a marker, such as `Constant`'s "constant"."""
    names = set()
    for base in cls.__mro__:
        for name, annotation in inspect.get_annotations(base).items():
            if marker in getattr(annotation, "__metadata__", ()):
                names.add(name)
    return names
