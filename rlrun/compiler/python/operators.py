"""Python's operators, and truth, for values of every kind."""

import ast
from functools import partial

import numpy as np

from rlrun.compiler.python.attributes import Attributes
from rlrun.compiler.python.kinds import BOOL, types_of
from rlrun.compiler.python.values import (
    Array,
    Indexed,
    Instance,
    Message,
    Number,
    PythonObject,
    Range,
    Record,
    Scalar,
    Value,
    describe,
    has_method,
    is_constant,
    is_eye,
    is_number,
    is_tuple_or_list,
    is_vector,
    python_type,
)

# Each with the name of its function in the module `operator`.
OPERATORS: dict[type, str] = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv", ast.Mod: "mod",
    ast.Pow: "pow", ast.MatMult: "matmul",
    ast.BitAnd: "and_", ast.BitOr: "or_", ast.BitXor: "xor", ast.LShift: "lshift", ast.RShift: "rshift",
    ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq", ast.NotEq: "ne",
    ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert",
}  # fmt: skip


class Operators(Attributes):
    """The layer of the compiler that applies operators to vectors, sequences and objects, as well as to numbers."""

    def truth(self, value: Value) -> Scalar:
        """Whether an `if` takes a value for true."""
        if isinstance(value, Number):
            return self.convert(value, bool)
        if isinstance(value, Array | Record | Message):
            raise TypeError(f"{describe(value)} is neither true nor false. Use np.where, .any() or .all()")
        if is_eye(value):
            raise TypeError("a table is neither true nor false")
        if isinstance(value, Indexed | Range):
            return self.binary("gt", self.indexed(value).length, 0)
        if isinstance(value, Instance | PythonObject):
            return self._truth_of_object(value)
        return bool(value)

    def _truth_of_object(self, value: Instance | PythonObject) -> Scalar:
        if has_method(value, "__bool__"):
            return self.truth(self.call_method(value, "__bool__"))
        if hasattr(python_type(value), "__bool__"):
            raise TypeError(f"the truth of {describe(value)} cannot be compiled. Use a number")
        if hasattr(python_type(value), "__len__"):
            return self.binary("gt", self.invoke(len, value), 0)
        return True

    def operate(self, name: str, left: Value, right: Value) -> Value:
        """Apply an operator with two sides. `name` is one of those in `OPERATORS`."""
        if isinstance(left, Array) or isinstance(right, Array):
            left = self.as_vector_or_number(left)
            right = self.as_vector_or_number(right)
        if is_tuple_or_list(left):
            if name == "add" and is_tuple_or_list(right) and type(right) is type(left):
                return type(left)([*left, *right])
            if name == "mul" and isinstance(right, int):
                return left * right
            if name in ("eq", "ne") and not is_constant(left):
                raise TypeError("whole tuples and lists cannot be compared. For a pair, write x == a and y == b")
        if name == "matmul":
            if not is_vector(left) or not is_vector(right):
                raise TypeError("@ works on two vectors, so take one row at a time: np.array([row @ v for row in A])")
            return self.invoke(np.dot, left, right)
        return self.elementwise(partial(self.calculate, name), left, right)

    def compare(self, comparison: ast.cmpop, left: Value, right: Value) -> Value:
        """Apply one comparison, such as `<`, `is not` or `in`."""
        if isinstance(comparison, ast.Is | ast.IsNot):
            holds = self._is(left, right)
        elif isinstance(comparison, ast.In | ast.NotIn):
            holds = self._is_in(left, right)
        else:
            return self.operate(OPERATORS[type(comparison)], left, right)
        if isinstance(comparison, ast.IsNot | ast.NotIn):
            holds = self.opposite(holds)
        return self.typed(holds, BOOL)

    def _is(self, left: Value, right: Value) -> Scalar:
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

    def _is_in(self, item: Value, container: Value) -> Scalar:
        if is_constant(item) and isinstance(container, dict):
            return item in container  # its keys are known in advance, whatever its values are
        if is_constant(item) and is_constant(container):
            return self.binary("contains", container, item)
        if not is_number(item):
            raise TypeError(
                f"`in` can only look for a number, not {describe(item)}. "
                "For a pair, write any(x == a and y == b for a, b in pairs)"
            )
        if has_method(container, "__contains__"):
            return self.truth(self.call_method(container, "__contains__", item))
        matches = self.operate("eq", item, self.as_vector(container))
        return self.truth(self.invoke(any, matches))


def _has_identity(value: Value) -> bool:
    """Whether the compiler has one stand-in for each such object of Python's, so that `is` gives the same."""
    if isinstance(value, PythonObject | bool):
        return True
    if is_number(value) or isinstance(value, tuple | list | dict | range | str):
        return False
    return is_constant(value)
