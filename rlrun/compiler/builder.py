"""Writes functions as LLVM text: numbers and SIMD vectors, blocks, loops and calls.

LLVM text is a list of *blocks*. A block is a list of instructions that ends in a jump, and each instruction puts its
result in a new *register*. A SIMD vector holds several numbers, one in each *lane*, and an instruction works on all.

`FunctionBuilder` serves both compilers. `KernelBuilder` adds what the kernels of learners and networks need.
No fast-math flag is ever set, so NaN and inf mark divergence as they do in NumPy.
"""

import itertools
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

BOOL = "i1"
INT32 = "i32"
INT64 = "i64"
FLOAT32 = "float"
FLOAT64 = "double"
_BITS = {INT32: 32, INT64: 64, FLOAT32: 32, FLOAT64: 64}

# What LLVM is told about loops. Unrolling one of unknown length costs more time in compiling than it saves. Only a
# loop over `independent` rounds may get SIMD lanes. Its rounds never share the loads and stores of SEPARATE_GROUP.
PLAIN_LOOP = "!0"
INDEPENDENT_LOOP = "!1"
SEPARATE_GROUP = "!2"
LOOP_METADATA = """
!0 = distinct !{!0, !3, !{!"llvm.loop.vectorize.width", i32 1}}
!1 = distinct !{!1, !{!"llvm.loop.unroll.disable"}, !{!"llvm.loop.parallel_accesses", !2}}
!2 = distinct !{}
!3 = !{!"llvm.loop.unroll.runtime.disable"}
"""


class Operator(NamedTuple):
    """NumPy's name for an operator, and its instructions. None stands where it has no instruction."""

    numpy_name: str
    on_integers: str | None
    on_floats: str | None


# By their names in Python's module `operator`. As in Python, only `ne` is true of NaN.
OPERATORS = {
    "add": Operator("add", "add", "fadd"),
    "sub": Operator("subtract", "sub", "fsub"),
    "mul": Operator("multiply", "mul", "fmul"),
    "truediv": Operator("divide", None, "fdiv"),
    "neg": Operator("negative", None, "fneg"),
    "and_": Operator("bitwise_and", "and", None),
    "or_": Operator("bitwise_or", "or", None),
    "xor": Operator("bitwise_xor", "xor", None),
    "lshift": Operator("left_shift", "shl", None),
    "rshift": Operator("right_shift", "ashr", None),
    "lt": Operator("less", "icmp slt", "fcmp olt"),
    "le": Operator("less_equal", "icmp sle", "fcmp ole"),
    "gt": Operator("greater", "icmp sgt", "fcmp ogt"),
    "ge": Operator("greater_equal", "icmp sge", "fcmp oge"),
    "eq": Operator("equal", "icmp eq", "fcmp oeq"),
    "ne": Operator("not_equal", "icmp ne", "fcmp une"),
}
COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")


class Type(NamedTuple):
    """The type of a single number, or with a `width`, of a SIMD vector with so many lanes."""

    element: str
    width: int | None = None

    @property
    def is_float(self) -> bool:
        """Whether its numbers are floats."""
        return self.element in (FLOAT32, FLOAT64)

    def __str__(self) -> str:
        if self.width is None:
            return self.element
        return f"<{self.width} x {self.element}>"


