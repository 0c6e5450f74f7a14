"""Stand-ins for NumPy values. Calling a learner on them records its arithmetic as a graph."""

import inspect
from collections.abc import Callable, Iterable
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from rlrun.files import digest

ARITHMETIC = ("add", "subtract", "multiply", "divide", "negative", "minimum", "maximum", "absolute")
FUNCTIONS = ("sqrt", "exp", "log", "power")
COMPARISONS = ("less", "less_equal", "greater", "greater_equal", "equal", "not_equal")
_ADVICE = "Use arithmetic, comparisons, dot, outer, where, minimum, maximum, abs, sqrt, np.exp and np.log"


def _operator(op: str, reflected: bool = False) -> Callable[..., "Symbol"]:
    return lambda *operands: apply(op, *(reversed(operands) if reflected else operands))


def _in_place(op: str) -> Callable[..., "Symbol"]:
    def change(value: "Symbol", other: Any) -> "Symbol":
        if value.ndim:  # on NumPy this would change the old state, so the two forms would disagree
            raise TypeError("a learner must not change a vector in place. Write w = w + ... in place of w += ...")
        return apply(op, value, other)

    return change


def _refusal(message: str) -> Callable[..., NoReturn]:
    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise TypeError(message)

    return refuse


class Symbol:
    """A number, vector or matrix that is not known yet. Equal computations have equal keys."""

    def __init__(
        self, op: str, args: tuple["Symbol", ...], ndim: int, label: Any = None, features: str | None = None
    ) -> None:
        self.op, self.args, self.ndim, self.label = op, args, ndim, label
        self.features = features  # the set that a vector lives on, or that a dot product runs over
        self.line = _learners_line()
        self.key: str = digest([op, [arg.key for arg in args], ndim, label])

    __add__, __radd__ = _operator("add"), _operator("add", reflected=True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", reflected=True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", reflected=True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", reflected=True)
    __pow__, __rpow__ = _operator("power"), _operator("power", reflected=True)
    __neg__, __abs__ = _operator("negative"), _operator("absolute")
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __eq__, __ne__ = _operator("equal"), _operator("not_equal")  # type: ignore[assignment]
    __iadd__, __isub__ = _in_place("add"), _in_place("subtract")
    __imul__, __itruediv__ = _in_place("multiply"), _in_place("divide")
    # A comparison gives 0 or 1.
    __and__, __or__ = _operator("minimum"), _operator("maximum")
    __matmul__ = dot = _operator("dot")

    __bool__ = _refusal(
        "Python's if, and, or, min and max cannot decide for many settings at once. "
        "Use where(condition, a, b), minimum or maximum"
    )
    __float__ = __index__ = _refusal(f"this needs one plain number, but a learner runs on many at once. {_ADVICE}")
    __getitem__ = __setitem__ = __iter__ = __len__ = __array__ = _refusal(
        f"a learner works on whole vectors, without indices or lengths. {_ADVICE}"
    )

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **options: Any) -> "Symbol":
        return self.__array_function__(ufunc, (), args, options if method == "__call__" else {"method": method})

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> "Symbol":
        op = function.__name__
        if options or op not in (*ARITHMETIC, *FUNCTIONS, *COMPARISONS, "where", "dot", "outer"):
            raise TypeError(f"np.{op} cannot be compiled. {_ADVICE}")
        return apply(op, *args)

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f".{name} cannot be compiled. {_ADVICE}")

    def __repr__(self) -> str:
        return f"<{self.label if self.op in ('input', 'constant') else self.op}: set engine=numpy to see numbers>"


def _learners_line() -> tuple[str, int] | None:
    """The file and line whose arithmetic is being recorded, for messages."""
    frame = inspect.currentframe()
    while frame and frame.f_code.co_filename == __file__:
        frame = frame.f_back
    return frame and (frame.f_code.co_filename, frame.f_lineno)


def variable(name: str, ndim: int = 0, features: str | None = None) -> Symbol:
    return Symbol("input", (), ndim, name, features)


def constant(value: float, ndim: int = 0) -> Symbol:
    return Symbol("constant", (), ndim, float(value))


def symbol(value: Any) -> Symbol:
    if isinstance(value, Symbol):
        return value
    if isinstance(value, Real | np.bool_) or (isinstance(value, np.ndarray) and value.ndim == 0):
        return constant(float(value))
    raise TypeError(
        f"a learner computes with its state, transition, parameters and numbers, not {type(value).__name__}"
    )


def is_constant(node: Symbol, value: float) -> bool:
    return node.op == "constant" and node.label == value


def apply(op: str, *operands: Any) -> Symbol:
    """Record one operation, unless constants make it needless."""
    args = tuple(map(symbol, operands))
    ndim = max(arg.ndim for arg in args)
    if op in ("dot", "outer"):
        if [arg.ndim for arg in args] != [1, 1]:
            raise TypeError(f"{op} takes two vectors")
        ndim = 0 if op == "dot" else 2
    elif all(arg.op == "constant" for arg in args):
        with np.errstate(all="ignore"):
            return constant(getattr(np, op)(*(arg.label for arg in args)), ndim)
    sets = list(dict.fromkeys(arg.features for arg in args if arg.ndim and arg.features))
    if len(sets) > 1:
        raise TypeError(f"this mixes vectors on the {sets[0]} and the {sets[1]} features. See t.with_features")
    simpler = _simplified(op, args, ndim)
    if simpler is not None and simpler.ndim == ndim:
        return simpler
    return Symbol(op, args, ndim, features=sets[0] if sets else None)


def _simplified(op: str, args: tuple[Symbol, ...], ndim: int) -> Symbol | None:
    first, last = args[0], args[-1]
    if op in ("multiply", "dot", "outer", "divide") and is_constant(first, 0):
        return constant(0, ndim)
    if op in ("multiply", "dot", "outer") and is_constant(last, 0):
        return constant(0, ndim)
    if (op in ("add", "subtract") and is_constant(last, 0)) or (op in ("multiply", "divide") and is_constant(last, 1)):
        return first
    if (op == "add" and is_constant(first, 0)) or (op == "multiply" and is_constant(first, 1)):
        return last
    if op == "subtract" and first.key == last.key:
        return constant(0, ndim)
    if op == "power" and is_constant(last, 2):
        return first * first
    if op == "where" and args[1].op == "constant" and is_constant(last, args[1].label):
        return constant(last.label, ndim)
    return None


def walk(roots: Iterable[Symbol]) -> list[Symbol]:
    """Every distinct node that the roots need, operands first."""
    found: dict[str, Symbol] = {}

    def visit(node: Symbol) -> None:
        if node.key not in found:
            for arg in node.args:
                visit(arg)
            found[node.key] = node

    for root in roots:
        visit(root)
    return list(found.values())


def rounds(roots: Iterable[Symbol]) -> list[list[Symbol]]:
    """The numbers that the roots need, by how many passes over the features must come before each is known."""
    nodes, depth = walk(roots), dict[str, int]()
    for node in nodes:
        depth[node.key] = max((depth[arg.key] for arg in node.args), default=0) + (node.op == "dot")
    passes = range(max(depth.values(), default=0) + 1)
    return [[node for node in nodes if depth[node.key] == current and node.ndim == 0] for current in passes]
