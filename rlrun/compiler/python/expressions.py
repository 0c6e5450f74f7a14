"""Python expressions. What is constant is worked out on the spot, and the rest becomes instructions."""

import ast
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from types import FunctionType
from typing import NamedTuple

from rlrun.compiler.python import advice
from rlrun.compiler.python.builder import Unreachable
from rlrun.compiler.python.joins import RESULT, Join, Names, value_of
from rlrun.compiler.python.kinds import BOOL
from rlrun.compiler.python.memory import LateValues
from rlrun.compiler.python.operators import OPERATORS, Operators
from rlrun.compiler.python.source import is_local
from rlrun.compiler.python.values import Array, Key, Message, Value, describe, is_constant, is_eye

# An f-string's !r, !s and !a, by the numbers that its syntax tree has for them.
_CONVERSIONS: dict[int, Callable[[object], str]] = {ord("r"): repr, ord("s"): str, ord("a"): ascii}


class LoopExits(NamedTuple):
    """Where `continue` and `break` go in one loop."""

    end_of_round: Join
    after_loop: Join


@dataclass
class Frame:
    """One inlined call."""

    function: FunctionType
    returns: Join
    names: Names = field(default_factory=dict)  # what each stands for on the current path
    loops: list[LoopExits] = field(default_factory=list)  # those around the current statement, from the outermost
    statement: ast.stmt | None = None  # the one that is being compiled


