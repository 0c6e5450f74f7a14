"""The functions of Python and NumPy that compiled code can call."""

import ctypes
import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from rlrun.compiler.expressions import Expressions
from rlrun.compiler.markers import call_address, call_inline
from rlrun.compiler.memory import Variable
from rlrun.compiler.values import (
    Array,
    Generator,
    Given,
    Instance,
    Number,
    Range,
    Record,
    is_constant,
    is_number,
    kind_of,
    python_type,
    widest,
)
from rlrun.files import digest

LIBRARY: dict[Any, Callable[..., Any]] = {}  # each takes the compiler, and then the call's arguments
SUBSTITUTES: dict[Any, Callable[..., Any]] = {}  # each is compiled in the place of its key

# NumPy exports its samplers for use from C. This one takes a generator's bitgen_t.
_STANDARD_NORMAL = ctypes.CDLL(np.random._generator.__file__).random_standard_normal  # type: ignore[attr-defined]


def _register(table: dict[Any, Any], *functions: Any) -> Callable[[Any], Any]:
    return lambda handler: table.update(dict.fromkeys(functions, handler)) or handler


implements, replaces = partial(_register, LIBRARY), partial(_register, SUBSTITUTES)


def _math(name: str, c: Expressions, *values: Any) -> Any:
    return c.elementwise(partial(c.math, name), *values)


for _name in ("sqrt", "exp", "log", "sin", "cos", "tan", "tanh", "log1p", "expm1"):
    implements(getattr(np, _name), getattr(math, _name))(partial(_math, _name))
for _function, _name in ((np.floor, "floor"), (np.ceil, "ceil"), (np.arctan2, "atan2"), (math.atan2, "atan2")):
    implements(_function)(partial(_math, _name))
for _kind in (bool, int, float):
    implements(_kind)(lambda c, value, kind=_kind: c.convert(value, kind))
implements(breakpoint)(lambda c: None)  # it belongs to engine=numpy, where there are numbers to look at
implements(getattr)(lambda c, owner, name: c.attribute(owner, name))
implements(isinstance)(lambda c, value, cls: issubclass(python_type(value), cls))
implements(tuple, list)(lambda c, values: tuple(c.items(values)))
implements(zip)(lambda c, *each, strict=False: tuple(zip(*map(c.items, each), strict=strict)))
implements(enumerate)(lambda c, values: tuple(enumerate(c.items(values))))
for _method in (dict.items, dict.values, dict.keys):
    implements(_method)(lambda c, mapping, method=_method: tuple(method(mapping)))


@implements(len)
def _len(c: Expressions, value: Any) -> Any:
    if isinstance(value, Instance | Given) and python_type(value).__len__ is not tuple.__len__:
        return c.invoke(c.attribute(value, "__len__"), [], {})
    return value.shape[0] if isinstance(value, Array) else len(c.items(value))


@implements(range)
def _range(c: Expressions, *ends: Any) -> Range | range:
    if is_constant(ends):
        return range(*ends)
    if any(kind_of(end) is float for end in ends) or not is_constant(ends[2:]):
        raise TypeError("a range takes whole numbers, and its step must be known in advance")
    return Range(0, *ends) if len(ends) == 1 else Range(*ends)


@implements(reversed)
def _reversed(c: Expressions, span: Any) -> Any:
    if isinstance(span, Range) and span.step == 1:
        return Range(c.binary("sub", span.stop, 1), c.binary("sub", span.start, 1), -1)
    return span[::-1] if isinstance(span, range) else tuple(reversed(c.items(span)))


@implements(abs, np.abs, math.fabs)
def _abs(c: Expressions, value: Any) -> Any:
    if kind_of(value) is float:
        return _math("fabs", c, value)
    return c.elementwise(lambda one: _extreme("gt", c, one, c.binary("sub", 0, one)), value)


def _extreme(test: str, c: Expressions, first: Any, second: Any) -> Any:
    beats = c.binary(test, second, first)
    return (second if beats else first) if is_constant(beats) else c.select(beats, second, first)


def _fold(combine: Callable[..., Any], empty: Any, c: Expressions, *values: Any) -> Any:
    """Over the arguments, or over the entries of the only one, from the first to the last."""
    array = values[0]
    if isinstance(array, Array) and len(array.shape) != 1:
        raise TypeError("this works on a vector, so take one row at a time")
    if len(values) > 1 or not isinstance(array, Array):
        items = [*values] if len(values) > 1 else c.items(array)
        return reduce(partial(combine, c), items if empty is None else [empty, *items])
    first = c.entry_of(array, 0) if empty is None else c.convert(empty, widest(type(empty), kind_of(array)))
    total = Variable(c, (), first if type(empty) is not bool else empty)
    total.set(first if type(empty) is not bool else empty)
    c.each(array.shape[0], lambda index: total.set(combine(c, total.get(), c.entry_of(array, index))))
    return total.get()


for _test, _builtin, _pairwise in (("gt", max, np.maximum), ("lt", min, np.minimum)):
    _name = _builtin.__name__
    implements(_builtin, getattr(np, _name), getattr(np.ndarray, _name))(partial(_fold, partial(_extreme, _test), None))
    implements(_pairwise)(lambda c, *pair, test=_test: c.elementwise(partial(_extreme, test, c), *pair))
implements(sum, np.sum, np.ndarray.sum)(partial(_fold, lambda c, total, entry: c.binary("add", total, entry), 0))
implements(np.prod, np.ndarray.prod)(partial(_fold, lambda c, total, entry: c.binary("mul", total, entry), 1))
implements(any, np.any, np.ndarray.any)(
    partial(_fold, lambda c, so_far, one: c.binary("or_", so_far, c.truth(one)), False)
)
implements(all, np.all, np.ndarray.all)(
    partial(_fold, lambda c, so_far, one: c.binary("and_", so_far, c.truth(one)), True)
)
implements(np.where)(lambda c, condition, yes, no: c.elementwise(c.select, condition, yes, no))
implements(np.empty)(lambda c, length, dtype=float: c.new_array(length, dtype))


