"""Stand-ins for NumPy values. Calling a learner on them records its arithmetic as a graph.

Each symbol is a *node* of that graph: an input, a constant, or an operation on other nodes, by NumPy's name for it.
"""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Real
from typing import NoReturn

import numpy as np

from rlrun.files import digest

ARITHMETIC = ("add", "subtract", "multiply", "divide", "negative", "minimum", "maximum", "absolute")
FUNCTIONS = ("sqrt", "exp", "log", "power")
COMPARISONS = ("less", "less_equal", "greater", "greater_equal", "equal", "not_equal")
_OPERATIONS = (*ARITHMETIC, *FUNCTIONS, *COMPARISONS, "where", "dot", "outer", "sum")
_ADVICE = "Use arithmetic, comparisons, dot, total, outer, where, minimum, maximum, abs, sqrt, np.exp and np.log"


def _operator(op: str) -> Callable[..., "Symbol"]:
    def record(*operands: object) -> "Symbol":
        return apply(op, *operands)

    return record


def _reflected(op: str) -> Callable[..., "Symbol"]:
    """The method that Python calls when the symbol is on the right, as in 1 - symbol."""

    def record(right: "Symbol", left: object) -> "Symbol":
        return apply(op, left, right)

    return record


def _in_place(op: str) -> Callable[..., "Symbol"]:
    def record(value: "Symbol", other: object) -> "Symbol":
        if value.ndim > 0:  # on NumPy this would change the old state, so the two forms would disagree
            raise TypeError("a learner must not change a vector in place. Write w = w + ... in place of w += ...")
        return apply(op, value, other)

    return record


def _refusal(message: str) -> Callable[..., NoReturn]:
    def refuse(*args: object, **options: object) -> NoReturn:
        raise TypeError(message)

    return refuse


class Symbol:
    """A number, vector or matrix that is not known yet. Equal computations have equal keys."""

    def __init__(
        self,
        op: str,
        args: tuple["Symbol", ...],
        ndim: int,
        label: str = "",
        number: float = math.nan,
        features: str | None = None,
    ) -> None:
        self.op = op  # "input", "constant" or an operation
        self.args = args
        self.ndim = ndim
        self.label = label  # an input's name
        self.number = number  # a constant's value, in each of its entries
        self.features = features  # the set that a vector lives on, or that a dot product runs over
        self.line = _learners_line()
        # Stored results know a user's learner by these keys, so what goes into them must not change.
        content = {"input": label, "constant": number}.get(op)
        self.key: str = digest([op, [arg.key for arg in args], ndim, content])

    __add__ = _operator("add")
    __sub__ = _operator("subtract")
    __mul__ = _operator("multiply")
    __truediv__ = _operator("divide")
    __pow__ = _operator("power")
    __neg__ = _operator("negative")
    __abs__ = _operator("absolute")
    __matmul__ = dot = _operator("dot")

    __radd__ = _reflected("add")
    __rsub__ = _reflected("subtract")
    __rmul__ = _reflected("multiply")
    __rtruediv__ = _reflected("divide")
    __rpow__ = _reflected("power")

    __iadd__ = _in_place("add")
    __isub__ = _in_place("subtract")
    __imul__ = _in_place("multiply")
    __itruediv__ = _in_place("divide")

    # A comparison gives 0 or 1, and not the bool that Python's objects give.
    __lt__ = _operator("less")
    __le__ = _operator("less_equal")
    __gt__ = _operator("greater")
    __ge__ = _operator("greater_equal")
    __eq__ = _operator("equal")  # type: ignore[assignment]
    __ne__ = _operator("not_equal")  # type: ignore[assignment]
    __and__ = _operator("minimum")
    __or__ = _operator("maximum")

    __bool__ = _refusal(
        "Python's if, and, or, min and max cannot decide for many settings at once. "
        "Use where(condition, a, b), minimum or maximum"
    )
    __float__ = __index__ = _refusal(f"this needs one plain number, but a learner runs on many at once. {_ADVICE}")
    __getitem__ = __setitem__ = __iter__ = __len__ = __array__ = _refusal(
        f"a learner works on whole vectors, without indices or lengths. {_ADVICE}"
    )

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: object, **options: object) -> "Symbol":
        """NumPy calls this in place of a function such as np.exp."""
        return _apply_numpy(ufunc.__name__, args, is_plain_call=method == "__call__" and not options)

    def __array_function__(
        self, function: Callable[..., object], types: object, args: Sequence[object], options: Mapping[str, object]
    ) -> "Symbol":
        """NumPy calls this in place of a function such as np.dot."""
        return _apply_numpy(function.__name__, args, is_plain_call=not options)

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f".{name} cannot be compiled. {_ADVICE}")

    def __repr__(self) -> str:
        shown = {"input": self.label, "constant": self.number}.get(self.op, self.op)
        return f"<{shown}: set engine=numpy to see numbers>"


def _apply_numpy(op: str, operands: Sequence[object], is_plain_call: bool) -> Symbol:
    if op not in _OPERATIONS or not is_plain_call:
        raise TypeError(f"np.{op} cannot be compiled. {_ADVICE}")
    if op == "sum":
        return _total(*operands)
    return apply(op, *operands)


def _total(*operands: object) -> Symbol:
    """The sum of a vector's entries is its dot product with ones, which every kind of kernel can work out."""
    if [symbol(operand).ndim for operand in operands] != [1]:
        raise TypeError("total takes one vector")
    return apply("dot", *operands, constant(1, ndim=1))


