"""Room for a value that differs from path to path. A variable is made for some examples, and holds all like them."""

from dataclasses import replace
from typing import Any

import numpy as np

from rlrun.compiler.python.builder import TYPES
from rlrun.compiler.python.memory import Memory, capacity_of, code_of, dtype_for, stride_of
from rlrun.compiler.python.values import (
    Array,
    Instance,
    Number,
    Record,
    Tag,
    Types,
    describe,
    is_constant,
    is_number,
    is_surely_float,
    is_vector,
    kind_of,
    may_be_float_or_not,
    python_type,
    types_of,
    widest,
)

_SEVERAL_DTYPES = "Its dtype is not the same on every path. Make it of floats on each, as with 1.0 * x"


class Variable:
    def can_hold(self, value: Any) -> bool:
        raise NotImplementedError

    def set(self, value: Any) -> None:
        raise NotImplementedError

    def get(self) -> Any:
        raise NotImplementedError

    def leaves(self) -> list["Variable"]:
        """The variables of its single parts."""
        return [self]


def variable_for(memory: Memory, examples: list[Any]) -> Variable:
    first = examples[0]
    for other in examples[1:]:
        if not _are_alike(first, other):
            raise TypeError(_mismatch(first, other))
    if is_number(first):
        return NumberVariable(memory, examples, memory.is_checked)
    if isinstance(first, Array):
        return ArrayVariable(memory, examples)
    if isinstance(first, Record):
        return RecordVariable(memory, examples)
    if _parts(first):
        return TupleVariable(memory, examples)
    return Fixed(first)


def _mismatch(first: Any, other: Any) -> str:
    if describe(first) == describe(other):
        problem = f"{describe(first)} cannot differ from path to path"
    else:
        problem = f"a value must be of one kind on every path, and this is {describe(other)} where another path has "
        problem += describe(first)
    return f"{problem}. Use a number or a NumPy vector on both"


def _are_alike(first: Any, other: Any) -> bool:
    if first is other or (is_number(first) and is_number(other)) or (is_vector(first) and is_vector(other)):
        return True
    if type(first) is not type(other) or python_type(first) is not python_type(other):
        return False
    if isinstance(first, Array):
        return first.dtype == other.dtype and first.shape[1:] == other.shape[1:]
    if isinstance(first, Record):
        return bool(first.dtype == other.dtype)
    if _parts(first) or _parts(other):
        return list(_parts(first)) == list(_parts(other))
    return isinstance(first, str | range | tuple | list | dict) and first == other


def _parts(value: Any) -> dict[Any, Any]:
    if isinstance(value, Instance):
        return value.fields
    if type(value) in (tuple, list):
        return dict(enumerate(value))
    return value if type(value) is dict else {}


