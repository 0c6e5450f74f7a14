"""Python statements."""

import ast
import linecache
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from rlrun.compiler.python.builder import Unreachable
from rlrun.compiler.python.expressions import Expressions
from rlrun.compiler.python.indexing import picks_several
from rlrun.compiler.python.joins import RESULT, Join, LoopHead
from rlrun.compiler.python.sequences import GENERATOR_NOT_AT_ONCE
from rlrun.compiler.python.source import assigned_names
from rlrun.compiler.python.values import (
    INT,
    Array,
    Indexed,
    Iterator,
    PythonObject,
    Range,
    Record,
    is_constant,
    kinds_of,
    widest,
)
from rlrun.compiler.python.variables import NumberVariable, variable_for
from rlrun.errors import InputError

_NOT_ASSIGNABLE = (
    "only a name, a NumPy array's entries or an object's number can be assigned to. "
    "In place of a list or a dict that changes, make a vector with np.array or np.zeros"
)


class Statements(Expressions):
    def __init__(self, learned: dict[Any, list[Any]]) -> None:
        super().__init__(learned)
        self._loops_seen: Counter[Any] = Counter()

    def body(self, statements: list[ast.stmt]) -> None:
        """Each error that a user's statement meets, now or at run time, gets that statement's file and line."""
        frame, is_users = self.frames[-1], self.in_users_code
        for statement in statements:
            if self.block is None:
                return
            frame.statement, known = statement, len(self.errors)
            try:
                self.evaluate(statement)
            except Unreachable:
                self.block = None
            except InputError:
                raise
            except Exception as error:
                if is_users:
                    raise _blamed(error, frame.function, statement) from error
                error.add_note(f"while compiling {frame.function.__code__.co_filename}, line {statement.lineno}")
                raise
            self.blame_errors(known, statement)

    def blame_errors(self, known: int, statement: ast.stmt) -> None:
        """Give the statement's line to the errors for run time that have been added since there were so many."""
        if self.in_users_code:
            function = self.frames[-1].function
            self.errors[known:] = [_blamed(error, function, statement) for error in self.errors[known:]]

    def bind(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name(name):
                if self.in_users_code and isinstance(value, Iterator) and value.is_generator:
                    raise TypeError(GENERATOR_NOT_AT_ONCE)
                self.frames[-1].names[name] = value
            case ast.Tuple(targets) | ast.List(targets):
                items = self.items(self.consume(value, all_at_once=True))
                if any(isinstance(one, ast.Starred) for one in targets):
                    raise TypeError("a name with * cannot be assigned to. Use a slice")
                if len(items) != len(targets):
                    raise ValueError(f"there are {len(items)} values to unpack, and {len(targets)} places for them")
                for one, item in zip(targets, items, strict=True):
                    self.bind(one, item)
            case ast.Attribute(owner, name):
                self._set_attribute(self.evaluate(owner), name, value)
            case ast.Subscript(owner, index):
                self._set_part(self.evaluate(owner), self.evaluate(index), value)
            case _:
                raise TypeError(_NOT_ASSIGNABLE)

    def _set_attribute(self, owner: Any, name: str, value: Any) -> None:
        if isinstance(owner, PythonObject):
            self.inputs.assign(owner, name, value)
        elif isinstance(owner, Record):
            self.set_field(owner, name, value)
        else:
            raise TypeError(_NOT_ASSIGNABLE)

    def _set_part(self, owner: Any, index: Any, value: Any) -> None:
        if isinstance(owner, Array):
            self.set_item(owner, index, value)
        elif isinstance(owner, Record):
            self.set_field(owner, index, value)
        else:
            raise TypeError(_NOT_ASSIGNABLE)

    def _Assign(self, node: ast.Assign) -> None:
        value = self.evaluate(node.value)
        for target in node.targets:
            self.bind(target, value)

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.bind(node.target, self.evaluate(node.value))

    def _AugAssign(self, node: ast.AugAssign) -> None:
        """The target's parts are worked out only once, since they may be drawn at random."""
        target = node.target
        if isinstance(target, ast.Subscript):
            owner, index = self.evaluate(target.value), self.evaluate(target.slice)
            if not isinstance(owner, Array | Record):
                raise TypeError(_NOT_ASSIGNABLE)
            old = self.subscript(owner, index)
            new = self._updated(old, node)
            if new is not old or picks_several(index):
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
                self.bind(target, new)

    def _updated(self, old: Any, node: ast.AugAssign) -> Any:
        """An array is changed in place, and anything else gives a new value."""
        if isinstance(old, list | Indexed | dict):
            raise TypeError("a list or a dict cannot be changed in place. Use a NumPy array")
        new = self.operate(node.op, old, self.evaluate(node.value))
        if not isinstance(old, Array):
            return new
        if not isinstance(new, Array):
            raise TypeError("this gives a number, which cannot take a vector's place. Use a new name")
        if len(kinds_of(old)) == 1 and widest(*kinds_of(old), *kinds_of(new)) not in kinds_of(old):
            raise TypeError(
                f"NumPy cannot put this result, of {new.dtype}, into a vector of {old.dtype}. "
                "Make the vector of floats, as with dtype=float or 1.0 * x"
            )
        if self.in_users_code and old.dtype.kind == "u" and not np.can_cast(new.dtype, old.dtype, "same_kind"):
            raise TypeError(f"NumPy cannot put this result, of {new.dtype}, into a vector of {old.dtype}. Use int")
        self.store(old, new)
        return old

    def _Expr(self, node: ast.Expr) -> None:
        self.evaluate(node.value)

    def _Pass(self, node: ast.Pass) -> None:
        return

    def _If(self, node: ast.If) -> None:
        condition = self.condition(node.test)
        if is_constant(condition):
            self.body(node.body if condition else node.orelse)
            return
        frame, after = self.frames[-1], Join(self)
        before = frame.names
        for block, body in zip(self.branch(condition), (node.body, node.orelse), strict=True):
            self.block, frame.names = block, dict(before)
            self.body(body)
            after.reach(frame.names)
        frame.names = after.enter()

    def _While(self, node: ast.While) -> None:
        self._loop(node, goes_on=lambda: self.condition(node.test))

    def _For(self, node: ast.For) -> None:
        sequence = self.consume(self.evaluate(node.iter))
        if self.is_unrolled(sequence):
            self._unrolled_loop(node, self.indexed(sequence))
            return
        items = None if isinstance(sequence, Range | range) else self.indexed(sequence)
        span = Range(0, items.length) if items else sequence
        counter = NumberVariable(self, [0])
        counter.set(span.start)

        def goes_on() -> Any:
            return self.binary("lt" if span.step > 0 else "gt", counter.get(), span.stop)

        def begin_round() -> None:
            self.bind(node.target, items.entry(counter.get()) if items else self.typed(counter.get(), INT))

        def end_round() -> None:
            counter.set(self.binary("add", counter.get(), span.step))

        self._loop(node, goes_on, begin_round, end_round)

    def _loop(
        self,
        node: ast.For | ast.While,
        goes_on: Callable[[], Any],
        begin_round: Callable[[], None] = lambda: None,
        end_round: Callable[[], None] = lambda: None,
    ) -> None:
        frame, calls = self.frames[-1], tuple(frame.statement for frame in self.frames)
        self._loops_seen[calls] += 1
        head, finished, after = LoopHead(self, (calls, self._loops_seen[calls])), Join(self), Join(self)
        frame.names = head.open(frame.names, assigned_names(node))
        with suppress(Unreachable):
            self._leave_unless(goes_on(), finished)
            if self.block is not None:
                begin_round()
                self._round(node, after)
                end_round()
        head.close(frame.names)
        frame.names = finished.enter()
        self._end_loop(node, after)

    def _leave_unless(self, condition: Any, finished: Join) -> None:
        names = self.frames[-1].names
        if not is_constant(condition):
            inside, self.block = self.branch(condition)
            finished.reach(names)
            self.block = inside
        elif not condition:
            finished.reach(names)

    def _unrolled_loop(self, node: ast.For, items: Indexed) -> None:
        after = Join(self)
        for index in range(items.length):
            if self.block is not None:
                with suppress(Unreachable):
                    self.bind(node.target, items.entry(index))
                    self._round(node, after)
        self._end_loop(node, after)

    def _round(self, node: ast.For | ast.While, after: Join) -> None:
        frame, end = self.frames[-1], Join(self)
        frame.loops.append((end, after))
        self.body(node.body)
        frame.loops.pop()
        end.reach(frame.names)
        frame.names = end.enter()

    def _end_loop(self, node: ast.For | ast.While, after: Join) -> None:
        frame = self.frames[-1]
        self.body(node.orelse)
        after.reach(frame.names)
        frame.names = after.enter()

    def _Continue(self, node: ast.Continue) -> None:
        end, _ = self.frames[-1].loops[-1]
        end.reach(self.frames[-1].names)

    def _Break(self, node: ast.Break) -> None:
        _, after = self.frames[-1].loops[-1]
        after.reach(self.frames[-1].names)

    def _Return(self, node: ast.Return) -> None:
        returns = self.frames[-1].returns
        value = self.evaluate(node.value) if node.value else None
        if returns.paths:  # so that the error names this line, if the two do not fit together
            variable_for(self, [returns.paths[0].names[RESULT], value])
        returns.reach({RESULT: value})

    def _Raise(self, node: ast.Raise) -> None:
        error = self.evaluate(node.exc) if node.exc else RuntimeError
        if isinstance(error, type):
            error = error()
        if not isinstance(error, BaseException):
            raise TypeError("only a new error can be raised, as in `raise ValueError(...)`")
        self.fail(error)

    def _Assert(self, node: ast.Assert) -> None:
        self.require(self.condition(node.test), AssertionError("this assertion failed"))


def _blamed(error: BaseException, function: Any, statement: ast.stmt) -> BaseException:
    if isinstance(error, InputError):
        return error
    file = function.__code__.co_filename
    text = linecache.getline(file, statement.lineno).strip()
    return InputError(f"{file}, line {statement.lineno}: {str(error) or type(error).__name__}\n    {text}")
