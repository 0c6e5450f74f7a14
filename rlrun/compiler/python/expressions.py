"""Python expressions. What is constant is worked out on the spot, and the rest becomes instructions."""

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from types import GeneratorType
from typing import Any

import numpy as np

from rlrun.compiler.python import advice, values
from rlrun.compiler.python.builder import Unreachable
from rlrun.compiler.python.joins import RESULT, Join, value_of
from rlrun.compiler.python.operators import Operators
from rlrun.compiler.python.source import is_local
from rlrun.compiler.python.values import BOOL, Indexed, Message, is_constant


@dataclass
class Frame:
    """One inlined call."""

    function: Any
    returns: Join
    names: dict[str, Any] = field(default_factory=dict)  # what each stands for on the current path
    loops: list[tuple[Join, Join]] = field(default_factory=list)  # where `continue` and `break` go
    statement: ast.stmt | None = None  # the one that is being compiled


class Expressions(Operators):
    """The method `_Name` compiles an `ast.Name`, and so on."""

    def __init__(self, learned: dict[Any, list[Any]]) -> None:
        super().__init__(learned)
        self.frames: list[Frame] = []

    def bind(self, target: ast.expr, value: Any) -> None:
        raise NotImplementedError

    def evaluate(self, node: ast.AST) -> Any:
        method = getattr(self, f"_{type(node).__name__}", None)
        if method is None:
            raise advice.refusal(f"this syntax ({type(node).__name__})", type(node))
        return method(node)

    def condition(self, node: ast.expr, first: int = 0) -> Any:
        """Only the truth of an expression. So the parts of an `and` or an `or` may be of any kinds."""
        if not isinstance(node, ast.BoolOp):
            return self.truth(self.evaluate(node))
        holds = self.condition(node.values[first])
        if first == len(node.values) - 1:
            return holds
        rest = partial(self.condition, node, first + 1)
        if isinstance(node.op, ast.And):
            return self.choose(holds, rest, lambda: False)
        return self.choose(holds, lambda: True, rest)

    def choose(self, condition: Any, yes: Callable[[], Any], no: Callable[[], Any]) -> Any:
        """Work out only the side that is taken."""
        if is_constant(condition):
            return yes() if condition else no()
        after = Join(self)
        for block, side in zip(self.branch(condition), (yes, no), strict=True):
            self.block = block
            with suppress(Unreachable):
                after.reach({RESULT: side()})
        return self.result_of(after)

    def result_of(self, join: Join) -> Any:
        names = join.enter()
        if self.block is None:
            raise Unreachable
        return value_of(self, names, RESULT)

    def _Constant(self, node: ast.Constant) -> Any:
        return node.value

    def _Name(self, node: ast.Name) -> Any:
        frame = self.frames[-1]
        if node.id in frame.names or is_local(frame.function, node.id):
            return value_of(self, frame.names, node.id)
        return self.outer_name(frame.function, node.id)

    def _Attribute(self, node: ast.Attribute) -> Any:
        return self.attribute(self.evaluate(node.value), node.attr)

    def _Subscript(self, node: ast.Subscript) -> Any:
        owner = self.evaluate(node.value)
        item = self.subscript(owner, self.evaluate(node.slice))
        is_eye = isinstance(owner, Indexed) and owner.cls is np.ndarray
        if is_eye and isinstance(node.value, ast.Call) and isinstance(item, values.Array):
            return replace(item, read_only=None)  # in np.eye(n)[k], nothing else can see the table
        return item

    def _Slice(self, node: ast.Slice) -> slice:
        return slice(*(part and self.evaluate(part) for part in (node.lower, node.upper, node.step)))

    def _Tuple(self, node: ast.Tuple) -> tuple[Any, ...]:
        return tuple(self._unpacked(node.elts))

    def _List(self, node: ast.List) -> list[Any]:
        return self._unpacked(node.elts)

    def _Dict(self, node: ast.Dict) -> dict[Any, Any]:
        pairs = []
        for key, value in zip(node.keys, node.values, strict=True):
            if key is None:
                pairs += self.evaluate(value).items()
            else:
                pairs.append((self.evaluate(key), self.evaluate(value)))
        return _as_dict(pairs)

    def _unpacked(self, nodes: list[ast.expr]) -> list[Any]:
        found = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                found += self.items(self.consume(self.evaluate(node.value), all_at_once=True))
            else:
                found.append(self.evaluate(node))
        return found

    @contextmanager
    def _own_names(self) -> Iterator[None]:
        """A comprehension's variables end with it."""
        frame = self.frames[-1]
        outer = dict(frame.names)
        try:
            yield
        finally:
            frame.names = outer

    def _is_kept(self, clause: ast.comprehension, item: Any) -> Any:
        self.bind(clause.target, item)
        return self.condition(ast.BoolOp(ast.And(), clause.ifs)) if clause.ifs else True

    def _comprehension(self, clauses: list[ast.comprehension], element: Callable[[], Any]) -> Any:
        """A real list if it can be written out. Otherwise its items must be numbers."""
        if not clauses:
            return [element()]
        clause, *inner = clauses
        sequence = self.consume(self.evaluate(clause.iter))
        may_skip = clause.ifs and self.in_users_code and not self.is_unrolled(sequence)
        with self._own_names():
            if not inner and (may_skip or not self.is_counted(sequence)):
                numbers = self.collect(self.indexed(sequence), lambda _: element(), partial(self._is_kept, clause))
                return self.listed(numbers)
            if not self.is_counted(sequence):
                raise TypeError("with two `for`s, the lengths must be known in advance. Use a for loop")
            found, sequence = [], self.indexed(sequence)
            for index in range(sequence.length):
                is_kept = self._is_kept(clause, sequence.entry(index))
                if not is_constant(is_kept):
                    raise TypeError("this comprehension's `if` must be known in advance. Use np.where")
                if is_kept:
                    found += self.items(self._comprehension(inner, element))
            return found

    def _ListComp(self, node: ast.ListComp) -> Any:
        return self._comprehension(node.generators, partial(self.evaluate, node.elt))

    def _GeneratorExp(self, node: ast.GeneratorExp) -> values.Iterator:
        items = self._comprehension(node.generators, partial(self.evaluate, node.elt))
        return values.Iterator(items, GeneratorType, self.loop_depth)

    def _DictComp(self, node: ast.DictComp) -> dict[Any, Any]:
        pairs = self._comprehension(node.generators, lambda: (self.evaluate(node.key), self.evaluate(node.value)))
        return _as_dict(pairs)

    def _search(self, node: ast.GeneratorExp, sought: bool) -> Any:
        """`any` stops at a generator's first true item, and `all` at its first false one."""
        done = Join(self)

        def visit(clauses: list[ast.comprehension]) -> None:
            if not clauses:
                holds = self.condition(node.elt)
                self._only_if(holds if sought else self.opposite(holds), lambda: done.reach({RESULT: sought}))
                return
            sequence = self.indexed(self.consume(self.evaluate(clauses[0].iter)))

            def visit_item(index: Any) -> None:
                if self.block is not None:
                    self._only_if(self._is_kept(clauses[0], sequence.entry(index)), partial(visit, clauses[1:]))

            if sequence.is_unrolled:
                for index in range(sequence.length):
                    visit_item(index)
            else:
                self.loop(sequence.length, visit_item)

        with self._own_names(), suppress(Unreachable):
            visit(node.generators)
        done.reach({RESULT: not sought})
        return self.typed(self.result_of(done), BOOL)

    def _only_if(self, condition: Any, body: Callable[[], None]) -> None:
        if is_constant(condition):
            if condition:
                body()
            return
        self.block, after = self.branch(condition)
        with suppress(Unreachable):
            body()
        self.jump(after)
        self.block = after

    def _JoinedStr(self, node: ast.JoinedStr) -> str | Message:
        parts = [self.evaluate(part) for part in node.values]
        text = "".join(part.text if isinstance(part, Message) else part for part in parts)
        return text if is_constant(parts) else Message(text)

    def _FormattedValue(self, node: ast.FormattedValue) -> str | Message:
        value = self.evaluate(node.value)
        style = self.evaluate(node.format_spec) if node.format_spec else ""
        if not is_constant((value, style)):
            return Message("?")
        conversions: dict[int, Any] = {ord("r"): repr, ord("s"): str, ord("a"): ascii}
        if node.conversion in conversions:
            value = conversions[node.conversion](value)
        return format(value, style)

    def _BinOp(self, node: ast.BinOp) -> Any:
        return self.operate(node.op, self.evaluate(node.left), self.evaluate(node.right))

    def _UnaryOp(self, node: ast.UnaryOp) -> Any:
        if isinstance(node.op, ast.Not):
            return self.typed(self.opposite(self.condition(node.operand)), BOOL)
        name = {ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert"}[type(node.op)]
        return self.elementwise(partial(self.unary, name), self.evaluate(node.operand))

    def _BoolOp(self, node: ast.BoolOp, first: int = 0) -> Any:
        value = self.evaluate(node.values[first])
        if first == len(node.values) - 1:
            return value
        rest = partial(self._BoolOp, node, first + 1)
        if isinstance(node.op, ast.And):
            return self.choose(self.truth(value), rest, lambda: value)
        return self.choose(self.truth(value), lambda: value, rest)

    def _Compare(self, node: ast.Compare) -> Any:
        def from_link(left: Any, link: int) -> Any:
            """`a < b < c` is `a < b and b < c`, with b worked out once."""
            right = self.evaluate(node.comparators[link])
            holds = self.operate(node.ops[link], left, right)
            if link == len(node.ops) - 1:
                return holds
            return self.choose(self.truth(holds), partial(from_link, right, link + 1), lambda: holds)

        return from_link(self.evaluate(node.left), 0)

    def _IfExp(self, node: ast.IfExp) -> Any:
        yes, no = partial(self.evaluate, node.body), partial(self.evaluate, node.orelse)
        return self.choose(self.condition(node.test), yes, no)

    def _Call(self, node: ast.Call) -> Any:
        function = self.evaluate(node.func)
        searches = (function is any or function is all) and len(node.args) == 1 and not node.keywords
        if searches and isinstance(node.args[0], ast.GeneratorExp):
            return self._search(node.args[0], sought=function is any)
        arguments = self._unpacked(node.args)
        keywords: dict[str, Any] = {}
        for keyword in node.keywords:
            value = self.evaluate(keyword.value)
            more = {keyword.arg: value} if keyword.arg else value
            if keywords.keys() & more.keys():
                raise TypeError("this call gives one argument twice")
            keywords |= more
        return self.invoke(function, arguments, keywords)


def _as_dict(pairs: Any) -> dict[Any, Any]:
    if not isinstance(pairs, list) or not all(is_constant(key) for key, _ in pairs):
        raise TypeError("a dict's keys must be known in advance. Use a NumPy array")
    return dict(pairs)