class Expressions(Operators):
    """The layer of the compiler that first reads syntax. The method `_Name` compiles an `ast.Name`, and so on."""

    def __init__(self, late_values: LateValues) -> None:
        super().__init__(late_values)
        self.frames: list[Frame] = []

    @property
    def frame(self) -> Frame:
        """The call whose body is being compiled."""
        return self.frames[-1]

    def evaluate(self, node: ast.AST) -> Value:
        """Compile an expression, and return what it stands for. A statement gives None."""
        syntax = type(node).__name__
        method = getattr(self, f"_{syntax}", None)
        if method is None:
            raise advice.refusal(f"this syntax ({syntax})", type(node))
        return method(node)

    def evaluate_all(self, nodes: list[ast.expr]) -> list[Value]:
        """Compile the items of a tuple or a list, or the arguments of a call. Those with a * are unpacked."""
        values: list[Value] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                sequence = self.consume(self.evaluate(node.value), all_at_once=True)
                values += self.items(sequence)
            else:
                values.append(self.evaluate(node))
        return values

    def evaluate_dict(self, node: ast.expr) -> dict[Key, Value]:
        """Compile what follows a ** in a dict or a call."""
        value = self.evaluate(node)
        if not isinstance(value, dict):
            raise TypeError(f"** takes a dict, not {describe(value)}")
        return value

    # Expressions that branch

    def condition(self, node: ast.expr) -> Value:
        """Compile only the truth of an expression. So the parts of an `and` or an `or` may be of any kinds."""
        if isinstance(node, ast.BoolOp):
            return self._joined_conditions(node.op, node.values)
        return self.truth(self.evaluate(node))

    def _joined_conditions(self, joiner: ast.boolop, parts: list[ast.expr]) -> Value:
        holds = self.condition(parts[0])
        if len(parts) == 1:
            return holds
        rest = partial(self._joined_conditions, joiner, parts[1:])
        if isinstance(joiner, ast.And):
            return self._choose(holds, rest, lambda: False)
        return self._choose(holds, lambda: True, rest)

    def _BoolOp(self, node: ast.BoolOp) -> Value:
        return self._joined_values(node.op, node.values)

    def _joined_values(self, joiner: ast.boolop, parts: list[ast.expr]) -> Value:
        """Where its value is used, an `and` or an `or` gives the part that decided it."""
        value = self.evaluate(parts[0])
        if len(parts) == 1:
            return value
        rest = partial(self._joined_values, joiner, parts[1:])
        if isinstance(joiner, ast.And):
            return self._choose(self.truth(value), rest, lambda: value)
        return self._choose(self.truth(value), lambda: value, rest)

    def _Compare(self, node: ast.Compare) -> Value:
        return self._chain(self.evaluate(node.left), node.ops, node.comparators)

    def _chain(self, left: Value, comparisons: list[ast.cmpop], right_sides: list[ast.expr]) -> Value:
        """`a < b < c` is `a < b and b < c`, with b worked out once."""
        right = self.evaluate(right_sides[0])
        holds = self.compare(comparisons[0], left, right)
        if len(comparisons) == 1:
            return holds
        rest = partial(self._chain, right, comparisons[1:], right_sides[1:])
        return self._choose(self.truth(holds), rest, lambda: holds)

    def _IfExp(self, node: ast.IfExp) -> Value:
        condition = self.condition(node.test)
        return self._choose(condition, lambda: self.evaluate(node.body), lambda: self.evaluate(node.orelse))

    def _choose(self, condition: Value, yes: Callable[[], Value], no: Callable[[], Value]) -> Value:
        """Compile `yes() if condition else no()`, so that only the side that is taken runs."""
        if is_constant(condition):
            return yes() if condition else no()
        after = Join(self)
        yes_block, no_block = self.branch(condition)
        for block, side in [(yes_block, yes), (no_block, no)]:
            self.block = block
            with suppress(Unreachable):
                after.reach({RESULT: side()})
        return self.result_of(after)

    def result_of(self, join: Join) -> Value:
        """Go on from a join, and return the value that its paths have brought as their `RESULT`."""
        names = join.enter()
        if self.block is None:
            raise Unreachable
        return value_of(self, names, RESULT)

    # Names, attributes, indices and operators

    def _Constant(self, node: ast.Constant) -> object:
        return node.value

    def _Name(self, node: ast.Name) -> Value:
        frame = self.frame
        if node.id in frame.names or is_local(frame.function, node.id):
            return value_of(self, frame.names, node.id)
        return self.outer_name(frame.function, node.id)

    def _Attribute(self, node: ast.Attribute) -> Value:
        return self.attribute(self.evaluate(node.value), node.attr)

    def _Subscript(self, node: ast.Subscript) -> Value:
        owner = self.evaluate(node.value)
        item = self.subscript(owner, self.evaluate(node.slice))
        if is_eye(owner) and isinstance(node.value, ast.Call) and isinstance(item, Array):
            return replace(item, read_only=None)  # in np.eye(n)[k], nothing else can see the table
        return item

    def _Slice(self, node: ast.Slice) -> slice:
        parts = [node.lower, node.upper, node.step]
        start, stop, step = [None if part is None else self.evaluate(part) for part in parts]
        return slice(start, stop, step)

    def _BinOp(self, node: ast.BinOp) -> Value:
        return self.operate(OPERATORS[type(node.op)], self.evaluate(node.left), self.evaluate(node.right))

    def _UnaryOp(self, node: ast.UnaryOp) -> Value:
        if isinstance(node.op, ast.Not):
            return self.typed(self.opposite(self.condition(node.operand)), BOOL)
        name = OPERATORS[type(node.op)]
        return self.elementwise(partial(self.unary, name), self.evaluate(node.operand))

    # Containers and text

    def _Tuple(self, node: ast.Tuple) -> tuple[Value, ...]:
        return tuple(self.evaluate_all(node.elts))

    def _List(self, node: ast.List) -> list[Value]:
        return self.evaluate_all(node.elts)

    def _Dict(self, node: ast.Dict) -> dict[Key, Value]:
        pairs: list[Value] = []
        for key, value in zip(node.keys, node.values, strict=True):
            if key is None:
                pairs += self.evaluate_dict(value).items()
            else:
                pairs.append((self.evaluate(key), self.evaluate(value)))
        return self.dict_of(pairs)

    def dict_of(self, pairs: list[Value]) -> dict[Key, Value]:
        """Compile dict(pairs)."""
        result: dict[Key, Value] = {}
        for pair in pairs:
            key, value = self.items(pair)
            if not is_constant(key):
                raise TypeError("a dict's keys must be known in advance. Use a NumPy array")
            result[key] = value
        return result

    def _JoinedStr(self, node: ast.JoinedStr) -> str | Message:
        parts = self.evaluate_all(node.values)
        text = "".join(part.text if isinstance(part, Message) else str(part) for part in parts)
        return text if is_constant(parts) else Message(text)

    def _FormattedValue(self, node: ast.FormattedValue) -> str | Message:
        value = self.evaluate(node.value)
        style = self.evaluate(node.format_spec) if node.format_spec else ""
        if not is_constant(value) or not isinstance(style, str):
            return Message("?")
        if node.conversion in _CONVERSIONS:
            value = _CONVERSIONS[node.conversion](value)
        return format(value, style)
