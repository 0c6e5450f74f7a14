"""Python statements, and calls, which are all inlined."""

import ast
import inspect
import linecache
import sys
from dataclasses import replace
from typing import Any

import numpy as np

from rlrun.compiler.expressions import Expressions, Frame
from rlrun.compiler.library import LIBRARY, call_back
from rlrun.compiler.memory import Variable, Widened
from rlrun.compiler.source import is_users, source_of
from rlrun.compiler.substitutes import SUBSTITUTES
from rlrun.compiler.values import Array, Given, Indexed, Instance, Method, Range, Record, describe, is_constant
from rlrun.errors import InputError

MAX_DEPTH = 40

_NOT_ASSIGNABLE = "only a name, a NumPy array's entries or an object's number can be assigned to"
_LIBRARIES = {"numpy", "scipy", "pandas", *sys.stdlib_module_names}  # their Python is not inlined


class Compiler(Expressions):
    def invoke(self, function: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        if isinstance(function, Method):
            function, arguments = function.function, [function.owner, *arguments]
        if isinstance(function, Given):
            return self.invoke(self.attribute(function, "__call__"), arguments, keywords)
        name = getattr(function, "__qualname__", describe(function))
        if function in LIBRARY:
            _refuse_other_arguments(name, LIBRARY[function], [self, *arguments], keywords)
            return LIBRARY[function](self, *arguments, **keywords)
        if function in SUBSTITUTES:
            _refuse_other_arguments(name, function := SUBSTITUTES[function], arguments, keywords)
        if getattr(function, "in_python", False):
            return call_back(self, arguments[0], function.__name__, arguments[1:])
        if isinstance(function, type) and hasattr(function, "_fields"):
            return Instance(
                function, dict(zip(function._fields, tuple.__iter__(function(*arguments, **keywords)), strict=True))
            )
        module = sys.modules.get(getattr(function, "__module__", None) or "")
        if inspect.isfunction(function) and not _is_library(module):
            return self._inline(function, arguments, keywords)
        if isinstance(function, type) and issubclass(function, Exception) and is_constant(arguments):
            return function(*arguments)
        if name.startswith(("RandomState.", "Random.")) or function is np.random.default_rng:
            raise TypeError("these random numbers would not follow the run's seed. Use the argument `rng`")
        raise TypeError(f"{name} cannot be compiled. See docs/compiled-python.md for what can, or use engine=numpy")

    def _inline(self, function: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        if len(self.frames) > MAX_DEPTH:
            raise TypeError("a function that calls itself cannot be compiled. Use a loop")
        source, bound = source_of(function), inspect.signature(function).bind(*arguments, **keywords)
        bound.apply_defaults()
        if is_users(function):
            self.inputs.watch(function)
        self.frames.append(frame := Frame(function, source.reassigned, self.region))
        for name, value in bound.arguments.items():
            self.bind(ast.Name(name), value)
        self._body([*source.tree.body, ast.Return(lineno=source.tree.end_lineno or 0)])
        self.frames.pop()
        if frame.after is None:  # it has one way out, if any
            self.block, value = frame.result or (None, None)
            return value
        self.block = frame.after
        return frame.result.get()

    def _body(self, statements: list[ast.stmt]) -> None:
        function = self.frames[-1].function
        for statement in statements:
            if self.block is None:
                return
            known = len(self.errors)
            try:
                self.evaluate(statement)
            except (Widened, InputError):
                raise
            except Exception as found:
                # After a call that always raises there is no value to go on with, and what it raises is the cause.
                error = self.errors[-1] if self.block is None and len(self.errors) > known else found
                if is_users(function) or isinstance(error, InputError):
                    raise _blamed(error, function, statement) from found
                error.add_note(f"while compiling {function.__code__.co_filename}, line {statement.lineno}")
                raise
            if is_users(function):
                self.errors[known:] = [_blamed(error, function, statement) for error in self.errors[known:]]

    def bind(self, target: ast.expr, value: Any, as_loop_variable: bool = False) -> None:
        match target:
            case ast.Name(name):
                self._bind_name(name, value, as_loop_variable)
            case ast.Tuple(targets) | ast.List(targets):
                # In `a, b = b, a`, setting a must not change what b is about to get.
                items = [self._copy_if_held(item) for item in self.items(value)]
                for one, item in zip(targets, items, strict=True):
                    self.bind(one, item, as_loop_variable)
            case ast.Attribute(node) | ast.Subscript(node):
                self._bind_part(target, self.evaluate(node), value)
            case _:
                raise TypeError(_NOT_ASSIGNABLE)

    def _bind_part(self, target: ast.expr, owner: Any, value: Any) -> None:
        match target, owner:
            case ast.Attribute(_, name), Given():
                self.inputs.assign(owner, name, value)
            case ast.Attribute(_, name), Record():
                self.store(self.field(owner, name), value)
            case ast.Subscript(_, index), Array():
                self.set_item(owner, self.evaluate(index), value)
            case ast.Subscript(_, index), Record():
                self.store(self.field(owner, self.evaluate(index)), value)
            case _:
                raise TypeError(_NOT_ASSIGNABLE)

    def _copy_if_held(self, value: Any) -> Any:
        """A variable's vector is overwritten by its next assignment, so whatever outlives that needs a copy."""
        if isinstance(value, Array) and value.is_variable:
            return replace(self.elementwise(lambda entry: entry, value), is_writable=value.is_writable)
        return value

    def _bind_name(self, name: str, value: Any, as_loop_variable: bool) -> None:
        frame = self.frames[-1]
        old, region = frame.names.get(name, (None, self.region))
        if as_loop_variable or name not in frame.reassigned:
            frame.names[name] = value, self.region
        elif isinstance(old, Variable) and self.region != region[: len(self.region)]:
            old.set(value)  # another path can still see the old value
        else:
            variable = Variable(self, (frame.function, name, self._line), value)
            variable.set(value)
            frame.names[name] = (variable, self.region)

    _line = 0

    def evaluate(self, node: ast.AST) -> Any:
        if isinstance(node, ast.stmt):
            self._line = node.lineno
        return super().evaluate(node)

    def _Assign(self, node: ast.Assign) -> None:
        value = self.evaluate(node.value)
        if isinstance(node.value, ast.Name):
            value = self._copy_if_held(value)
        for target in node.targets:
            self.bind(target, value)

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.bind(node.target, self.evaluate(node.value))

    def _AugAssign(self, node: ast.AugAssign) -> None:
        if isinstance(node.target, ast.Subscript) and isinstance(owner := self.evaluate(node.target.value), Array):
            index = self.evaluate(node.target.slice)  # only once, since it may be drawn at random
            new = self.operate(node.op, self.subscript(owner, index), self.evaluate(node.value))
            return self.set_item(owner, index, new)
        old = self.evaluate(node.target)
        new = self.operate(node.op, old, self.evaluate(node.value))
        if isinstance(old, Array):
            self.store(old, new)
        else:
            self.bind(node.target, new)

    def _Expr(self, node: ast.Expr) -> None:
        self.evaluate(node.value)

    def _Pass(self, node: ast.Pass) -> None:
        return

    def _If(self, node: ast.If) -> None:
        condition = self.truth(self.evaluate(node.test))
        if is_constant(condition):
            return self._body(node.body if condition else node.orelse)
        after, goes_on = self.new_block(), False
        for block, body in zip(self.branch(condition), (node.body, node.orelse), strict=True):
            with self.inside(block):
                self._body(body)
                goes_on |= self.block is not None
                self.jump(after)
        self.block = after if goes_on else None

    def _While(self, node: ast.While) -> None:
        test = self.new_block()
        self.jump(test)
        self.block = test
        inside, after = self.branch(self.truth(self.evaluate(node.test)))
        with self.inside(inside):
            self._loop_body(node, test, after)
            self.jump(test)
        self.block = after

    def _For(self, node: ast.For) -> None:
        sequence = self.evaluate(node.iter)
        if not isinstance(sequence, range | Array | Indexed) and self.is_counted(sequence):
            self.frames[-1].loops.append(("", ""))
            for item in self.items(sequence):
                self.bind(node.target, item, as_loop_variable=True)
                self._body(node.body)
            self.frames[-1].loops.pop()
            return

        def body(index: Any, advance: str, after: str) -> None:
            self.bind(node.target, items.entry(index) if items else index, as_loop_variable=not _is_assigned_in(node))
            self._loop_body(node, advance, after)

        items = None if isinstance(sequence, Range | range) else self.indexed(sequence)
        span = Range(0, items.length) if items else sequence
        self.loop(span.start, span.stop, span.step, body)

    def _loop_body(self, node: ast.For | ast.While, advance: str, after: str) -> None:
        if node.orelse:
            raise TypeError("a loop's `else` cannot be compiled")
        self.frames[-1].loops.append((advance, after))
        self._body(node.body)
        self.frames[-1].loops.pop()

    def _Continue(self, node: ast.Continue | ast.Break) -> None:
        if not (block := self.frames[-1].loops[-1][isinstance(node, ast.Break)]):
            raise TypeError("break and continue work in loops over a range or an array, and not over a tuple")
        self.jump(block)

    _Break = _Continue

    def _Return(self, node: ast.Return) -> None:
        frame, value = self.frames[-1], self.evaluate(node.value) if node.value else None
        if frame.after is None and self.region == frame.region:
            frame.result, self.block = (self.block, value), None
            return
        if frame.after is None:
            frame.after, frame.result = self.new_block(), Variable(self, (frame.function, "return"), value)
        frame.result.set(value)
        self.jump(frame.after)

    def _Raise(self, node: ast.Raise) -> None:
        error = self.evaluate(node.exc) if node.exc else RuntimeError
        self.fail(error() if isinstance(error, type) else error)

    def _Assert(self, node: ast.Assert) -> None:
        if (condition := self.truth(self.evaluate(node.test))) is not True:
            self.require(condition, AssertionError("this assertion failed"))


def _is_library(module: Any) -> bool:
    """A user's file may have the name of a standard module."""
    package = getattr(module, "__name__", "").partition(".")[0]
    return package in _LIBRARIES and getattr(module, "__file__", "").startswith((sys.prefix, sys.base_prefix))


def _refuse_other_arguments(name: str, handler: Any, arguments: list[Any], keywords: dict[str, Any]) -> None:
    try:
        inspect.signature(handler).bind(*arguments, **keywords)
    except TypeError as error:
        raise TypeError(f"{name} cannot be compiled with these arguments: {error}") from error


def _is_assigned_in(loop: ast.For) -> bool:
    """Whether the body sets the loop's own variable."""
    own = {node.id for node in ast.walk(loop.target) if isinstance(node, ast.Name)}
    nodes = (node for statement in loop.body for node in ast.walk(statement))
    return any(isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node.id in own for node in nodes)


def _blamed(error: BaseException, function: Any, statement: ast.stmt) -> BaseException:
    if isinstance(error, InputError):
        return error
    file = function.__code__.co_filename
    return InputError(
        f"{file}, line {statement.lineno}: {error}\n    {linecache.getline(file, statement.lineno).strip()}"
    )
