"""Room for a value that differs from path to path.

A variable is made for some *examples* of its values, and can hold all that are like them. Its methods write
instructions: `set` those that store a value at run time, and `get` those that load it again.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from rlrun.compiler.python.builder import TYPES
from rlrun.compiler.python.kinds import (
    dtype_for,
    is_surely_float,
    kind_of,
    may_be_float_or_not,
    types_of,
    types_of_all,
    widest,
)
from rlrun.compiler.python.memory import Memory, capacity_of, code_of, stride_of
from rlrun.compiler.python.values import (
    Array,
    DtypeTag,
    Instance,
    Key,
    Number,
    Record,
    Types,
    Value,
    describe,
    is_constant,
    is_number,
    is_tuple_or_list,
    is_vector,
    python_type,
)

_SEVERAL_DTYPES = "Its dtype is not the same on every path. Make it of floats on each, as with 1.0 * x"


class Variable(ABC):
    """Room for one value at a time."""

    @abstractmethod
    def can_hold(self, value: Value) -> bool:
        """Whether `set` may be given this value."""

    @abstractmethod
    def set(self, value: Value) -> None:
        """Store a value."""

    @abstractmethod
    def get(self) -> Value:
        """Load the value that was stored last."""

    def leaves(self) -> list["Variable"]:
        """The variables of its single parts, such as a tuple's items."""
        return [self]


def variable_for(memory: Memory, examples: Sequence[Value]) -> Variable:
    """A new variable that can hold all these values. It raises TypeError if they are too different."""
    first = examples[0]
    for other in examples[1:]:
        if not _are_alike(first, other):
            raise TypeError(_mismatch(first, other))
    if is_number(first):
        return NumberVariable(memory, examples, keeps_types=memory.is_checked)
    if isinstance(first, Array):
        return ArrayVariable(memory, [one for one in examples if isinstance(one, Array)])
    if isinstance(first, Record):
        return RecordVariable(memory, [one for one in examples if isinstance(one, Record)])
    if _parts(first):
        return ContainerVariable(memory, examples)
    return Fixed(first)


def _mismatch(first: Value, other: Value) -> str:
    if describe(first) == describe(other):
        problem = f"{describe(first)} cannot differ from path to path"
    else:
        problem = (
            f"a value must be of one kind on every path, and this is {describe(other)} "
            f"where another path has {describe(first)}"
        )
    return f"{problem}. Use a number or a NumPy vector on both"


def _are_alike(first: Value, other: Value) -> bool:
    """Whether one variable could hold both. For containers, their parts are yet to be compared."""
    if first is other:
        return True
    if is_number(first) and is_number(other):
        return True
    if is_vector(first) and is_vector(other):
        return True
    if type(first) is not type(other) or python_type(first) is not python_type(other):
        return False
    if isinstance(first, Array) and isinstance(other, Array):
        return first.dtype == other.dtype and first.shape[1:] == other.shape[1:]
    if isinstance(first, Record) and isinstance(other, Record):
        return first.dtype == other.dtype
    if _parts(first) or _parts(other):
        return list(_parts(first)) == list(_parts(other))
    return isinstance(first, str | range | tuple | list | dict) and first == other


def _parts(value: Value) -> dict[Key, Value]:
    """A container's items, by their names, positions or keys. Any other value has none."""
    if isinstance(value, Instance):
        return dict(value.fields.items())
    if is_tuple_or_list(value):
        return dict(enumerate(value))
    if type(value) is dict:
        return value
    return {}


class Fixed(Variable):
    """For what the machine cannot hold, such as None or a function. It must be the same on every path."""

    def __init__(self, value: Value) -> None:
        self.value = value

    def can_hold(self, value: Value) -> bool:
        return _are_alike(self.value, value)

    def set(self, value: Value) -> None:
        pass

    def get(self) -> Value:
        return self.value


class NumberVariable(Variable):
    """For a number, of the widest kind among the examples. With `keeps_types`, it also keeps their Python types."""

    def __init__(self, memory: Memory, examples: Sequence[Value], keeps_types: bool = False) -> None:
        self.memory = memory
        self.kind = widest(*map(kind_of, examples))
        self.types = types_of_all(examples) if keeps_types else None
        self.slot = memory.new_slot(TYPES[self.kind])
        self.is_float = _float_flag(memory, self.types)

    def can_hold(self, value: Value) -> bool:
        if not is_number(value) or widest(self.kind, kind_of(value)) is not self.kind:
            return False
        return self.types is None or types_of(value) <= self.types

    def set(self, value: Value) -> None:
        if self.is_float:
            self.is_float.set(is_surely_float(value))
        self.memory.set_slot(self.slot, self.memory.widened(value, self.kind), self.kind)

    def get(self) -> Number:
        register = self.memory.get_slot(self.slot, self.kind).register
        is_float = self.is_float.get() if self.is_float else False
        return Number(self.kind, register, self.types, is_float)


def int_variable(memory: Memory) -> NumberVariable:
    """A new variable for a whole number of the compiler's own, such as a counter."""
    return NumberVariable(memory, [0])


def bool_variable(memory: Memory) -> NumberVariable:
    """A new variable for a truth value of the compiler's own."""
    return NumberVariable(memory, [False])


def _float_flag(memory: Memory, types: Types | None) -> NumberVariable | None:
    """A variable for the `is_float` of a number or an array, if these types need one."""
    if types and may_be_float_or_not(types):
        return bool_variable(memory)
    return None


