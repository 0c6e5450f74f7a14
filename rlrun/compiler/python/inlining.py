"""Calls. The library's functions become instructions, and every other function is inlined."""

import ast
import inspect
import sys
from functools import cache
from typing import Any

import numpy as np

from rlrun.compiler.origin import is_from_library, is_users
from rlrun.compiler.python import advice, foreign, numpy_functions, python_functions, substitutes
from rlrun.compiler.python.expressions import Frame
from rlrun.compiler.python.joins import Join
from rlrun.compiler.python.source import source_of
from rlrun.compiler.python.statements import Statements
from rlrun.compiler.python.values import Instance, Message, Method, PythonObject, describe, is_constant, is_number

MAX_DEPTH = 40

# Each handler takes the compiler, and then the call's arguments.
HANDLERS = python_functions.HANDLERS | numpy_functions.HANDLERS | foreign.HANDLERS
_LIBRARIES = {"numpy", "scipy", "pandas", *sys.stdlib_module_names}  # their Python is not inlined


class Compiler(Statements):
    def invoke(self, function: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        if isinstance(function, Method):
            function, arguments = function.function, [function.owner, *arguments]
        if isinstance(function, PythonObject):
            if not inspect.isfunction(inspect.getattr_static(type(function.value), "__call__", None)):
                raise TypeError(f"a call of {describe(function)} cannot be compiled. Write a function with def")
            return self.invoke(self.attribute(function, "__call__"), arguments, keywords)
        name = getattr(function, "__qualname__", describe(function))
        if function in HANDLERS:
            _refuse_other_arguments(name, HANDLERS[function], [self, *arguments], keywords)
            return HANDLERS[function](self, *arguments, **keywords)
        if function in substitutes.SUBSTITUTES:
            function = substitutes.SUBSTITUTES[function]
            _refuse_other_arguments(name, function, arguments, keywords)
        if getattr(function, "in_python", False):
            return foreign.call_back(self, arguments[0], function.__name__, arguments[1:])
        if inspect.isfunction(function) and not _is_refused(function):
            return self._inline(function, arguments, keywords)
        if _is_named_tuple(function):
            fields = tuple.__iter__(function(*arguments, **keywords))
            return Instance(function, dict(zip(function._fields, fields, strict=True)))
        if isinstance(function, type) and issubclass(function, Exception):
            return function(*map(_as_text, arguments))
        if name.startswith(("RandomState.", "Random.")) or function is np.random.default_rng:
            raise TypeError("these random numbers would not follow the run's seed. Use the argument `rng`")
        raise advice.refusal(name, function)

    def _inline(self, function: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        if len(self.frames) > MAX_DEPTH:
            raise TypeError("a function that calls itself cannot be compiled. Use a loop")
        if inspect.isgeneratorfunction(function):
            raise TypeError("a function with `yield` cannot be compiled. Return a vector")
        tree = source_of(function)
        parameters = self._parameters(function, arguments, keywords)
        frame = Frame(function, Join(self))
        outer = self.in_users_code, self.is_checked
        self.in_users_code = is_users(function)
        if self.in_users_code or getattr(function, "is_unchecked", False):
            self.is_checked = self.in_users_code
        self.frames.append(frame)
        try:
            for name, value in parameters.items():
                self.bind(ast.Name(name), value)
            self.body([*tree.body, ast.Return(lineno=tree.end_lineno or 0)])
            known = len(self.errors)
            result = self.result_of(frame.returns)
            self.blame_errors(known, tree)
            return result
        finally:
            self.frames.pop()
            self.in_users_code, self.is_checked = outer

    def _parameters(self, function: Any, arguments: list[Any], keywords: dict[str, Any]) -> dict[str, Any]:
        bound = inspect.signature(function, follow_wrapped=False).bind(*arguments, **keywords)
        given = set(bound.arguments)
        bound.apply_defaults()
        parameters = dict(bound.arguments)
        if is_users(function):
            self.inputs.watch(function)
            for name, default in bound.arguments.items():
                if name not in given and not is_number(default):  # all calls share it, like what a module holds
                    parameters[name] = self.inputs.shared(default, self.inputs.name(default))
        return parameters


def _is_refused(function: Any) -> bool:
    package = str(function.__module__).partition(".")[0]
    return package in _LIBRARIES and is_from_library(function)  # a user's file may have a standard module's name


def _is_named_tuple(function: Any) -> bool:
    """One whose making runs no code of a subclass."""
    if not isinstance(function, type) or not hasattr(function, "_fields"):
        return False
    makers = [cls for cls in function.__mro__[:-2] if "__new__" in vars(cls) or "__init__" in vars(cls)]
    return len(makers) == 1


def _as_text(value: Any) -> Any:
    if isinstance(value, Message):
        return value.text
    return value if is_constant(value) else "?"


_signature = cache(inspect.signature)


def _refuse_other_arguments(name: str, handler: Any, arguments: list[Any], keywords: dict[str, Any]) -> None:
    try:
        _signature(handler).bind(*arguments, **keywords)
    except TypeError as error:
        message = f"{name} cannot be compiled with these arguments: {error}"
        if "axis" in keywords:
            message += ". Leave it out for a vector, and for a table write [f(row) for row in table]"
        raise TypeError(message) from error