class Fixed(Variable):
    """What the machine cannot hold, such as None or a function. It must be the same on every path."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def can_hold(self, value: Any) -> bool:
        return _are_alike(self.value, value)

    def set(self, value: Any) -> None:
        pass

    def get(self) -> Any:
        return self.value


class NumberVariable(Variable):
    def __init__(self, memory: Memory, examples: list[Any], keeps_types: bool = False) -> None:
        self.memory = memory
        self.kind = widest(*map(kind_of, examples))
        self.types = frozenset().union(*map(types_of, examples)) if keeps_types else None
        self.slot = memory.new_slot(TYPES[self.kind])
        self.is_float = _float_flag(memory, self.types)

    def can_hold(self, value: Any) -> bool:
        if not is_number(value) or widest(self.kind, kind_of(value)) is not self.kind:
            return False
        return self.types is None or types_of(value) <= self.types

    def set(self, value: Any) -> None:
        if self.is_float:
            self.is_float.set(is_surely_float(value))
        value = self.memory.widened(value, self.kind)
        self.memory.do(f"store {self.memory.operand(value, self.kind)}, ptr {self.slot}")

    def get(self) -> Number:
        register = self.memory.emit(f"load {TYPES[self.kind]}, ptr {self.slot}")
        return Number(self.kind, register, self.types, self.is_float.get() if self.is_float else False)


def _float_flag(memory: Memory, types: Types | None) -> NumberVariable | None:
    return NumberVariable(memory, [False]) if types and may_be_float_or_not(types) else None


class ArrayVariable(Variable):
    """It holds a reference and never a copy, so that a change through one name shows through all others."""

    def __init__(self, memory: Memory, examples: list[Array]) -> None:
        self.memory, self.first = memory, examples[0]
        self.slot = memory.new_slot("ptr")
        self.dtypes = tuple(dict.fromkeys(dtype for example in examples for dtype in _dtypes(example)))
        self.types = None if self.first.dtype.names else frozenset().union(*map(types_of, examples))
        self.read_only = next((example.read_only for example in examples if example.read_only), None)
        capacities = [capacity_of(example) for example in examples]
        self.capacity = None if None in capacities else max(filter(None, capacities), default=0)
        self.is_float = _float_flag(memory, self.types)
        # Each of these has a variable only if it differs between the examples.
        self.length = self.stride = self.code = None
        if not all(self._has_first_length(example) for example in examples):
            self.length = NumberVariable(memory, [0])
        if len(self.dtypes) > 1:
            self.code, self.read_only = NumberVariable(memory, [0]), _SEVERAL_DTYPES
        if self.code or any(example.stride is not None for example in examples):
            self.stride = NumberVariable(memory, [0])

    def _has_first_length(self, array: Array) -> bool:
        return is_constant(array.shape[0]) and array.shape[0] == self.first.shape[0]

    def can_hold(self, value: Any) -> bool:
        if not _are_alike(self.first, value):
            return False
        capacity = capacity_of(value)
        needs = [
            self.length is not None or self._has_first_length(value),
            self.capacity is None or (capacity is not None and capacity <= self.capacity),
            self.stride is not None or value.stride is None,
            self.read_only is not None or value.read_only is None,
            self.types is None or types_of(value) <= self.types,
            all(dtype in self.dtypes for dtype in _dtypes(value)),
        ]
        return all(needs)

    def set(self, value: Array) -> None:
        self.memory.do(f"store ptr {value.pointer}, ptr {self.slot}")
        if self.length:
            self.length.set(value.shape[0])
        if self.stride:
            self.stride.set(stride_of(value))
        if self.is_float:
            self.is_float.set(is_surely_float(value))
        if self.code:
            self.code.set(value.tag.code if value.tag else code_of(value.dtype))

    def get(self) -> Array:
        length = self.length.get() if self.length else self.first.shape[0]
        return Array(
            pointer=self.memory.emit(f"load ptr, ptr {self.slot}"),
            dtype=dtype_for(self.types) if self.code and self.types else self.first.dtype,
            shape=(length, *self.first.shape[1:]),
            capacity=self.capacity,
            stride=self.stride.get() if self.stride else None,
            types=self.types,
            is_float=self.is_float.get() if self.is_float else False,
            tag=Tag(self.code.get(), self.dtypes) if self.code else None,
            read_only=self.read_only,
        )


def _dtypes(array: Array) -> tuple[np.dtype[Any], ...]:
    return array.tag.dtypes if array.tag else (array.dtype,)


class RecordVariable(Variable):
    def __init__(self, memory: Memory, examples: list[Record]) -> None:
        self.memory, self.slot = memory, memory.new_slot("ptr")
        read_only = next((example.read_only for example in examples if example.read_only), None)
        is_users = all(example.is_users for example in examples)
        self.like = replace(examples[0], read_only=read_only, is_users=is_users)

    def can_hold(self, value: Any) -> bool:
        return _are_alike(self.like, value) and (self.like.read_only is not None or value.read_only is None)

    def set(self, value: Record) -> None:
        self.memory.do(f"store ptr {value.pointer}, ptr {self.slot}")

    def get(self) -> Record:
        return replace(self.like, pointer=self.memory.emit(f"load ptr, ptr {self.slot}"))


class TupleVariable(Variable):
    """For a tuple, a NamedTuple, a list or a dict: a variable for each part."""

    def __init__(self, memory: Memory, examples: list[Any]) -> None:
        self.first = examples[0]
        self.parts = {key: variable_for(memory, [_parts(one)[key] for one in examples]) for key in _parts(self.first)}

    def can_hold(self, value: Any) -> bool:
        if not _are_alike(self.first, value):
            return False
        return all(self.parts[key].can_hold(part) for key, part in _parts(value).items())

    def set(self, value: Any) -> None:
        for key, part in _parts(value).items():
            self.parts[key].set(part)

    def get(self) -> Any:
        parts = {key: variable.get() for key, variable in self.parts.items()}
        if isinstance(self.first, Instance):
            return Instance(self.first.cls, parts)
        return parts if isinstance(self.first, dict) else type(self.first)(parts.values())

    def leaves(self) -> list[Variable]:
        return [leaf for variable in self.parts.values() for leaf in variable.leaves()]
