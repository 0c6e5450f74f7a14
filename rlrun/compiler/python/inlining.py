"""Calls. The functions in `library/` become instructions, and every other function is inlined."""

import ast
import inspect
import sys
from collections.abc import Callable, Sequence
from functools import cache
from types import FunctionType
from typing import TypeGuard

import numpy as np

from rlrun.compiler.origin import is_from_library, is_users
from rlrun.compiler.python import advice
from rlrun.compiler.python.expressions import Frame
from rlrun.compiler.python.joins import Join
from rlrun.compiler.python.library import HANDLERS, SUBSTITUTES, call_back
from rlrun.compiler.python.markers import IN_PYTHON, UNCHECKED
from rlrun.compiler.python.source import source_of
from rlrun.compiler.python.statements import Statements
from rlrun.compiler.python.values import (
    Instance,
    Message,
    Method,
    PythonObject,
    Value,
    describe,
    has_method,
    is_constant,
    is_number,
)
from rlrun.signatures import signature

MAX_DEPTH = 40  # of calls within calls
# A refusal should name the function that the user called, and not some line deep inside one of these.
_NOT_INLINED = {"numpy", "scipy", "pandas", *sys.stdlib_module_names}

Keywords = dict[str, Value]


class Compiler(Statements):
    """The whole compiler. `invoke` writes the code of one call, with all the calls that this leads to."""

    def _Call(self, node: ast.Call) -> Value:
        function = self.evaluate(node.func)
        if (function is any or function is all) and len(node.args) == 1 and not node.keywords:
            [argument] = node.args
            if isinstance(argument, ast.GeneratorExp):
                return self.search(argument, sought=function is any)
        arguments = self.evaluate_all(node.args)
        return self.invoke(function, *arguments, **self._keywords(node))

    def _keywords(self, node: ast.Call) -> Keywords:
        keywords: Keywords = {}
        for keyword in node.keywords:
            if keyword.arg is None:
                more = self.evaluate_dict(keyword.value)
            else:
                more = {keyword.arg: self.evaluate(keyword.value)}
            if keywords.keys() & more.keys():
                raise TypeError("this call gives one argument twice")
            keywords.update(more)
        return keywords

    def invoke(self, function: Value, /, *arguments: Value, **keywords: Value) -> Value:
        if isinstance(function, Method):
            return self.invoke(function.function, function.owner, *arguments, **keywords)
        if isinstance(function, PythonObject):
            if not has_method(function, "__call__"):
                raise TypeError(f"a call of {describe(function)} cannot be compiled. Write a function with def")
            return self.invoke(self.attribute(function, "__call__"), *arguments, **keywords)

        if function in HANDLERS:
            handler = HANDLERS[function]
            _refuse_other_arguments(function, handler, [self, *arguments], keywords)
            return handler(self, *arguments, **keywords)
        if function in SUBSTITUTES:
            substitute = SUBSTITUTES[function]
            _refuse_other_arguments(function, substitute, arguments, keywords)
            return self.invoke(substitute, *arguments, **keywords)
        if isinstance(function, FunctionType) and function in IN_PYTHON:
            call_back(self, function.__name__, *arguments)
            return None
        if _can_be_inlined(function):
            return self._inline(function, arguments, keywords)
        if _is_named_tuple(function):
            return _instance(function, arguments, keywords)
        if isinstance(function, type) and issubclass(function, Exception):
            return function(*map(_as_text, arguments))
        raise _refusal(function)

    def _inline(self, function: FunctionType, arguments: Sequence[Value], keywords: Keywords) -> Value:
        if len(self.frames) > MAX_DEPTH:
            raise TypeError("a function that calls itself cannot be compiled. Use a loop")
        if inspect.isgeneratorfunction(function):
            raise TypeError("a function with `yield` cannot be compiled. Return a vector")
        tree = source_of(function)
        parameters = self._parameters(function, arguments, keywords)

        was_in_users_code = self.in_users_code
        was_checked = self.is_checked
        self.in_users_code = is_users(function)
        if self.in_users_code:
            self.is_checked = True
        elif function in UNCHECKED:
            self.is_checked = False
        self.frames.append(Frame(function, returns=Join(self)))
        try:
            return self._function_body(tree, parameters)
        finally:
            self.frames.pop()
            self.in_users_code = was_in_users_code
            self.is_checked = was_checked

    def _function_body(self, tree: ast.FunctionDef, parameters: Keywords) -> Value:
        for name, value in parameters.items():
            self.set_name(name, value)
        return_none = ast.Return(lineno=tree.end_lineno or tree.lineno)
        self.body([*tree.body, return_none])
        errors_before = len(self.errors)
        result = self.result_of(self.frame.returns)
        self.blame_errors(errors_before, tree)
        return result

    def _parameters(self, function: FunctionType, arguments: Sequence[Value], keywords: Keywords) -> Keywords:
        """The value of each of a function's parameters in this call."""
        bound = signature(function, follow_wrapped=False).bind(*arguments, **keywords)
        given = set(bound.arguments)
        bound.apply_defaults()
        parameters = dict(bound.arguments)
        if is_users(function):
            self.inputs.watch(function)
            for name, default in bound.arguments.items():
                if name not in given and not is_number(default):  # all calls share it, like what a module holds
                    parameters[name] = self.inputs.shared(default, self.inputs.path_to(default))
        return parameters


def _can_be_inlined(function: Value) -> TypeGuard[FunctionType]:
    if not isinstance(function, FunctionType):
        return False
    package = str(function.__module__).partition(".")[0]
    if package in _NOT_INLINED:
        return not is_from_library(function)  # a user's file may have the name of a standard module
    return True


def _is_named_tuple(function: Value) -> TypeGuard[type]:
    """Whether it is the class of a NamedTuple, whose making runs no code of a subclass."""
    if not isinstance(function, type) or not hasattr(function, "_fields"):
        return False
    own_classes = function.__mro__[:-2]  # all but tuple and object
    makers = [cls for cls in own_classes if "__new__" in vars(cls) or "__init__" in vars(cls)]
    return len(makers) == 1


def _instance(cls: type, arguments: Sequence[Value], keywords: Keywords) -> Instance:
    """The class itself matches the arguments to its fields, and fills in the defaults."""
    made = cls(*arguments, **keywords)
    values = tuple.__iter__(made)  # the class may have an __iter__ of its own
    return Instance(cls, dict(zip(made._fields, values, strict=True)))


def _as_text(value: Value) -> Value:
    """An error is made in advance, so it shows ? for what is not known then."""
    if isinstance(value, Message):
        return value.text
    return value if is_constant(value) else "?"


def _name_of(function: Value) -> str:
    return getattr(function, "__qualname__", describe(function))


def _refusal(function: Value) -> TypeError:
    name = _name_of(function)
    if name.startswith(("RandomState.", "Random.")) or function is np.random.default_rng:
        return TypeError("these random numbers would not follow the run's seed. Use the argument `rng`")
    return advice.refusal(name, function)


_signature = cache(inspect.signature)


def _refuse_other_arguments(
    function: Value, replacement: Callable[..., object], arguments: Sequence[object], keywords: Keywords
) -> None:
    """What is compiled in the place of a function of NumPy's often takes fewer arguments than that."""
    try:
        _signature(replacement).bind(*arguments, **keywords)
    except TypeError as error:
        message = f"{_name_of(function)} cannot be compiled with these arguments: {error}"
        if "axis" in keywords:
            message += ". Leave it out for a vector, and for a table write [f(row) for row in table]"
        raise TypeError(message) from error