@dataclass(frozen=True, eq=False)
class Value:
    """A register or a literal. Arithmetic on it writes the instruction into its builder's current block."""

    builder: "FunctionBuilder"
    type: Type
    text: str

    @property
    def width(self) -> int:
        """The number of its lanes."""
        return self.type.width or 1

    def like(self, number: float) -> "Value":
        """A literal of the same type, with `number` in every lane."""
        return self.builder.literal(number, self.type)

    def convert(self, instruction: str, element: str) -> "Value":
        """The same numbers in another type, by one of LLVM's conversions, such as `fpext`."""
        new_type = Type(element, self.type.width)
        return self.builder.new_value(new_type, f"{instruction} {self} to {new_type}")

    def shuffle(self, other: "Value", lanes: Sequence[int]) -> "Value":
        """A vector of some lanes of two vectors. The lanes of `other` are numbered after this one's."""
        mask = ", ".join(f"{INT32} {lane}" for lane in lanes)
        instruction = f"shufflevector {self}, {other}, {Type(INT32, len(lanes))} <{mask}>"
        return self.builder.new_value(Type(self.type.element, len(lanes)), instruction)

    def pick(self, lanes: Sequence[int]) -> "Value":
        """A vector of some of this one's lanes."""
        return self.shuffle(self, lanes)

    def broadcast(self, width: int) -> "Value":
        """A vector with this number, or this vector's first lane, in each of `width` lanes."""
        vector = self
        if self.type.width is None:
            vector = self.builder.literal(0, Type(self.type.element, 1)).with_lane(0, self)
        return vector.pick([0] * width)

    def lane(self, lane: int) -> "Value":
        """One of a vector's lanes, as a single number."""
        return self.builder.new_value(Type(self.type.element), f"extractelement {self}, {INT32} {lane}")

    def with_lane(self, lane: int, number: "Value") -> "Value":
        """The same vector with another number in one lane."""
        return self.builder.new_value(self.type, f"insertelement {self}, {number}, {INT32} {lane}")

    def apply(self, operator: str, other: "Value | float") -> "Value":
        """The result of one of the `OPERATORS`, with this value on its left."""
        if not isinstance(other, Value):
            other = self.like(other)
        return self.builder.apply_operator(operator, self, other)

    def __add__(self, other: "Value | float") -> "Value":
        return self.apply("add", other)

    def __sub__(self, other: "Value | float") -> "Value":
        return self.apply("sub", other)

    def __mul__(self, other: "Value | float") -> "Value":
        return self.apply("mul", other)

    def __truediv__(self, other: "Value | float") -> "Value":
        return self.apply("truediv", other)

    def __lt__(self, other: "Value | float") -> "Value":
        return self.apply("lt", other)

    def __gt__(self, other: "Value | float") -> "Value":
        return self.apply("gt", other)

    def __neg__(self) -> "Value":
        return self.builder.apply_operator("neg", self)

    def __str__(self) -> str:
        return f"{self.type} {self.text}"


Index = int | Value  # a whole number that is known while the code is written, or only when it runs


@dataclass(frozen=True, eq=False)
class Pointer:
    """The address of some numbers of the type `element`."""

    builder: "FunctionBuilder"
    element: str
    text: str

    def offset(self, index: Index, stride: int = 1) -> "Pointer":
        """The address that lies `index` times `stride` numbers further on."""
        if stride != 1:
            index = index * stride
        if index == 0:
            return self
        distance = self.builder.as_index(index)
        register = self.builder.emit(f"getelementptr inbounds {self.element}, ptr {self.text}, {distance}")
        return Pointer(self.builder, self.element, register)

    def in_register(self) -> "Pointer":
        """The same address, worked out once. LLVM would otherwise repeat its sum inside each load, which is slower."""
        register = self.builder.emit(f'call ptr asm "", "=r,0"(ptr {self.text})')
        return Pointer(self.builder, self.element, register)

    def load(self, width: int | None = None) -> Value:
        """Read one number, or a vector of `width` numbers that follow each other."""
        loaded = Type(self.element, width)
        return self.builder.new_value(loaded, f"load {loaded}, ptr {self.text}, align {self._alignment}")

    def store(self, value: Value) -> None:
        """Write a number or a vector here."""
        self.builder.do(f"store {value}, ptr {self.text}, align {self._alignment}")

    @property
    def _alignment(self) -> int:
        return _BITS[self.element] // 8


def number_text(number: float | np.number | np.bool_, element: str) -> str:
    """A number as LLVM writes it. For a float that is its bits as a float64, so that no digit is lost."""
    if element == FLOAT32:
        with np.errstate(over="ignore"):
            number = float(np.float32(number))
    if element in (FLOAT32, FLOAT64):
        return "0x" + struct.pack(">d", number).hex()
    return str(int(number))


