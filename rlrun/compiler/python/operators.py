"""Python's operators, and truth, for values of every kind."""

import ast
import inspect
from functools import partial
from typing import Any

import numpy as np

from rlrun.compiler.python.attributes import Attributes
from rlrun.compiler.python.values import (
    BOOL,
    Array,
    Indexed,
    Instance,
    Message,
    Method,
    Number,
    PythonObject,
    Range,
    Record,
    describe,
    is_constant,
    is_number,
    is_vector,
    python_type,
    types_of,
)

# Each with the name of its function in the module `operator`.
OPERATORS: dict[type, str] = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv", ast.Mod: "mod",
    ast.Pow: "pow", ast.BitAnd: "and_", ast.BitOr: "or_", ast.BitXor: "xor", ast.LShift: "lshift", ast.RShift: "rshift",
    ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq", ast.NotEq: "ne",
}  # fmt: skip


class Operators(Attributes):
    def truth(self, value: Any) -> Any:
        if isinstance(value, Number):
            return self.convert(value, bool)
        if isinstance(value, Array | Record | Message):
            raise TypeError(f"{describe(value)} is neither true nor false. Use np.where, .any() or .all()")
        if isinstance(value, Indexed) and value.cls is np.ndarray:
            raise TypeError("a table is neither true nor false")
        if isinstance(value, Indexed | Range):
            return self.binary("gt", self.indexed(value).length, 0)
        if isinstance(value, Instance | PythonObject):
            cls = python_type(value)
            if hasattr(cls, "__bool__"):
                if not inspect.isfunction(cls.__bool__):
                    raise TypeError(f"the truth of {describe(value)} cannot be compiled. Use a number")
                return self.truth(self.invoke(cls.__bool__, [value], {}))
            if hasattr(cls, "__len__"):
                return self.binary("gt", self.invoke(len, [value], {}), 0)
        return bool(value)

    def operate(self, operator: ast.AST, left: Any, right: Any) -> Any:
        if isinstance(operator, ast.Is):
            return self.typed(self._is(left, right), BOOL)
        if isinstance(operator, ast.IsNot):
            return self.typed(self.opposite(self._is(left, right)), BOOL)
        if isinstance(operator, ast.In):
            return self.typed(self._is_in(left, right), BOOL)
        if isinstance(operator, ast.NotIn):
            return self.typed(self.opposite(self._is_in(left, right)), BOOL)
        if isinstance(left, Array) or isinstance(right, Array):
            left, right = self.as_vector_or_number(left), self.as_vector_or_number(right)
        if isinstance(operator, ast.Add) and type(left) in (tuple, list) and type(right) is type(left):
            return left + right
        if isinstance(operator, ast.Mult) and type(left) in (tuple, list) and isinstance(right, int):
            return left * right
        if isinstance(operator, ast.Eq | ast.NotEq) and type(left) in (tuple, list) and not is_constant(left):
            raise TypeError("whole tuples and lists cannot be compared. For a pair, write x == a and y == b")
        if isinstance(operator, ast.MatMult):
            if not is_vector(left) or not is_vector(right):
                raise TypeError("@ works on two vectors, so take one row at a time: np.array([row @ v for row in A])")
            return self.invoke(np.dot, [left, right], {})
        return self.elementwise(partial(self.calculate, OPERATORS[type(operator)]), left, right)

    def _is(self, left: Any, right: Any) -> Any:
        if isinstance(right, Number):
            left, right = right, left
        if isinstance(left, Number) and isinstance(right, bool):
            if types_of(left) == BOOL:
                return self.binary("eq", left, right)
            if bool not in types_of(left):
                return False
            raise TypeError("`is` tells NumPy's truth values from Python's. Leave it out, or write == in its place")
        if _has_identity(left) or _has_identity(right):
            return left is right
        raise TypeError("`is` can be compiled only with None and with objects. Write == in its place")

    def _is_in(self, item: Any, container: Any) -> Any:
        if is_constant(item) and (is_constant(container) or isinstance(container, dict)):
            return item in container
        if not is_number(item):
            raise TypeError(
                f"`in` can only look for a number, not {describe(item)}. "
                "For a pair, write any(x == a and y == b for a, b in pairs)"
            )
        if isinstance(container, Instance | PythonObject) and inspect.isfunction(
            getattr(python_type(container), "__contains__", None)
        ):
            return self.truth(self.invoke(self.attribute(container, "__contains__"), [item], {}))
        return self.invoke(any, [self.operate(ast.Eq(), item, self.as_vector(container))], {})


def _has_identity(value: Any) -> bool:
    """Whether the compiler has one stand-in for each such object of Python's, so that `is` gives the same."""
    if isinstance(value, PythonObject | bool):
        return True
    is_data = is_number(value) or isinstance(value, tuple | list | dict | range | str | Method)
    return is_constant(value) and not is_data
