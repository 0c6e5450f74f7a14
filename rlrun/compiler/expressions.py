"""Python expressions. What is constant is worked out on the spot, and the rest becomes instructions."""

import ast
import builtins
import inspect
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from rlrun.compiler.inputs import Inputs
from rlrun.compiler.memory import Memory, Variable
from rlrun.compiler.source import is_users
from rlrun.compiler.values import (
    Array,
    Generator,
    Given,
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


class Expressions(Memory):
    def __init__(self, kinds: dict[Any, type]) -> None:
        super().__init__(kinds)
        self.inputs = Inputs(self)
        self.frames: list[Frame] = []

    def invoke(self, function: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        raise NotImplementedError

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
        if isinstance(operator, ast.In | ast.NotIn) and is_constant(left):
            return (left in right) == isinstance(operator, ast.In)
        if isinstance(operator, ast.MatMult):
            return self.invoke(np.dot, [left, right], {})
        if type(operator) not in OPERATORS:
            raise TypeError(f"this operator ({type(operator).__name__}) cannot be compiled")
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
            return owner.shape if name == "shape" else self.invoke(len, [owner], {})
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
            return self.inputs.read(value, f"{self.inputs.name(owner)}.{name}", fixed=True)
        return value

    def place(self, array: Array, index: Any) -> Array:
        """What `array[index]` refers to. Users' code is checked against the bounds, and can count from the end."""
        for part in index if isinstance(index, tuple) else (index,):
            if not array.shape:
                raise IndexError("this array has fewer axes")
            if isinstance(part, slice):
                array = self._slice(array, part, is_last=part is (index[-1] if isinstance(index, tuple) else index))
                continue
            if isinstance(part, Array) or kind_of(part) is not int:
                raise TypeError(f"an index must be a whole number, not {describe(part)}. For a mask, use np.where")
            array = self.at(array, self._from_start(part, array.shape[0], last=-1))
        return array

    def _from_start(self, index: Any, length: Any, last: int) -> Any:
        checks = is_users(self.frames[-1].function)
        if is_constant(index):
            index = self.binary("add", length, index) if index < 0 else index
        elif checks:
            index = self.select(self.binary("lt", index, 0), self.binary("add", length, index), index)
        if checks:
            within = self.binary(
                "and_", self.binary("ge", index, 0), self.binary("le", index, self.binary("add", length, last))
            )
            self.require(within, IndexError("an index is out of range"))
        return index

    def _slice(self, array: Array, part: slice, is_last: bool) -> Array:
        if part.step is not None or not is_last:
            raise TypeError("a slice must be the last index, and have no step")
        length = array.shape[0]
        stop = length if part.stop is None else self._from_start(part.stop, length, last=0)
        view = replace(array, capacity=length if is_constant(length) else array.capacity, is_local=False)
        if part.start is not None:
            start = self._from_start(part.start, length, last=0)
            view, stop = replace(view, pointer=self.at(array, start).pointer), self.binary("sub", stop, start)
        return replace(view, shape=(stop, *array.shape[1:]))

    def items(self, value: Any) -> list[Any]:
        """Of something whose length is known in advance."""
        if isinstance(value, Instance):
            return list(value.fields.values())
        if isinstance(value, Given) and hasattr(value.value, "_fields"):
            return [self.attribute(value, name) for name in value.value._fields]
        if isinstance(value, Array) and is_constant(value.shape[0]):
            return [self.entry_of(value, index) for index in range(value.shape[0])]
        if isinstance(value, tuple | list | dict | range):
            return list(value)
        raise TypeError(f"{describe(value)} has no length that is known in advance. Use a for loop")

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
            return self.inputs.read(cell.cell_contents, f"{self.inputs.name(cell)}.cell_contents", fixed=True)
        if name not in function.__globals__:
            if not hasattr(builtins, name):
                raise NameError(f"the name {name} is not defined")
            return getattr(builtins, name)
        value = function.__globals__[name]
        if is_users(function) or isinstance(value, np.ndarray):  # these can change from one call to the next
            return self.inputs.read(value, f"{self.inputs.name(function.__globals__)}[{name!r}]", fixed=True)
        return value

    def _Attribute(self, node: ast.Attribute) -> Any:
        return self.attribute(self.evaluate(node.value), node.attr)

    def _Subscript(self, node: ast.Subscript) -> Any:
        owner, index = self.evaluate(node.value), self.evaluate(node.slice)
        if isinstance(owner, Array):
            return self.read(self.place(owner, index))
        if isinstance(owner, Record):
            return self.attribute(owner, index)
        if isinstance(owner, Instance | Given) and inspect.isfunction(getattr(python_type(owner), "__getitem__", None)):
            return self.invoke(self.attribute(owner, "__getitem__"), [index], {})
        if isinstance(index, Number):
            return self.read(self.place(self.vector(self.items(owner)), index))
        return owner[index] if isinstance(owner, tuple | dict) else self.items(owner)[index]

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

    def _comprehension(self, generators: list[ast.comprehension], element: Callable[[], Any]) -> list[Any]:
        if not generators:
            return [element()]
        frame, found = self.frames[-1], []
        outer = dict(frame.names)
        for item in self.items(self.evaluate(generators[0].iter)):
            self.bind(generators[0].target, item, as_loop_variable=True)
            tests = [self.truth(self.evaluate(test)) for test in generators[0].ifs]
            if not is_constant(tests):
                raise TypeError("a comprehension's `if` must be known in advance. Use np.where")
            found += self._comprehension(generators[1:], element) if all(tests) else []
        frame.names = outer
        return found

    def _ListComp(self, node: ast.ListComp | ast.GeneratorExp) -> tuple[Any, ...]:
        return tuple(self._comprehension(node.generators, lambda: self.evaluate(node.elt)))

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
