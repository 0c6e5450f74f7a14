"""Python expressions. What is constant is worked out on the spot, and the rest becomes instructions."""

import ast
import builtins
import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from rlrun.compiler.inputs import Inputs
from rlrun.compiler.memory import Variable
from rlrun.compiler.sequences import Sequences
from rlrun.compiler.source import is_users
from rlrun.compiler.values import (
    Array,
    Generator,
    Given,
    Indexed,
    Instance,
    Method,
    Number,
    Record,
    describe,
    is_constant,
    kind_of,
    python_type,
)

OPERATORS: dict[type, str] = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv", ast.Mod: "mod",
    ast.Pow: "pow", ast.BitAnd: "and_", ast.BitOr: "or_", ast.BitXor: "xor", ast.LShift: "lshift", ast.RShift: "rshift",
    ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq", ast.NotEq: "ne",
}  # fmt: skip


@dataclass
class Frame:
    """One inlined call."""

    function: Any
    reassigned: frozenset[str]
    region: tuple[int, ...]
    names: dict[str, tuple[Any, tuple[int, ...]]] = field(default_factory=dict)  # each with the region that set it
    loops: list[tuple[str, str]] = field(default_factory=list)  # where `continue` and `break` go
    result: Any = None
    after: str | None = None  # the block that follows the call, if it can return early


