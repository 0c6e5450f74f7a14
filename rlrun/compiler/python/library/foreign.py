"""Calls that leave the compiled code: to NumPy's samplers, to rlrun's other kernels, and back to Python."""

import ctypes
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from rlrun.compiler.python import generators
from rlrun.compiler.python.builder import TYPES
from rlrun.compiler.python.kinds import FLOAT, FLOAT64, kind_of, kind_of_type
from rlrun.compiler.python.library.tables import handles
from rlrun.compiler.python.markers import call_address, call_inline, prefetch
from rlrun.compiler.python.operators import Operators
from rlrun.compiler.python.values import Array, Number, PythonObject, RandomGenerator, Record, Value
from rlrun.files import digest

# NumPy exports its samplers for use from C, in the library that defines Generator. Each takes a generator's bitgen_t.
_SAMPLERS = ctypes.CDLL(inspect.getfile(np.random.Generator))


def call_sampler(name: str, cls: type, rng: np.random.Generator, size: int | None, *parameters: object) -> Any:
    """Draw numbers of the type `cls` with NumPy's C function `random_NAME`. It exists only to be compiled."""
    raise NotImplementedError("plain Python calls the generator's own method")


@handles(call_sampler)
def _call_sampler(
    compiler: Operators, name: str, cls: type, rng: RandomGenerator, size: Value, *parameters: Value
) -> Value:
    address = ctypes.cast(getattr(_SAMPLERS, f"random_{name}"), ctypes.c_void_p).value
    # The address differs from process to process, so it must be data, and stay out of the code that is cached.
    function = _function_at(compiler, compiler.inputs.read(address, compiler.inputs.path_to(address)))
    kind = kind_of_type(cls)
    bitgen = _bitgen(compiler, rng)

    def draw(*numbers: Value) -> Number:
        operands = [compiler.operand(number, kind_of(number)) for number in numbers]
        register = compiler.call(TYPES[kind], function, [f"ptr {bitgen}", *operands])
        return Number(kind, register, frozenset({cls}))

    return _sampled(compiler, draw, size, *parameters)


def _bitgen(compiler: Operators, rng: RandomGenerator) -> str:
    """The address of a new bitgen_t, which holds a generator's state and the functions that draw from it."""
    _link_generators(compiler)
    members = [rng.pointer, "@next_uint64", "@next_uint32", "@next_double", "@next_uint64"]
    bitgen = compiler.emit(f"alloca [{len(members)} x ptr]", at_entry=True)
    for index, member in enumerate(members):
        place = compiler.emit(f"getelementptr ptr, ptr {bitgen}, i64 {index}", at_entry=True)
        compiler.entry.append(f"store ptr {member}, ptr {place}")
    return bitgen


def _link_generators(compiler: Operators) -> None:
    compiler.modules[generators.MODULE] = None
    compiler.declarations |= dict.fromkeys(generators.DECLARATIONS)


@handles(np.random.Generator.random)
def _random(compiler: Operators, rng: RandomGenerator, size: Value = None) -> Value:
    _link_generators(compiler)

    def draw() -> Number:
        return Number(float, compiler.emit(f"call double @next_double(ptr {rng.pointer})"), FLOAT)

    return _sampled(compiler, draw, size)


@handles(generators.go_to_place)
def _go_to_place(compiler: Operators, rng: RandomGenerator, place: Value) -> None:
    _link_generators(compiler)
    compiler.do(f"call void @go_to_place(ptr {rng.pointer}, {compiler.operand(place, int)})")


def _sampled(compiler: Operators, draw: Callable[..., Number], size: Value, *parameters: Value) -> Value:
    """Draw one number, or a vector as long as `size` or as the parameters."""
    if size is None and any(isinstance(parameter, Array) for parameter in parameters):
        return compiler.mapped(draw, *parameters)
    if size is None:
        return draw(*parameters)
    zeros = compiler.invoke(np.zeros, size)  # only to give the result its length
    return compiler.mapped(lambda zero, *numbers: draw(*numbers), zeros, *parameters)


@handles(call_address)
def _call_address(compiler: Operators, address: Value, *arguments: Value) -> None:
    function = _function_at(compiler, address)
    words = [_word(compiler, argument) for argument in arguments]
    compiler.do(f"call void {function}({', '.join(words)}) nounwind")


@handles(call_inline)
def _call_inline(compiler: Operators, text: str, *arguments: Value) -> None:
    name = f"@kernel_{digest(text)}"
    words = [_word(compiler, argument) for argument in arguments]
    word_types = [word.split()[0] for word in words]
    compiler.modules[text.replace('@"kernel"', name)] = None
    compiler.declarations[f"declare void {name}({', '.join(word_types)})"] = None
    compiler.do(f"call void {name}({', '.join(words)})")


@handles(prefetch)
def _prefetch(compiler: Operators, record: Record) -> None:
    compiler.declarations["declare void @llvm.prefetch.p0(ptr, i32, i32, i32)"] = None
    for offset in (0, record.dtype.itemsize - 1):  # it may lie across two cache lines
        address = compiler.emit(f"getelementptr i8, ptr {record.pointer}, i64 {offset}")
        compiler.do(f"call void @llvm.prefetch.p0(ptr {address}, i32 0, i32 3, i32 1)")  # data to read, and to keep


def _function_at(compiler: Operators, address: Value) -> str:
    return compiler.emit(f"inttoptr {compiler.operand(address, int)} to ptr")


def _word(compiler: Operators, argument: Value) -> str:
    """A kernel's argument: the address of an array or a record, or else a whole number."""
    if isinstance(argument, Array) and argument.stride is not None:
        raise TypeError("a kernel needs an array whose entries follow each other. Copy it first")
    if isinstance(argument, Array | Record):
        return f"ptr {argument.pointer}"
    return compiler.operand(argument, int)


def call_back(compiler: Operators, name: str, owner: Value, *arguments: Value) -> None:
    """Compile a call of a method that runs in Python.

    The kernel's callback gets the method's number and the numbers to pass on, and says whether it went well.
    """
    assert isinstance(owner, PythonObject)
    method_number = compiler.inputs.add_callback(f"{owner.path}.{name}")
    numbers = compiler.vector_with_types([method_number, *arguments], FLOAT64)
    went_well = compiler.call("i64", "%callback", [f"ptr {numbers.pointer}", f"i64 {numbers.length}"])
    compiler.require(Number(int, went_well), None)
