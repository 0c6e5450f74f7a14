"""The data that compiled code reads from its arguments, and how one call's values reach it as a buffer of words."""

import ctypes
import inspect
import struct
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum
from functools import cache
from typing import Any

import numpy as np

from rlrun.compiler.builder import TYPES
from rlrun.compiler.memory import Memory, Variable, Widened
from rlrun.compiler.source import is_users
from rlrun.compiler.values import Array, Generator, Given, Number, is_number, kind_of

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_FORMATS = {bool: "q", int: "q", float: "d"}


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
        self._objects: dict[int, Given] = {}
        self._changed: dict[str, Variable] = {}
        self._callbacks: list[str] = []

    def name(self, value: Any) -> str:
        """An expression for an object that is the same in every call."""
        self._known.append(value)
        return f"known[{len(self._known) - 1}]"

    def read(self, value: Any, path: str, fixed: bool = False) -> Any:
        """Its stand-in. Whatever the code depends on becomes a condition for using it again."""
        is_flag = isinstance(value, bool | np.bool_) and (path,) not in self.memory.kinds
        if isinstance(value, str) or (fixed and isinstance(value, int)):
            self._conditions.append(f"type({path}) is {self.name(type(value))} and {path} == {self.name(value)}")
            return value
        is_code = inspect.ismodule(value) or inspect.isroutine(value) or isinstance(value, type | np.ufunc)
        if is_flag or is_code or value is None or isinstance(value, Enum | np.dtype):
            self._conditions.append(f"{path} is {self.name(value)}")
            return value
        self._conditions.append(f"type({path}) is {self.name(type(value))}")
        if is_number(value):
            return self._word(path, kind_of(value))
        if isinstance(value, np.ndarray):
            return self._array(value, path, fixed)
        if isinstance(value, np.random.Generator):
            return Generator(self._pointer(f"capsule_pointer({path}.bit_generator.capsule, b'BitGenerator')"))
        if type(value) in (tuple, list):
            self._conditions.append(f"len({path}) == {len(value)}")
            return tuple(self.read(item, f"{path}[{index}]", fixed) for index, item in enumerate(value))
        if type(value) is dict:
            self._conditions.append(f"list({path}) == {self.name(list(value))}")
            return {key: self.read(item, f"{path}[{self.name(key)}]", fixed) for key, item in value.items()}
        given = self._objects.setdefault(id(value), Given(value, path))
        if given.path != path:
            self._conditions.append(f"{path} is {given.path}")
        return given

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
        if isinstance(value, np.random.Generator):
            raise TypeError("all runs would share this generator, and none could be repeated. Use the argument `rng`")
        found = self.read(value, path, fixed=True)
        if isinstance(found, Given):
            found.is_shared = True
        return replace(found, is_writable=False) if isinstance(found, Array) else found

    def attribute(self, owner: Given, name: str) -> Any:
        if name not in owner.fields:
            cls: type = type(owner.value)
            path, value = f"{owner.path}.{name}", getattr(owner.value, name)
            fixed = name in _constant_attributes(cls) or (is_users(cls) and isinstance(value, np.ndarray))
            of_class = is_users(cls) and isinstance(value, np.ndarray) and value is getattr(cls, name, None)
            is_shared = of_class or (owner.is_shared and not is_number(value))
            value = self.shared(value, path) if is_shared else self.read(value, path, fixed)
            owner.fields[name] = self._variable(value, path) if isinstance(value, Number) else value
        found = owner.fields[name]
        return found.get() if isinstance(found, Variable) else found

    def assign(self, owner: Given, name: str, value: Any) -> None:
        old, path = self.attribute(owner, name), f"{owner.path}.{name}"
        if owner.is_shared:
            raise TypeError("this object belongs to a module, so all runs would share it. Make it in __init__")
        if isinstance(old, bool | np.bool_):  # a flag that changes is data after all
            self.memory.kinds[path,] = bool
            raise Widened
        if not isinstance(variable := owner.fields[name], Variable):
            raise TypeError(f"only a number can be assigned to an attribute. For an array, write .{name}[:] = ...")
        variable.set(value)
        self._changed[path] = variable

    def callback(self, owner: Given, name: str) -> int:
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
            assignments.append(f"{path} = {value.kind.__name__}(words[{len(kinds) - 1}])")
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

    def _word(self, expression: str, kind: type) -> Number:
        if kind is bool:
            return Number(
                bool, self.memory.emit(f"trunc i64 {self._load(f'int({expression})', 'q', 'i64')} to i1", True)
            )
        return Number(kind, self._load(expression, _FORMATS[kind], TYPES[kind]))

    def _pointer(self, expression: str) -> str:
        return self._load(expression, "Q", "ptr")

    def _array(self, array: np.ndarray[Any, Any], path: str, fixed: bool) -> Array:
        if not array.flags.c_contiguous or not array.ndim:
            raise TypeError(f"{path.rpartition('.')[2]} must be a contiguous array. Use np.ascontiguousarray")
        self._conditions.append(f"{path}.dtype == {self.name(array.dtype)} and {path}.flags.c_contiguous")
        self._conditions.append(f"{path}.shape == {array.shape}" if fixed else f"{path}.shape[1:] == {array.shape[1:]}")
        shape = array.shape if fixed else (self._word(f"len({path})", int), *array.shape[1:])
        found = Array(self._pointer(f"{path}.ctypes.data"), array.dtype, shape)
        return replace(found, is_writable=array.flags.writeable)

    def _variable(self, value: Number, path: str) -> Variable:
        """An attribute lives in a register during the call. It is set in the first block, before any other."""
        memory = self.memory
        current, memory.block = memory.block, "setup"
        memory.blocks.setdefault("setup", [])
        variable = Variable(memory, (path,), value)
        variable.set(value)
        memory.block = current
        return variable


@cache
def _constant_attributes(cls: type) -> set[str]:
    annotations = (item for base in cls.__mro__ for item in inspect.get_annotations(base).items())
    return {name for name, annotation in annotations if getattr(annotation, "__metadata__", ()) == ("constant",)}