class Expressions(Sequences):
    def __init__(self, kinds: dict[Any, type]) -> None:
        super().__init__(kinds)
        self.inputs = Inputs(self)
        self.frames: list[Frame] = []

    @property
    def in_users_code(self) -> bool:
        return is_users(self.frames[-1].function)

    @property
    def serves_users_code(self) -> bool:
        return any(is_users(frame.function) for frame in self.frames)

    def bind(self, target: ast.expr, value: Any, as_loop_variable: bool = False) -> None:
        raise NotImplementedError

    def evaluate(self, node: ast.AST) -> Any:
        if not (method := getattr(self, f"_{type(node).__name__}", None)):
            raise TypeError(f"this syntax ({type(node).__name__}) cannot be compiled")
        return method(node)

    def truth(self, value: Any) -> Any:
        if isinstance(value, Array):
            raise TypeError("a whole array is neither true nor false. Use np.where, .any() or .all()")
        return self.convert(value, bool) if isinstance(value, Number) else bool(value)

    def operate(self, operator: ast.AST, left: Any, right: Any) -> Any:
        if isinstance(operator, ast.Is | ast.IsNot):
            return (left is right) == isinstance(operator, ast.Is)
        if isinstance(operator, ast.In | ast.NotIn):
            if is_constant(left) and (is_constant(right) or isinstance(right, dict)):
                return (left in right) == isinstance(operator, ast.In)
            found = self.invoke(any, [self.operate(ast.Eq(), left, self.as_vector(right))], {})
            return self.binary("xor", found, isinstance(operator, ast.NotIn))
        if isinstance(operator, ast.MatMult):
            return self.invoke(np.dot, [left, right], {})
        if type(operator) not in OPERATORS:
            raise TypeError(f"this operator ({type(operator).__name__}) cannot be compiled")
        if isinstance(left, Array) or isinstance(right, Array):
            left, right = (self.as_vector(one) if isinstance(one, tuple | Indexed) else one for one in (left, right))
        return self.elementwise(partial(self.binary, OPERATORS[type(operator)]), left, right)

    def choose(self, node: ast.AST, condition: Any, yes: Callable[[], Any], no: Callable[[], Any]) -> Any:
        """Work out only the side that is taken."""
        if is_constant(condition):
            return yes() if condition else no()
        after, result = self.new_block(), None
        for block, side in zip(self.branch(condition), (yes, no), strict=True):
            with self.inside(block):
                value = side()
                result = result or Variable(self, (node,), value)
                result.set(value)
                self.jump(after)
        self.block = after
        return result and result.get()

    def attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner, Record):
            return self.read(self.field(owner, name))
        if isinstance(owner, Array) and name in ("shape", "size"):
            return owner.shape if name == "shape" else self.flat(owner).shape[0]
        if isinstance(owner, Array | Generator):
            return Method(getattr(np.ndarray if isinstance(owner, Array) else np.random.Generator, name), owner)
        if isinstance(owner, dict) and name in ("items", "values", "keys"):
            return Method(getattr(dict, name), owner)
        if isinstance(owner, Instance | Given):
            member = self.inputs.member(python_type(owner), name)
            if isinstance(member, property):
                return self.invoke(member.fget, [owner], {})
            if inspect.isfunction(member):
                return Method(member, owner)
            if isinstance(owner, Given):
                return self.inputs.attribute(owner, name)
            return owner.fields[name] if name in owner.fields else getattr(owner.cls, name)
        if not is_constant(owner):
            raise AttributeError(f"{describe(owner)} has no .{name} that can be compiled")
        value = getattr(owner, name)
        if inspect.ismodule(owner) and owner.__name__ not in ("numpy", "math"):
            return self.inputs.shared(value, f"{self.inputs.name(owner)}.{name}")
        return value

    def _Constant(self, node: ast.Constant) -> Any:
        return node.value

    def _Name(self, node: ast.Name) -> Any:
        frame, name = self.frames[-1], node.id
        if name in frame.names:
            value, region = frame.names[name]
            if isinstance(value, Variable):
                return value.get()
            if region != self.region[: len(region)]:
                raise TypeError(f"{name} is set only inside a branch or a loop. Give it a value before that too")
            return value
        function, code = frame.function, frame.function.__code__
        if name in code.co_freevars:
            cell = function.__closure__[code.co_freevars.index(name)]
            return self.inputs.shared(cell.cell_contents, f"{self.inputs.name(cell)}.cell_contents")
        if name not in function.__globals__:
            if not hasattr(builtins, name):
                raise NameError(f"the name {name} is not defined")
            return getattr(builtins, name)
        value = function.__globals__[name]
        if is_users(function) or isinstance(value, np.ndarray):  # these can change from one call to the next
            return self.inputs.shared(value, f"{self.inputs.name(function.__globals__)}[{name!r}]")
        return value

    def _Attribute(self, node: ast.Attribute) -> Any:
        return self.attribute(self.evaluate(node.value), node.attr)

    def _Subscript(self, node: ast.Subscript) -> Any:
        return self.subscript(self.evaluate(node.value), self.evaluate(node.slice))

    def _Slice(self, node: ast.Slice) -> slice:
        return slice(*(part and self.evaluate(part) for part in (node.lower, node.upper, node.step)))

    def _Tuple(self, node: ast.Tuple | ast.List) -> tuple[Any, ...]:
        return tuple(self._unpacked(node.elts))

    _List = _Tuple

    def _Dict(self, node: ast.Dict) -> dict[Any, Any]:
        found: dict[Any, Any] = {}
        for key, value in zip(node.keys, node.values, strict=True):
            found |= {self.evaluate(key): self.evaluate(value)} if key else self.evaluate(value)
        return found

    def _unpacked(self, nodes: list[ast.expr]) -> list[Any]:
        values = []
        for node in nodes:
            values += self.items(self.evaluate(node.value)) if isinstance(node, ast.Starred) else [self.evaluate(node)]
        return values

    def _comprehension(self, generators: list[ast.comprehension], element: Callable[[], Any]) -> Any:
        """A tuple if it can be unrolled. Otherwise its items must be numbers."""
        if not generators:
            return (element(),)
        frame, (generator, *inner) = self.frames[-1], generators
        sequence, outer = self.evaluate(generator.iter), dict(frame.names)

        def is_kept(item: Any) -> Any:
            self.bind(generator.target, item, as_loop_variable=True)
            return self.truth(self.evaluate(ast.BoolOp(ast.And(), [ast.Constant(True), *generator.ifs])))

        may_skip = generator.ifs and self.in_users_code and not isinstance(sequence, tuple | dict)
        if not inner and (may_skip or not self.is_counted(sequence)):
            found: Any = self.indexed(self.collect(sequence, lambda _: element(), is_kept))
        else:
            found = ()
            for item in self.items(sequence):
                if not is_constant(kept := is_kept(item)):
                    raise TypeError("this comprehension's `if` must be known in advance. Use np.where")
                found += tuple(self.items(self._comprehension(inner, element))) if kept else ()
        frame.names = outer
        return found

    def _ListComp(self, node: ast.ListComp | ast.GeneratorExp) -> Any:
        return self._comprehension(node.generators, lambda: self.evaluate(node.elt))

    _GeneratorExp = _ListComp

    def _DictComp(self, node: ast.DictComp) -> dict[Any, Any]:
        return dict(self._comprehension(node.generators, lambda: (self.evaluate(node.key), self.evaluate(node.value))))

    def _JoinedStr(self, node: ast.JoinedStr) -> str:
        parts = [self.evaluate(part.value if isinstance(part, ast.FormattedValue) else part) for part in node.values]
        return "".join(str(part) if is_constant(part) else "?" for part in parts)

    def _BinOp(self, node: ast.BinOp) -> Any:
        return self.operate(node.op, self.evaluate(node.left), self.evaluate(node.right))

    def _UnaryOp(self, node: ast.UnaryOp) -> Any:
        value = self.evaluate(node.operand)
        if isinstance(node.op, ast.Not):
            return self.binary("xor", self.truth(value), True)
        if isinstance(node.op, ast.Invert):
            return self.operate(ast.BitXor(), value, True if kind_of(value) is bool else -1)
        return self.operate(ast.Mult(), value, -1) if isinstance(node.op, ast.USub) else value

    def _BoolOp(self, node: ast.BoolOp, first: int = 0) -> Any:
        value = self.evaluate(node.values[first])
        if first == len(node.values) - 1:
            return value
        sides = [lambda: self._BoolOp(node, first + 1), lambda: value]
        return self.choose(
            node.values[first], self.truth(value), *(sides if isinstance(node.op, ast.And) else sides[::-1])
        )

    def _Compare(self, node: ast.Compare) -> Any:
        values = [self.evaluate(part) for part in (node.left, *node.comparators)]
        result = self.operate(node.ops[0], values[0], values[1])
        for index in range(1, len(node.ops)):
            result = self.operate(ast.BitAnd(), result, self.operate(node.ops[index], values[index], values[index + 1]))
        return result

    def _IfExp(self, node: ast.IfExp) -> Any:
        sides = partial(self.evaluate, node.body), partial(self.evaluate, node.orelse)
        return self.choose(node, self.truth(self.evaluate(node.test)), *sides)

    def _Call(self, node: ast.Call) -> Any:
        function, arguments = self.evaluate(node.func), self._unpacked(node.args)
        keywords: dict[str, Any] = {}
        for keyword in node.keywords:
            keywords |= {keyword.arg: self.evaluate(keyword.value)} if keyword.arg else self.evaluate(keyword.value)
        return self.invoke(function, arguments, keywords)