@implements(np.full)
def _full(c: Expressions, length: Any, value: Any, dtype: Any = None) -> Array:
    if not is_number(length):
        raise TypeError("a new array must be a vector")
    array = c.new_array(length, dtype or kind_of(value))
    c.store(array, value)
    return array


implements(np.zeros)(lambda c, length, dtype=float: _full(c, length, 0, dtype))
implements(np.ones)(lambda c, length, dtype=float: _full(c, length, 1, dtype))


@implements(np.arange)
def _arange(c: Expressions, length: int) -> Array:
    array = c.new_array(length, int)
    c.each(length, lambda index: c.store(c.at(array, index), index))
    return array


@implements(np.array, np.copy, np.ndarray.copy, np.ndarray.astype)
def _array(c: Expressions, values: Any, dtype: Any = None) -> Any:
    array = values if isinstance(values, Array) else c.vector(c.items(values))
    kind = kind_of(np.dtype(dtype).type(0)) if dtype else kind_of(array)
    return c.elementwise(lambda entry: c.convert(entry, kind), array)


def _sampled(draw: Callable[[], Any], c: Expressions, size: int | None) -> Any:
    return draw() if size is None else c.elementwise(lambda _: draw(), c.new_array(size, float))


@implements(np.random.Generator.random)
def _random(c: Expressions, rng: Generator, size: int | None = None) -> Any:
    def draw() -> Number:
        # A bitgen_t holds the state, and then the functions next_uint64, next_uint32 and next_double.
        state = c.emit(f"load ptr, ptr {rng.pointer}")
        next_double = c.emit(f"load ptr, ptr {c.emit(f'getelementptr ptr, ptr {rng.pointer}, i64 3')}")
        return Number(
            float, c.emit(f"call double {next_double}(ptr {state}) nounwind memory(inaccessiblemem: readwrite)")
        )

    return _sampled(draw, c, size)


@implements(np.random.Generator.standard_normal)
def _standard_normal(c: Expressions, rng: Generator, size: int | None = None) -> Any:
    address = ctypes.cast(_STANDARD_NORMAL, ctypes.c_void_p).value
    function = c.emit(f"inttoptr {c.operand(c.inputs.read(address, c.inputs.name(address)), int)} to ptr")
    return _sampled(lambda: Number(float, c.call("double", function, [f"ptr {rng.pointer}"])), c, size)


def _words(c: Expressions, arguments: tuple[Any, ...]) -> list[str]:
    return [f"ptr {one.pointer}" if isinstance(one, Array | Record) else c.operand(one, int) for one in arguments]


@implements(call_address)
def _call_address(c: Expressions, address: Any, *arguments: Any) -> None:
    c.do(
        f"call void {c.emit(f'inttoptr {c.operand(address, int)} to ptr')}({', '.join(_words(c, arguments))}) nounwind"
    )


@implements(call_inline)
def _call_inline(c: Expressions, text: str, *arguments: Any) -> None:
    name, words = f"@kernel_{digest(text)}", _words(c, arguments)
    c.modules[text.replace('@"kernel"', name)] = None
    c.declarations[f"declare void {name}({', '.join(word.split()[0] for word in words)})"] = None
    c.do(f"call void {name}({', '.join(words)})")


def call_back(c: Expressions, owner: Given, name: str, arguments: list[Any]) -> None:
    """The callback gets the method's number and the numbers to pass on, and says whether it went well."""
    numbers = c.vector([c.convert(one, float) for one in (c.inputs.callback(owner, name), *arguments)])
    fine = c.call("i64", "%callback", [f"ptr {numbers.pointer}", f"i64 {len(arguments) + 1}"])
    c.require(Number(int, fine), None)


@replaces(np.dot, np.ndarray.dot)
def _dot(left: Any, right: Any) -> Any:
    return (left * right).sum()


@replaces(np.mean, np.ndarray.mean)
def _mean(values: Any) -> Any:
    return values.sum() / len(values)


@replaces(np.argmax, np.ndarray.argmax)
def _argmax(values: Any) -> int:
    best = 0
    for index in range(1, len(values)):
        if values[index] > values[best]:
            best = index
    return best


@replaces(np.argmin, np.ndarray.argmin)
def _argmin(values: Any) -> int:
    return _argmax(-values)


@replaces(np.clip, np.ndarray.clip)
def _clip(values: Any, low: Any, high: Any) -> Any:
    return np.minimum(np.maximum(values, low), high)


@replaces(np.isfinite, math.isfinite)
def _isfinite(values: Any) -> Any:
    return abs(values) < math.inf


@replaces(np.sign)
def _sign(values: Any) -> Any:
    return 1.0 * (values > 0) - 1.0 * (values < 0)


@replaces(math.floor)
def _floor(value: float) -> int:
    return int(np.floor(value))


@replaces(np.zeros_like)
def _zeros_like(values: Any) -> Any:
    return np.where(False, values, False)


@replaces(np.random.Generator.uniform)
def _uniform(rng: Any, low: Any = 0.0, high: Any = 1.0, size: int | None = None) -> Any:
    return low + (high - low) * rng.random(_size(size, high - low))


@replaces(np.random.Generator.normal)
def _normal(rng: Any, loc: Any = 0.0, scale: Any = 1.0, size: int | None = None) -> Any:
    return loc + scale * rng.standard_normal(_size(size, loc + scale))


def _size(size: int | None, parameters: Any) -> int | None:
    return len(parameters) if size is None and isinstance(parameters, np.ndarray) else size
