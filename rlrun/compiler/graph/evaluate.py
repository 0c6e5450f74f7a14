"""Writes the instructions that work out a graph's nodes. All kernels share this."""

from collections.abc import Callable

from rlrun.compiler.builder import OPERATORS, KernelBuilder, Type, Value
from rlrun.compiler.graph.symbols import COMPARISONS, Symbol

# Both are by NumPy's names, which the graph uses.
_OPERATORS = {operator.numpy_name: name for name, operator in OPERATORS.items()}
_INTRINSICS = {"absolute": "fabs", "sqrt": "sqrt", "exp": "exp", "log": "log", "power": "pow"}

Load = Callable[[Symbol], Value | None]


class Evaluator:
    """Works out nodes at one position, such as one SIMD vector of features, and each node only once.

    Where the data lie is the kernel's business. So `load` is asked for each node first. It gives the value of an
    input, a dot product or whatever else the kernel handles itself, and None for a node that works entry by entry.

    With `reloads`, what `load` gives is asked for again at each use. `can_fuse` says whether a product and the sum that
    it is part of may become one multiply-add.
    """

    def __init__(
        self,
        builder: KernelBuilder,
        value_type: Type,
        load: Load,
        reloads: bool = False,
        can_fuse: Callable[[Symbol, Symbol], bool] = lambda product, total: True,
    ) -> None:
        self.builder = builder
        self.value_type = value_type
        self.load = load
        self.reloads = reloads
        self.can_fuse = can_fuse
        self.known: dict[str, Value] = {}  # by the keys of their nodes

    def evaluate(self, node: Symbol) -> Value:
        """The node's value. Any instructions that this takes are written now."""
        if node.key in self.known:
            return self.known[node.key]
        if node.op == "constant":
            return self.builder.literal(node.number, self.value_type)
        value = self.load(node)
        if value is None:
            value = self._compute(node)
        elif self.reloads:
            return value
        self.known[node.key] = value
        return value

    def _compute(self, node: Symbol) -> Value:
        if node.op in ("add", "subtract"):
            return self._sum(node)
        if node.op == "where":
            condition, if_true, if_false = node.args
            return self.builder.select_value(self._holds(condition), self.evaluate(if_true), self.evaluate(if_false))
        if node.op in COMPARISONS:
            one = self.builder.literal(1, self.value_type)
            return self.builder.select_value(self._operate(node), one, one.like(0))
        if node.op in ("minimum", "maximum"):
            return self._extreme(node)
        if node.op in _INTRINSICS:
            return self.builder.call_intrinsic(_INTRINSICS[node.op], *self._operands(node))
        return self._operate(node)

    def _operands(self, node: Symbol) -> list[Value]:
        return [self.evaluate(arg) for arg in node.args]

    def _operate(self, node: Symbol) -> Value:
        return self.builder.apply_operator(_OPERATORS[node.op], *self._operands(node))

    def _sum(self, node: Symbol) -> Value:
        """A sum or a difference, as one multiply-add if one of its sides is a product."""
        left, right = node.args
        if self._fuses(right, node):
            factor, other_factor = self._operands(right)
            addend = self.evaluate(left)
            if node.op == "subtract":
                factor = -factor
        elif self._fuses(left, node):
            factor, other_factor = self._operands(left)
            addend = self.evaluate(right)
            if node.op == "subtract":
                addend = -addend
        else:
            return self._operate(node)
        return self.builder.multiply_add(factor, other_factor, addend)

    def _fuses(self, term: Symbol, total: Symbol) -> bool:
        return term.op == "multiply" and term.ndim == total.ndim and self.can_fuse(term, total)

    def _holds(self, condition: Symbol) -> Value:
        """A node as a truth value, which is whether it is not 0."""
        if condition.op in COMPARISONS:
            return self._operate(condition)
        return self.evaluate(condition).apply("ne", 0)

    def _extreme(self, node: Symbol) -> Value:
        """The minimum or the maximum. As in NumPy, it is NaN if either operand is."""
        first, second = self._operands(node)
        first_wins = first < second if node.op == "minimum" else first > second
        chosen = self.builder.select_value(first_wins, first, second)
        first_is_nan = first.apply("ne", first)
        return self.builder.select_value(first_is_nan, first, chosen)