class ArrayVariable(Variable):
    """For an array. It holds a reference and never a copy, so that a change through one name shows through all."""

    def __init__(self, memory: Memory, examples: list[Array]) -> None:
        self.memory = memory
        self.first = examples[0]
        self.slot = memory.new_slot("ptr")
        self.dtypes = _dtypes(examples)
        self.types = None if self.first.dtype.names else types_of_all(examples)
        self.read_only = _why_read_only(examples)
        self.capacity = _common_capacity(examples)
        self.is_float = _float_flag(memory, self.types)

        # Each of these has a variable only if it differs between the examples.
        self.length: NumberVariable | None = None
        self.dtype_code: NumberVariable | None = None
        self.stride: NumberVariable | None = None
        if not all(map(self._has_first_length, examples)):
            self.length = int_variable(memory)
        if len(self.dtypes) > 1:
            self.dtype_code = int_variable(memory)
            self.read_only = _SEVERAL_DTYPES
        if self.dtype_code or any(example.stride is not None for example in examples):
            self.stride = int_variable(memory)

    def _has_first_length(self, array: Array) -> bool:
        return is_constant(array.length) and bool(array.length == self.first.length)

    def can_hold(self, value: Value) -> bool:
        if not isinstance(value, Array) or not _are_alike(self.first, value):
            return False
        capacity = capacity_of(value)
        needs = [
            self.length is not None or self._has_first_length(value),
            self.capacity is None or (capacity is not None and capacity <= self.capacity),
            self.stride is not None or value.stride is None,
            self.read_only is not None or value.read_only is None,
            self.types is None or types_of(value) <= self.types,
            all(dtype in self.dtypes for dtype in _dtypes([value])),
        ]
        return all(needs)

    def set(self, value: Value) -> None:
        assert isinstance(value, Array)
        self.memory.do(f"store ptr {value.pointer}, ptr {self.slot}")
        if self.length:
            self.length.set(value.length)
        if self.stride:
            self.stride.set(stride_of(value))
        if self.is_float:
            self.is_float.set(is_surely_float(value))
        if self.dtype_code:
            self.dtype_code.set(value.tag.code if value.tag else code_of(value.dtype))

    def get(self) -> Array:
        length = self.length.get() if self.length else self.first.length
        return Array(
            pointer=self.get_pointer(),
            dtype=dtype_for(self.types) if self.dtype_code and self.types else self.first.dtype,
            shape=(length, *self.first.shape[1:]),
            capacity=self.capacity,
            stride=self.stride.get() if self.stride else None,
            types=self.types,
            is_float=self.is_float.get() if self.is_float else False,
            tag=DtypeTag(self.dtype_code.get(), self.dtypes) if self.dtype_code else None,
            read_only=self.read_only,
        )

    def get_pointer(self) -> str:
        """Load only the address of the array's first entry."""
        return self.memory.emit(f"load ptr, ptr {self.slot}")


def _dtypes(arrays: list[Array]) -> tuple[np.dtype, ...]:
    """Each dtype that one of the arrays can have, once."""
    dtypes: list[np.dtype] = []
    for array in arrays:
        dtypes += array.tag.dtypes if array.tag else [array.dtype]
    return tuple(dict.fromkeys(dtypes))


def _common_capacity(arrays: list[Array]) -> int | None:
    """The most that any of their lengths can be, or None if one has no known limit."""
    greatest = 0
    for array in arrays:
        capacity = capacity_of(array)
        if capacity is None:
            return None
        greatest = max(greatest, capacity)
    return greatest


def _why_read_only(examples: Iterable[Array | Record]) -> str | None:
    for example in examples:
        if example.read_only:
            return example.read_only
    return None


class RecordVariable(Variable):
    """For a reference to a record."""

    def __init__(self, memory: Memory, examples: list[Record]) -> None:
        self.memory = memory
        self.slot = memory.new_slot("ptr")
        is_users = all(example.is_users for example in examples)
        self.like = replace(examples[0], read_only=_why_read_only(examples), is_users=is_users, region=None)

    def can_hold(self, value: Value) -> bool:
        if not isinstance(value, Record) or not _are_alike(self.like, value):
            return False
        return self.like.read_only is not None or value.read_only is None

    def set(self, value: Value) -> None:
        assert isinstance(value, Record)
        self.memory.do(f"store ptr {value.pointer}, ptr {self.slot}")

    def get(self) -> Record:
        return replace(self.like, pointer=self.memory.emit(f"load ptr, ptr {self.slot}"))


class ContainerVariable(Variable):
    """For a tuple, a NamedTuple, a list or a dict. It has a variable for each part."""

    def __init__(self, memory: Memory, examples: Sequence[Value]) -> None:
        self.first = examples[0]
        self.parts: dict[Key, Variable] = {}
        for key in _parts(self.first):
            self.parts[key] = variable_for(memory, [_parts(example)[key] for example in examples])

    def can_hold(self, value: Value) -> bool:
        if not _are_alike(self.first, value):
            return False
        return all(self.parts[key].can_hold(part) for key, part in _parts(value).items())

    def set(self, value: Value) -> None:
        for key, part in _parts(value).items():
            self.parts[key].set(part)

    def get(self) -> Value:
        values = [variable.get() for variable in self.parts.values()]
        if isinstance(self.first, Instance):
            return Instance(self.first.cls, dict(zip(self.first.fields, values, strict=True)))
        if isinstance(self.first, dict):
            return dict(zip(self.first, values, strict=True))
        return tuple(values) if isinstance(self.first, tuple) else values

    def leaves(self) -> list[Variable]:
        found = []
        for variable in self.parts.values():
            found += variable.leaves()
        return found