class FunctionBuilder:
    """Writes one function, an instruction at a time, at the end of the current block."""

    def __init__(self) -> None:
        self._names = itertools.count()
        self.entry: list[str] = []  # allocations and inputs, which come before all blocks
        self.blocks: dict[str, list[str]] = {}
        self.declarations: dict[str, None] = {}  # of the functions that it calls, as an ordered set
        self.first_block = self.new_block()
        self.block: str | None = self.first_block  # None where no path leads

    def new_block(self) -> str:
        """Add an empty block, and return its name."""
        name = f"b{next(self._names)}"
        self.blocks[name] = []
        return name

    def new_register(self) -> str:
        """A register's name that is not in use yet."""
        return f"%v{next(self._names)}"

    def do(self, instruction: str) -> None:
        """Write an instruction that has no result. Where no path leads, it is dropped."""
        if self.block is not None:
            self.blocks[self.block].append(instruction)

    def emit(self, instruction: str, at_entry: bool = False) -> str:
        """Write an instruction, and return the register that holds its result."""
        register = self.new_register()
        if at_entry:
            self.entry.append(f"{register} = {instruction}")
        else:
            self.do(f"{register} = {instruction}")
        return register

    def new_value(self, result: Type, instruction: str) -> Value:
        """Write an instruction, and return its result."""
        return Value(self, result, self.emit(instruction))

    def literal(self, number: float, of_type: Type) -> Value:
        """A number that is fixed in the code. A vector has it in every lane."""
        text = number_text(number, of_type.element)
        if of_type.width is not None:
            lanes = [f"{of_type.element} {text}"] * of_type.width
            text = f"<{', '.join(lanes)}>"
        return Value(self, of_type, text)

    def as_index(self, index: Index) -> Value:
        """A whole number as a `Value`, if it is not one yet."""
        if isinstance(index, Value):
            return index
        return self.literal(index, Type(INT64))

    def apply_operator(self, name: str, *operands: Value, never_overflows: bool = False) -> Value:
        """The result of one of the `OPERATORS`. LLVM can do more with whole numbers that it knows never overflow."""
        first, *others = operands
        operator = OPERATORS[name]
        instruction = operator.on_floats if first.type.is_float else operator.on_integers
        if never_overflows and instruction in ("add", "sub", "mul"):
            instruction = f"{instruction} nsw"
        result = Type(BOOL, first.type.width) if name in COMPARISONS else first.type
        texts = [str(first)] + [other.text for other in others]
        return self.new_value(result, f"{instruction} {', '.join(texts)}")

    def select_value(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        """One of two values, chosen lane by lane and without a jump."""
        return self.new_value(if_true.type, f"select {condition}, {if_true}, {if_false}")

    def call_function(self, result: Type, function: str, operands: Sequence[Value]) -> Value:
        """Call a function by its name, which starts with @, or through a register that holds its address."""
        if function.startswith("@"):
            operand_types = ", ".join(str(operand.type) for operand in operands)
            self.declarations[f"declare {result} {function}({operand_types})"] = None
        return self.new_value(result, f"call {result} {function}({', '.join(map(str, operands))})")

    def call_intrinsic(self, name: str, *operands: Value) -> Value:
        """Call one of LLVM's own functions of floats, such as `sqrt`."""
        result = operands[0].type
        suffix = f"f{_BITS[result.element]}"
        if result.width is not None:
            suffix = f"v{result.width}{suffix}"
        return self.call_function(result, f"@llvm.{name}.{suffix}", operands)

    def jump(self, block: str) -> None:
        """End the current block with a jump to another."""
        self.do(f"br label %{block}")
        self.block = None

    def jump_if(self, condition: Value, if_true: str, if_false: str) -> None:
        """End the current block with a jump to one of two others."""
        self.do(f"br {condition}, label %{if_true}, label %{if_false}")

    def function_text(self, signature: str) -> str:
        """The whole function, with the declarations that it needs."""
        lines = [f"define {signature} nounwind {{", *self.entry, f"br label %{self.first_block}"]
        for name, instructions in self.blocks.items():
            lines.append(f"{name}:")
            lines += instructions or ["unreachable"]
        return "\n".join([*lines, "}", *self.declarations])


class KernelBuilder(FunctionBuilder):
    """Writes `kernel(addresses..., count)`, which returns nothing.

    A kernel gets none of LLVM's optimising passes, so it keeps its values in registers from the start. It also fuses
    its own multiply-adds, so that rounding does not depend on the SIMD width.
    """

    def __init__(self, addresses: int) -> None:
        super().__init__()
        self._addresses = [f"%address{number}" for number in range(addresses)]
        self.count = Value(self, Type(INT64), "%count")

    def address(self, number: int, element: str = FLOAT64) -> Pointer:
        """One of the kernel's arguments, as the address of numbers of the type `element`."""
        return Pointer(self, element, self._addresses[number])

    def new_local(self, element: str, count: int = 1) -> Pointer:
        """The address of room for some numbers on the stack."""
        return Pointer(self, element, self.emit(f"alloca {element}, {INT64} {count}", at_entry=True))

    def multiply_add(self, left: Value, right: Value, addend: Value) -> Value:
        """left × right + addend, rounded only once where the CPU can do that."""
        return self.call_intrinsic("fmuladd", left, right, addend)

    @contextmanager
    def loop(self, start: Index, stop: Index, step: int = 1, always_runs: bool = False) -> Iterator[Value]:
        """Repeat what is written inside the `with` for each index of range(start, stop, step).

        Only if it `always_runs` at least once can the values from its last round be used after it.
        """
        before = self.block
        body = self.new_block()
        after = self.new_block()
        if always_runs:
            self.jump(body)
        else:
            self.jump_if(self.as_index(start) < stop, body, after)
        self.block = body
        index = Value(self, Type(INT64), self.new_register())
        yield index
        next_index = index + step
        self._merge(index, body, {before: self.as_index(start), self.block: next_index})
        self.jump_if(next_index < stop, body, after)
        self.block = after

    def fold(
        self,
        start: Index,
        stop: Index,
        step: int,
        totals: list[Value],
        add: Callable[[Value, list[Value]], list[Value]],
    ) -> list[Value]:
        """The totals after a loop that does `totals = add(index, totals)`. It must run at least once."""
        before = self.block
        with self.loop(start, stop, step, always_runs=True) as index:
            body = self.block
            old_totals = [Value(self, total.type, self.new_register()) for total in totals]
            new_totals = add(index, old_totals)
            for first, old, new in reversed(list(zip(totals, old_totals, new_totals, strict=True))):
                self._merge(old, body, {before: first, self.block: new})
        return new_totals

    def compute_if(self, condition: Value, compute: Callable[[], list[Value]], otherwise: list[Value]) -> list[Value]:
        """The values that `compute` gives, whose code runs only if the condition holds, or else `otherwise`."""
        before = self.block
        body = self.new_block()
        after = self.new_block()
        self.jump_if(condition, body, after)
        self.block = body
        computed = compute()
        last = self.block
        self.jump(after)
        self.block = after
        results = [Value(self, value.type, self.new_register()) for value in otherwise]
        for result, old, new in reversed(list(zip(results, otherwise, computed, strict=True))):
            self._merge(result, after, {before: old, last: new})
        return results

    @contextmanager
    def before_loops(self) -> Iterator[None]:
        """From inside a loop, write instructions that run once, before the kernel's first loop."""
        current = self.block
        self.block = self.first_block
        jump = self.blocks[self.first_block].pop()
        yield
        self.do(jump)
        self.block = current

    def finish(self) -> str:
        """End the kernel, and return its text."""
        self.do("ret void")
        arguments = [f"ptr {address}" for address in self._addresses] + [str(self.count)]
        return self.function_text(f'void @"kernel"({", ".join(arguments)})')

    def _merge(self, result: Value, block: str | None, sources: dict[str | None, Value]) -> None:
        """Start a block by setting `result` according to the block that jumped to it. LLVM calls this a phi."""
        assert block is not None
        choices = ", ".join(f"[{value.text}, %{source}]" for source, value in sources.items())
        self.blocks[block].insert(0, f"{result.text} = phi {result.type} {choices}")
