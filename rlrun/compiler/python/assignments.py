"""Assignments, with `=` and with `+=` and the like."""

import ast

import numpy as np

from rlrun.compiler.python.expressions import Expressions
from rlrun.compiler.python.indexing import picks_several
from rlrun.compiler.python.kinds import kinds_of, widest
from rlrun.compiler.python.operators import OPERATORS
from rlrun.compiler.python.sequences import GENERATOR_NOT_AT_ONCE
from rlrun.compiler.python.values import Array, Indexed, Iterator, PythonObject, Record, Value

_NOT_ASSIGNABLE = (
    "only a name, a NumPy array's entries or an object's number can be assigned to. "
    "In place of a list or a dict that changes, make a vector with np.array or np.zeros"
)


class Assignments(Expressions):
    """The layer of the compiler that gives values to names, attributes and entries."""

    def assign(self, target: ast.expr, value: Value) -> None:
        """Compile `target = value`."""
        match target:
            case ast.Name(name):
                self.set_name(name, value)
            case ast.Tuple(targets) | ast.List(targets):
                self._unpack(targets, value)
            case ast.Attribute(owner, name):
                self._set_attribute(self.evaluate(owner), name, value)
            case ast.Subscript(owner, index):
                self._set_part(self.evaluate(owner), self.evaluate(index), value)
            case _:
                raise TypeError(_NOT_ASSIGNABLE)

    def set_name(self, name: str, value: Value) -> None:
        """Let a name stand for a value from here on. That takes no instruction."""
        if self.in_users_code and isinstance(value, Iterator) and value.is_generator:
            raise TypeError(GENERATOR_NOT_AT_ONCE)
        self.frame.names[name] = value

    def _unpack(self, targets: list[ast.expr], value: Value) -> None:
        items = self.items(self.consume(value, all_at_once=True))
        if any(isinstance(target, ast.Starred) for target in targets):
            raise TypeError("a name with * cannot be assigned to. Use a slice")
        if len(items) != len(targets):
            raise ValueError(f"there are {len(items)} values to unpack, and {len(targets)} places for them")
        for target, item in zip(targets, items, strict=True):
            self.assign(target, item)

    def _set_attribute(self, owner: Value, name: str, value: Value) -> None:
        if isinstance(owner, PythonObject):
            self.inputs.set_attribute(owner, name, value)
        elif isinstance(owner, Record):
            self.set_field(owner, name, value)
        else:
            raise TypeError(_NOT_ASSIGNABLE)

    def _set_part(self, owner: Value, index: Value, value: Value) -> None:
        if isinstance(owner, Array):
            self.set_item(owner, index, value)
        elif isinstance(owner, Record):
            self.set_field(owner, index, value)
        else:
            raise TypeError(_NOT_ASSIGNABLE)

    def _Assign(self, node: ast.Assign) -> None:
        value = self.evaluate(node.value)
        for target in node.targets:
            self.assign(target, value)

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.evaluate(node.value))

    def _AugAssign(self, node: ast.AugAssign) -> None:
        """The target's parts are worked out only once, since they may be drawn at random."""
        target = node.target
        if isinstance(target, ast.Subscript):
            owner = self.evaluate(target.value)
            index = self.evaluate(target.slice)
            if not isinstance(owner, Array | Record):
                raise TypeError(_NOT_ASSIGNABLE)
            old = self.subscript(owner, index)
            new = self._updated(old, node)
            if not isinstance(old, Array) or picks_several(index):  # such an index gave a copy, which must go back
                self._set_part(owner, index, new)
        elif isinstance(target, ast.Attribute):
            owner = self.evaluate(target.value)
            old = self.attribute(owner, target.attr)
            new = self._updated(old, node)
            if not isinstance(old, Array):
                self._set_attribute(owner, target.attr, new)
        else:
            old = self.evaluate(target)
            new = self._updated(old, node)
            if not isinstance(old, Array):
                self.assign(target, new)

    def _updated(self, old: Value, node: ast.AugAssign) -> Value:
        """The value after `+=` or the like. An array is changed in place, and anything else gives a new value."""
        if isinstance(old, list | Indexed | dict):
            raise TypeError("a list or a dict cannot be changed in place. Use a NumPy array")
        new = self.operate(OPERATORS[type(node.op)], old, self.evaluate(node.value))
        if not isinstance(old, Array):
            return new
        if not isinstance(new, Array):
            raise TypeError("this gives a number, which cannot take a vector's place. Use a new name")
        self._refuse_narrowing(new, old)
        self.store(old, new)
        return old

    def _refuse_narrowing(self, result: Array, vector: Array) -> None:
        """NumPy does not put floats into a vector of whole numbers in place, nor signed numbers into unsigned ones."""
        kinds = kinds_of(vector)
        if len(kinds) == 1 and widest(*kinds, *kinds_of(result)) not in kinds:
            raise _does_not_fit(result, vector, "Make the vector of floats, as with dtype=float or 1.0 * x")
        is_unsigned = vector.dtype.kind == "u"
        if self.in_users_code and is_unsigned and not np.can_cast(result.dtype, vector.dtype, "same_kind"):
            raise _does_not_fit(result, vector, "Use int")


def _does_not_fit(result: Array, vector: Array, instead: str) -> TypeError:
    return TypeError(f"NumPy cannot put this result, of {result.dtype}, into a vector of {vector.dtype}. {instead}")