def is_total(node: Symbol) -> bool:
    """Whether a node is the sum of a vector's entries."""
    return node.op == "dot" and is_constant(node.args[1], 1)


def _learners_line() -> tuple[str, int] | None:
    """The file and line whose arithmetic is being recorded, for messages."""
    frame = inspect.currentframe()
    while frame is not None and frame.f_code.co_filename == __file__:
        frame = frame.f_back
    if frame is None:
        return None
    return frame.f_code.co_filename, frame.f_lineno


def variable(name: str, ndim: int = 0, features: str | None = None) -> Symbol:
    """An input of the graph."""
    return Symbol("input", (), ndim, label=name, features=features)


def constant(value: float, ndim: int = 0) -> Symbol:
    """A known number, or a vector or a matrix that has it in every entry."""
    return Symbol("constant", (), ndim, number=float(value))


def symbol(value: object) -> Symbol:
    """A symbol as it is, or a plain number as a constant."""
    if isinstance(value, Symbol):
        return value
    if isinstance(value, Real | np.bool_) or (isinstance(value, np.ndarray) and value.ndim == 0):
        return constant(float(value))
    raise TypeError(
        f"a learner computes with its state, transition, parameters and numbers, not {type(value).__name__}"
    )


def is_constant(node: Symbol, value: float) -> bool:
    """Whether a node is known to be `value` in every entry."""
    return node.op == "constant" and node.number == value


def apply(op: str, *operands: object) -> Symbol:
    """Record one operation, unless constants make it needless."""
    args = tuple(symbol(operand) for operand in operands)
    ndim = max(arg.ndim for arg in args)
    if op in ("dot", "outer"):
        if [arg.ndim for arg in args] != [1, 1]:
            raise TypeError(f"{op} takes two vectors")
        ndim = 0 if op == "dot" else 2
    elif all(arg.op == "constant" for arg in args):
        numbers = [arg.number for arg in args]
        with np.errstate(all="ignore"):
            return constant(getattr(np, op)(*numbers), ndim)
    features = _common_features(args)
    simpler = _simplified(op, args, ndim)
    if simpler is not None and simpler.ndim == ndim:
        return simpler
    return Symbol(op, args, ndim, features=features)


def _common_features(args: tuple[Symbol, ...]) -> str | None:
    """The set of features that an operation's vectors live on, if any of them says."""
    common = None
    for arg in args:
        if arg.ndim == 0 or arg.features is None:
            continue
        if common is not None and arg.features != common:
            raise TypeError(f"this mixes vectors on the {common} and the {arg.features} features. See t.with_features")
        common = arg.features
    return common


def _simplified(op: str, args: tuple[Symbol, ...], ndim: int) -> Symbol | None:
    """A simpler node with the same value, such as x for x + 0, or None."""
    first = args[0]
    last = args[-1]
    if op in ("multiply", "dot", "outer", "divide") and is_constant(first, 0):
        return constant(0, ndim)
    if op in ("multiply", "dot", "outer") and is_constant(last, 0):
        return constant(0, ndim)
    if op in ("add", "subtract") and is_constant(last, 0):
        return first
    if op in ("multiply", "divide") and is_constant(last, 1):
        return first
    if op == "add" and is_constant(first, 0):
        return last
    if op == "multiply" and is_constant(first, 1):
        return last
    if op == "subtract" and first.key == last.key:
        return constant(0, ndim)
    if op == "power" and is_constant(last, 2):
        return first * first
    if op == "where" and args[1].op == "constant" and is_constant(last, args[1].number):
        return constant(last.number, ndim)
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


def inputs_of(roots: Iterable[Symbol]) -> set[str]:
    """The names of the inputs that the roots depend on."""
    return {node.label for node in walk(roots) if node.op == "input"}


def rounds(roots: Iterable[Symbol]) -> list[list[Symbol]]:
    """The numbers that the roots need, by how many passes over the features must come before each is known."""
    nodes = walk(roots)
    passes: dict[str, int] = {}
    for node in nodes:
        passes[node.key] = max((passes[arg.key] for arg in node.args), default=0)
        if node.op == "dot":
            passes[node.key] += 1
    last_round = max(passes.values(), default=0)
    numbers: list[list[Symbol]] = [[] for _ in range(last_round + 1)]
    for node in nodes:
        if node.ndim == 0:
            numbers[passes[node.key]].append(node)
    return numbers


def replaced(graphs: Mapping[str, Symbol], replacements: Mapping[str, Symbol]) -> dict[str, Symbol]:
    """Some graphs by their names, with other nodes in place of those whose keys are in `replacements`."""
    new_nodes = dict(replacements)
    for node in walk(graphs.values()):
        if node.key not in new_nodes:
            operands = [new_nodes[arg.key] for arg in node.args]
            new_nodes[node.key] = apply(node.op, *operands) if operands else node
    return {name: new_nodes[node.key] for name, node in graphs.items()}


def substituted(roots: Iterable[Symbol], values: Mapping[str, float], through_dots: bool = True) -> dict[str, Symbol]:
    """What each node becomes once some inputs have known values, by its old key.

    Without `through_dots`, dot products stay as they are.
    """
    new_nodes: dict[str, Symbol] = {}
    for node in walk(roots):
        if node.op == "input" and node.label in values:
            new = constant(values[node.label], node.ndim)
        elif not node.args or (node.op == "dot" and not through_dots):
            new = node
        else:
            operands = [new_nodes[arg.key] for arg in node.args]
            new = apply(node.op, *operands)
            if not any(new is operand for operand in operands):
                new.line = node.line
        new_nodes[node.key] = new
    return new_nodes
