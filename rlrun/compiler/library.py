"""The functions of Python and NumPy that compiled code can call, other than those of substitutes.py."""

import ctypes
import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from rlrun.compiler.builder import TYPES
from rlrun.compiler.expressions import Expressions
from rlrun.compiler.markers import call_address, call_inline, call_sampler
from rlrun.compiler.memory import Variable
from rlrun.compiler.values import (
    Array,
    Generator,
    Given,
    Indexed,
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

# NumPy exports its samplers for use from C. Each takes a generator's bitgen_t.
_SAMPLERS = ctypes.CDLL(np.random._generator.__file__)  # type: ignore[attr-defined]


def register(table: dict[Any, Any], *functions: Any) -> Callable[[Any], Any]:
    return lambda handler: table.update(dict.fromkeys(functions, handler)) or handler


implements = partial(register, LIBRARY)


def _math(name: str, c: Expressions, value: Any) -> Any:
    return c.elementwise(partial(c.math, name), _vector_or_number(c, value))


def _vector_or_number(c: Expressions, value: Any) -> Any:
    return value if is_number(value) else c.as_vector(value)


for _name in ("sqrt", "exp", "log", "log2", "log10", "sin", "cos", "tan", "tanh", "log1p", "expm1"):
    implements(getattr(np, _name), getattr(math, _name))(partial(_math, _name))
for _function, _name in ((np.floor, "floor"), (np.ceil, "ceil"), (np.rint, "rint")):
    implements(_function)(partial(_math, _name))
implements(np.arctan2, math.atan2)(lambda c, y, x: c.elementwise(partial(c.math, "atan2"), y, x))
for _type, _numpys in ((bool, np.bool_), (int, np.int64), (float, np.float64)):
    implements(_type, _numpys)(lambda c, value, kind=_type: c.convert(value, kind))
implements(breakpoint)(lambda c: None)  # it belongs to engine=numpy, where there are numbers to look at
implements(getattr)(lambda c, owner, name: c.attribute(owner, name))
implements(isinstance)(lambda c, value, cls: issubclass(python_type(value), cls))
implements(tuple, list)(lambda c, values: tuple(c.items(values)) if c.is_counted(values) else c.indexed(values))
for _method in (dict.items, dict.values, dict.keys):
    implements(_method)(lambda c, mapping, method=_method: tuple(method(mapping)))


def _is_unrolled(c: Expressions, value: Any) -> bool:
    """Its items may be of different kinds."""
    return c.is_counted(value) and not isinstance(value, Array | Indexed)


@implements(zip)
def _zip(c: Expressions, *each: Any, strict: bool = False) -> Any:
    if all(map(c.is_counted, each)) and any(_is_unrolled(c, one) for one in each):
        return tuple(zip(*map(c.items, each), strict=strict))
    sequences = [c.indexed(one) for one in each]
    lengths = [one.length for one in sequences]
    for length in lengths[1:] if strict else ():
        c.require(c.binary("eq", length, lengths[0]), ValueError("the arguments of zip differ in length"))
    return Indexed(c.invoke(min, [tuple(lengths)], {}), lambda index: tuple(one.entry(index) for one in sequences))


@implements(enumerate)
def _enumerate(c: Expressions, values: Any, start: Any = 0) -> Any:
    if _is_unrolled(c, values):
        return tuple((c.binary("add", start, index), item) for index, item in enumerate(c.items(values)))
    sequence = c.indexed(values)
    return Indexed(sequence.length, lambda index: (c.binary("add", start, index), sequence.entry(index)))


@implements(len)
def _len(c: Expressions, value: Any) -> Any:
    if isinstance(value, Instance | Given) and python_type(value).__len__ is not tuple.__len__:
        return c.invoke(c.attribute(value, "__len__"), [], {})
    return c.indexed(value).length if isinstance(value, Array | Indexed | Range) else len(c.items(value))


@implements(range)
def _range(c: Expressions, *ends: Any) -> Range | range:
    if is_constant(ends):
        return range(*ends)
    if any(kind_of(end) is float for end in ends) or not is_constant(ends[2:]):
        raise TypeError("a range takes whole numbers (annotate a key with int), and its step must be known in advance")
    return Range(0, *ends) if len(ends) == 1 else Range(*ends)


@implements(reversed)
def _reversed(c: Expressions, span: Any) -> Any:
    if isinstance(span, Range) and span.step == 1:
        return Range(c.binary("sub", span.stop, 1), c.binary("sub", span.start, 1), -1)
    if _is_unrolled(c, span):
        return span[::-1] if isinstance(span, range) else tuple(reversed(c.items(span)))
    sequence = c.indexed(span)
    last = c.binary("sub", sequence.length, 1)
    return Indexed(sequence.length, lambda index: sequence.entry(c.binary("sub", last, index)))


@implements(abs, np.abs, np.fabs, math.fabs)
def _abs(c: Expressions, value: Any) -> Any:
    if kind_of(value) is float:
        return _math("fabs", c, value)
    return c.elementwise(lambda one: _extreme("gt", c, one, c.binary("sub", 0, one)), value)


def _extreme(test: str, c: Expressions, first: Any, second: Any) -> Any:
    beats = c.binary(test, second, first)
    return (second if beats else first) if is_constant(beats) else c.select(beats, second, first)


def _fold(combine: Callable[..., Any], empty: Any, c: Expressions, values: Any) -> Any:
    """Over all the entries, from the first to the last."""
    if is_number(values) or _is_unrolled(c, values):
        items = [values] if is_number(values) else c.items(values)
        return reduce(partial(combine, c), items if empty is None else [empty, *items])
    array = c.flat(c.as_vector(values))
    if empty is None and c.serves_users_code:
        c.require(c.binary("gt", array.shape[0], 0), ValueError("an empty vector has no greatest or least entry"))
    first = c.entry_of(array, 0) if empty is None else c.convert(empty, widest(type(empty), kind_of(array)))
    total = Variable(c, (), first if type(empty) is not bool else empty)
    total.set(first if type(empty) is not bool else empty)
    c.each(array.shape[0], lambda index: total.set(combine(c, total.get(), c.entry_of(array, index))))
    return total.get()


def _of_rows(handler: Callable[..., Any], c: Expressions, values: Any) -> Any:
    if isinstance(values, Array) and len(values.shape) > 1:
        raise TypeError("Python's own function would go by rows. For all the entries, use NumPy's")
    return handler(c, values)


def _reduction(builtin: Any, name: str, combine: Callable[..., Any], empty: Any = None) -> None:
    handler = implements(getattr(np, name), getattr(np.ndarray, name))(partial(_fold, combine, empty))
    if empty is None:
        implements(builtin)(lambda c, first, *others: _of_rows(handler, c, (first, *others) if others else first))
    else:
        implements(builtin)(partial(_of_rows, handler))


for _test, _builtin, _pairwise in (("gt", max, np.maximum), ("lt", min, np.minimum)):
    _reduction(_builtin, _builtin.__name__, partial(_extreme, _test))
    implements(_pairwise)(lambda c, a, b, *, test=_test: c.elementwise(partial(_extreme, test, c), a, b))
_reduction(sum, "sum", lambda c, total, entry: c.binary("add", total, entry), 0)
_reduction(math.prod, "prod", lambda c, total, entry: c.binary("mul", total, entry), 1)
_reduction(any, "any", lambda c, so_far, one: c.binary("or_", so_far, c.truth(one)), False)
_reduction(all, "all", lambda c, so_far, one: c.binary("and_", so_far, c.truth(one)), True)


@implements(np.where, np.nonzero)
def _where(c: Expressions, condition: Any, yes: Any = None, no: Any = None) -> Any:
    return (_flatnonzero(c, condition),) if yes is None else c.elementwise(c.select, condition, yes, no)


@implements(np.flatnonzero)
def _flatnonzero(c: Expressions, values: Any) -> Array:
    return c.collect(_enumerate(c, c.as_vector(values)), lambda pair: pair[0], lambda pair: c.truth(pair[1]))


@implements(np.empty)
def _empty(c: Expressions, shape: Any, dtype: Any = float) -> Array:
    length, *others = shape if isinstance(shape, tuple) else (shape,)
    if others:
        raise TypeError("a new array must be a vector. Make a table in __init__")
    return c.new_array(length, dtype)


@implements(np.full)
def _full(c: Expressions, shape: Any, fill_value: Any, dtype: Any = None) -> Array:
    array = _empty(c, shape, dtype or kind_of(fill_value))
    c.store(array, fill_value)
    return array


@implements(np.full_like)
def _full_like(c: Expressions, like: Array, fill_value: Any, dtype: Any = None) -> Any:
    kind = _kind(like, dtype)
    return c.elementwise(lambda _: c.convert(fill_value, kind), like)


def _kind(array: Array, dtype: Any) -> type:
    return kind_of(np.dtype(dtype).type(0) if dtype else array)


implements(np.zeros)(lambda c, shape, dtype=float: _full(c, shape, 0, dtype))
implements(np.ones)(lambda c, shape, dtype=float: _full(c, shape, 1, dtype))
implements(np.zeros_like, np.empty_like)(lambda c, like, dtype=None: _full_like(c, like, 0, dtype))
implements(np.ones_like)(lambda c, like, dtype=None: _full_like(c, like, 1, dtype))
implements(np.ndarray.fill)(lambda c, array, value: c.store(array, value))


@implements(np.arange)
def _arange(c: Expressions, *ends: Any) -> Array:
    numbers = c.indexed(_range(c, *ends))
    array = c.new_array(numbers.length, int)
    c.each(numbers.length, lambda index: c.store(c.at(array, index), numbers.entry(index)))
    return array


@implements(np.eye)
def _eye(c: Expressions, n: Any) -> Indexed:
    return Indexed(n, lambda row: c.elementwise(lambda k: c.convert(c.binary("eq", k, row), float), _arange(c, n)))


@implements(np.array, np.copy, np.ndarray.copy, np.ndarray.astype)
def _array(c: Expressions, values: Any, dtype: Any = None) -> Any:
    array = c.as_vector(values)
    return c.elementwise(lambda entry: c.convert(entry, _kind(array, dtype)), array)


@implements(np.asarray)
def _asarray(c: Expressions, values: Any, dtype: Any = None) -> Any:
    is_ready = isinstance(values, Array) and _kind(values, dtype) is kind_of(values)
    return values if is_ready else _array(c, values, dtype)


def _sampled(draw: Callable[..., Any], c: Expressions, size: Any, *parameters: Any) -> Any:
    shape = () if size is None else (_empty(c, size),)
    return c.elementwise(lambda *each: draw(*each[: len(parameters)]), *parameters, *shape)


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


@implements(call_sampler)
def _call_sampler(c: Expressions, name: str, kind: type, rng: Generator, size: Any, *parameters: Any) -> Any:
    address = ctypes.cast(getattr(_SAMPLERS, f"random_{name}"), ctypes.c_void_p).value
    function = c.emit(f"inttoptr {c.operand(c.inputs.read(address, c.inputs.name(address)), int)} to ptr")

    def draw(*numbers: Any) -> Number:
        operands = [f"ptr {rng.pointer}", *(c.operand(number, kind_of(number)) for number in numbers)]
        return Number(kind, c.call(TYPES[kind], function, operands))

    return _sampled(draw, c, size, *parameters)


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
