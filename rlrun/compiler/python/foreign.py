"""Calls that leave the compiled code: to NumPy's samplers, to rlrun's kernels, and back to Python."""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np

from rlrun.compiler.python.builder import TYPES
from rlrun.compiler.python.expressions import Expressions
from rlrun.compiler.python.handlers import Handlers
from rlrun.compiler.python.markers import call_address, call_inline, call_sampler, is_checked
from rlrun.compiler.python.values import FLOAT, Array, Generator, Number, PythonObject, Record, kind_of, kind_of_type
from rlrun.files import digest

HANDLERS = Handlers()
implements = HANDLERS.implements

# NumPy exports its samplers for use from C. Each takes a generator's bitgen_t.
_SAMPLERS = ctypes.CDLL(np.random._generator.__file__)  # type: ignore[attr-defined]

HANDLERS[is_checked] = lambda c: c.is_checked


def _sampled(draw: Callable[..., Any], c: Expressions, size: Any, *parameters: Any) -> Any:
    """One number, or a vector as long as `size` or as the parameters."""
    if size is None:
        return c.elementwise(draw, *parameters)
    of_that_size = c.invoke(np.zeros, [size], {})
    return c.elementwise(lambda _, *numbers: draw(*numbers), of_that_size, *parameters)


@implements(np.random.Generator.random)
def _random(c: Expressions, rng: Generator, size: int | None = None) -> Any:
    def draw() -> Number:
        # A bitgen_t holds the state, and then the functions next_uint64, next_uint32 and next_double.
        state = c.emit(f"load ptr, ptr {rng.pointer}")
        next_double = c.emit(f"load ptr, ptr {c.emit(f'getelementptr ptr, ptr {rng.pointer}, i64 3')}")
        register = c.emit(f"call double {next_double}(ptr {state}) nounwind memory(inaccessiblemem: readwrite)")
        return Number(float, register, FLOAT)

    return _sampled(draw, c, size)


@implements(call_sampler)
def _call_sampler(c: Expressions, name: str, cls: type, rng: Generator, size: Any, *parameters: Any) -> Any:
    address = ctypes.cast(getattr(_SAMPLERS, f"random_{name}"), ctypes.c_void_p).value
    function = c.emit(f"inttoptr {c.operand(c.inputs.read(address, c.inputs.name(address)), int)} to ptr")
    kind = kind_of_type(cls)

    def draw(*numbers: Any) -> Number:
        operands = [f"ptr {rng.pointer}", *(c.operand(number, kind_of(number)) for number in numbers)]
        return Number(kind, c.call(TYPES[kind], function, operands), frozenset({cls}))

    return _sampled(draw, c, size, *parameters)


def _word(c: Expressions, argument: Any) -> str:
    if isinstance(argument, Array) and argument.stride is not None:
        raise TypeError("a kernel needs an array whose entries follow each other. Copy it first")
    return f"ptr {argument.pointer}" if isinstance(argument, Array | Record) else c.operand(argument, int)


@implements(call_address)
def _call_address(c: Expressions, address: Any, *arguments: Any) -> None:
    function = c.emit(f"inttoptr {c.operand(address, int)} to ptr")
    words = [_word(c, argument) for argument in arguments]
    c.do(f"call void {function}({', '.join(words)}) nounwind")


@implements(call_inline)
def _call_inline(c: Expressions, text: str, *arguments: Any) -> None:
    name = f"@kernel_{digest(text)}"
    words = [_word(c, argument) for argument in arguments]
    c.modules[text.replace('@"kernel"', name)] = None
    c.declarations[f"declare void {name}({', '.join(word.split()[0] for word in words)})"] = None
    c.do(f"call void {name}({', '.join(words)})")


def call_back(c: Expressions, owner: PythonObject, name: str, arguments: list[Any]) -> None:
    """The callback gets the method's number and the numbers to pass on, and says whether it went well."""
    numbers = c.filled([c.inputs.callback(owner, name), *arguments], frozenset({np.float64}))
    fine = c.call("i64", "%callback", [f"ptr {numbers.pointer}", f"i64 {len(arguments) + 1}"])
    c.require(Number(int, fine), None)
