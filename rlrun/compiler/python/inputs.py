"""The data that compiled code reads from its arguments, and how one call's values reach it as a buffer of words."""

import ctypes
import inspect
import struct
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import cache
from typing import Any

import numpy as np

from rlrun.compiler.origin import is_users
from rlrun.compiler.python.builder import TYPES
from rlrun.compiler.python.memory import Memory
from rlrun.compiler.python.values import Array, Generator, Number, PythonObject, describe, is_number, kind_of, types_of
from rlrun.compiler.python.variables import NumberVariable

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_FORMATS = {bool: "q", int: "q", float: "d"}
_SHARED = "It belongs to a module or a class, so all runs would share it. Make it in __init__, or copy it"


@dataclass(frozen=True)
class Binding:
    """What belongs to one compiled form of a function. Each function here takes a call's arguments."""

    fits: Callable[[tuple[Any, ...]], bool]
    words: Callable[[tuple[Any, ...]], tuple[Any, ...]]
    layout: struct.Struct
    write_back: Callable[[tuple[Any, ...], tuple[Any, ...]], None]  # also takes the words that the code left
    callbacks: Callable[[tuple[Any, ...]], tuple[Callable[..., None], ...]]


class Inputs:
    """Notes each thing that the code reads as a Python expression, so that later calls repeat only those reads."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self._known: list[Any] = []
        self._conditions: list[str] = []
        self._words: list[str] = ["0.0"]  # the first is for the result
        self._format = "d"
        self._objects: dict[int, PythonObject] = {}
        self._changed: dict[str, NumberVariable] = {}
        self._callbacks: list[str] = []

    def name(self, value: Any) -> str:
        """An expression for an object that is the same in every call."""
        self._known.append(value)
        return f"known[{len(self._known) - 1}]"

    def read(self, value: Any, path: str, fixed: bool = False, is_shared: bool = False) -> Any:
        """Its stand-in. Whatever the code depends on becomes a condition for using it again.

        `fixed` puts whole numbers and lengths into the code. What `is_shared` by all runs cannot be changed.
        """
        is_flag = isinstance(value, bool | np.bool_) and path not in self.memory.learned
        if isinstance(value, str) or (fixed and isinstance(value, int) and path not in self.memory.learned):
            self._conditions.append(f"type({path}) is {self.name(type(value))} and {path} == {self.name(value)}")
            return value
        is_code = inspect.ismodule(value) or inspect.isroutine(value) or isinstance(value, type | np.ufunc)
        if is_flag or is_code or value is None or isinstance(value, Enum | np.dtype):
            self._conditions.append(f"{path} is {self.name(value)}")
            return value
        self._conditions.append(f"type({path}) is {self.name(type(value))}")
        if is_number(value):
            return self._number(value, path)
        if isinstance(value, np.ndarray):
            return self._array(value, path, fixed, is_shared)
        if isinstance(value, np.random.Generator):
            if is_shared:
                raise TypeError("all runs would share this generator, so none would repeat. Use the argument `rng`")
            return Generator(self._pointer(f"capsule_pointer({path}.bit_generator.capsule, b'BitGenerator')"))
        if type(value) in (tuple, list):
            self._conditions.append(f"len({path}) == {len(value)}")
            items = [self.read(item, f"{path}[{index}]", fixed, is_shared) for index, item in enumerate(value)]
            return type(value)(items)
        if type(value) is dict:
            self._conditions.append(f"list({path}) == {self.name(list(value))}")
            return {key: self.read(item, f"{path}[{self.name(key)}]", fixed, is_shared) for key, item in value.items()}
        found = self._objects.setdefault(id(value), PythonObject(value, path))
        found.is_shared |= is_shared
        if found.path != path:
            self._conditions.append(f"{path} is {found.path}")
        return found

    def watch(self, function: Any) -> None:
        """IPython's autoreload changes a function in place."""
        for part in ("__code__", "__defaults__", "__kwdefaults__"):
            self._conditions.append(f"{self.name(function)}.{part} is {self.name(getattr(function, part))}")

    def member(self, cls: type, name: str) -> Any:
        """A notebook may replace a method of its class."""
        member = inspect.getattr_static(cls, name, None)
        if is_users(cls) and member is not None:
            found = f"{self.name(inspect.getattr_static)}({self.name(cls)}, {name!r}, None)"
            self._conditions.append(f"{found} is {self.name(member)}")
        return member

    def shared(self, value: Any, path: str) -> Any:
        """What a module or a class holds. All runs see the same, so none may change it."""
        return self.read(value, path, fixed=True, is_shared=True)

    def attribute(self, owner: PythonObject, name: str) -> Any:
        if name not in owner.fields:
            owner.fields[name] = self._read_attribute(owner, name)
        found = owner.fields[name]
        return found.get() if isinstance(found, NumberVariable) else found

    def _read_attribute(self, owner: PythonObject, name: str) -> Any:
        cls: type = type(owner.value)
        path, value = f"{owner.path}.{name}", getattr(owner.value, name)
        if is_number(value):
            value = self.read(value, path, fixed=name in _constant_attributes(cls))
            return self._variable(value, path, keeps_types=is_users(cls)) if isinstance(value, Number) else value
        if owner.is_shared or (is_users(cls) and value is getattr(cls, name, None)):
            return self.shared(value, path)
        fixed = name in _constant_attributes(cls) or (is_users(cls) and isinstance(value, np.ndarray))
        return self.read(value, path, fixed)

    def assign(self, owner: PythonObject, name: str, value: Any) -> None:
        cls: Any = type(owner.value)
        if owner.is_shared:
            raise TypeError("this object belongs to a module, so all runs would share it. Make it in __init__")
        has_setter = isinstance(self.member(cls, name), property) or inspect.isfunction(cls.__setattr__)
        if has_setter or isinstance(owner.value, tuple):
            raise TypeError(f"only a plain attribute can be assigned to, and {describe(owner)}'s .{name} is none")
        if not hasattr(owner.value, name):
            raise AttributeError(f"{describe(owner)} has no .{name} yet. Give it a first value in __init__")
        old, path = self.attribute(owner, name), f"{owner.path}.{name}"
        variable = owner.fields[name]
        is_flag = isinstance(old, bool | np.bool_)  # one that changes is data after all
        if isinstance(old, Array):
            raise TypeError(f".{name} is an array, which can only be changed in place. So write .{name}[:] = ...")
        if not is_number(value):
            raise TypeError(
                f"only a number can be assigned to .{name}, not {describe(value)}. In place of None, use a number such "
                f"as -1. For an array, make it in __init__ and write .{name}[:] = ..."
            )
        if not (is_flag or isinstance(variable, NumberVariable)):
            raise TypeError(f".{name} starts as {describe(old)}. Start it as a number in __init__, such as -1")
        if is_flag or not variable.can_hold(value):
            self.memory.learn(path, value)
            return
        variable.set(value)
        self._changed[path] = variable

    def callback(self, owner: PythonObject, name: str) -> int:
        self._callbacks.append(f"{owner.path}.{name}")
        return len(self._callbacks) - 1

    def finish(self) -> Binding:
        """Store the changed attributes in the current block, and turn the notes into functions."""
        memory, kinds, assignments = self.memory, list(self._format), ["pass"]
        for path, variable in self._changed.items():
            value = variable.get()
            kinds.append(_FORMATS[value.kind])
            self._words.append("0")
            place = self._place(len(kinds) - 1)
            memory.do(f"store {memory.operand(value, float if value.kind is float else int)}, ptr {place}")
            types = types_of(value)
            cls = next(iter(types)) if len(types) == 1 else value.kind
            assignments.append(f"{path} = {self.name(cls)}(words[{len(kinds) - 1}])")
        objects = "".join(f"id({given.path}), " for given in self._objects.values())
        conditions = [*self._conditions, f"len({{0, {objects}}}) == {len(self._objects) + 1}"]
        names = {"known": self._known, "capsule_pointer": _capsule_pointer}
        exec(
            f"def fits(arguments): return {' and '.join(conditions)}\n"
            f"def words(arguments): return ({', '.join(self._words)},)\n"
            f"def write_back(arguments, words): {'; '.join(assignments)}\n"
            f"def callbacks(arguments): return ({''.join(f'{one}, ' for one in self._callbacks)})",
            names,
        )
        functions: Any = names
        layout = struct.Struct("".join(kinds))
        return Binding(functions["fits"], functions["words"], layout, functions["write_back"], functions["callbacks"])

    def _place(self, word: int) -> str:
        return self.memory.emit(f"getelementptr i64, ptr %words, i64 {word}", at_entry=True)

    def _load(self, expression: str, form: str, llvm_type: str) -> str:
        self._words.append(expression)
        self._format += form
        return self.memory.emit(f"load {llvm_type}, ptr {self._place(len(self._words) - 1)}", at_entry=True)

    def _number(self, value: Any, path: str) -> Number:
        kind = kind_of(value)
        if kind is int and not -(2**63) <= value < 2**63:
            raise OverflowError(f"{path.rpartition('.')[2]} must fit in 64 bits. Use a float")
        if kind is bool:
            register = self.memory.emit(f"trunc i64 {self._load(f'int({path})', 'q', 'i64')} to i1", at_entry=True)
        else:
            register = self._load(path, _FORMATS[kind], TYPES[kind])
        return Number(kind, register, types_of(value))

    def _pointer(self, expression: str) -> str:
        return self._load(expression, "Q", "ptr")

    def _array(self, array: np.ndarray[Any, Any], path: str, fixed: bool, is_shared: bool) -> Array:
        name = path.rpartition(".")[2]
        if type(array) not in (np.ndarray, np.recarray, np.memmap) or not array.dtype.isnative:
            raise TypeError(f"{name} must be a plain NumPy array. Use np.array(..., dtype=float)")
        if not array.flags.c_contiguous or not array.ndim:
            raise TypeError(f"{name} must be a contiguous array. Use np.ascontiguousarray")
        self._conditions.append(f"{path}.dtype == {self.name(array.dtype)} and {path}.flags.c_contiguous")
        if fixed:
            self._conditions.append(f"{path}.shape == {array.shape}")
            self._conditions.append(f"{path}.flags.writeable == {array.flags.writeable}")
            length: Any = len(array)
        else:
            self._conditions.append(f"{path}.shape[1:] == {array.shape[1:]}")
            length = self._number(len(array), f"len({path})")
        read_only = None
        if is_shared:
            read_only = _SHARED
        elif not array.flags.writeable:
            read_only = "It is read-only. Copy it"
        return Array(self._pointer(f"{path}.ctypes.data"), array.dtype, (length, *array.shape[1:]), read_only=read_only)

    def _variable(self, value: Number, path: str, keeps_types: bool) -> NumberVariable:
        """An attribute lives in a register during the call. It is set in the first block, before any other."""
        memory = self.memory
        variable = NumberVariable(memory, [value, *memory.learned.get(path, [])], keeps_types)
        current, memory.block = memory.block, "setup"
        memory.blocks.setdefault("setup", [])
        variable.set(memory.convert(value, variable.kind))
        memory.block = current
        return variable


@cache
def _constant_attributes(cls: type) -> set[str]:
    annotations = (item for base in cls.__mro__ for item in inspect.get_annotations(base).items())
    return {name for name, annotation in annotations if getattr(annotation, "__metadata__", ()) == ("constant",)}
