"""Whether an exploration's function may change its memory, as far as its text tells. In doubt, it may.

A *view* is the memory or a part of it, such as `memory.counts[state]`. A change to a view changes the memory.
"""

import ast
import inspect
from collections.abc import Callable

import numpy as np

from rlrun.compiler.origin import is_users
from rlrun.compiler.python.source import source_of
from rlrun.signatures import signature

Function = Callable[..., object]

_READING_METHODS = set(dir(np.ndarray)) - {"fill", "sort", "put", "partition"}


def may_change_memory(function: Function, memory_type: type) -> bool:
    """Return whether the function, or one of the user's that it calls, may change its `memory` argument."""
    return _FunctionText(function, {"memory"}, memory_type, callers=()).may_change()


class _FunctionText:
    """One function's syntax tree, with `views`, its names for views. `callers` are the functions that led to it."""

    def __init__(self, function: Function, views: set[str], memory_type: type, callers: tuple[Function, ...]) -> None:
        self.function = function
        self.views = views
        self.memory_type = memory_type
        self.callers = callers
        self.nodes = list(ast.walk(source_of(function)))
        self._find_all_views()

    def may_change(self) -> bool:
        return any(self._may_change(node) for node in self.nodes)

    def _find_all_views(self) -> None:
        """A name that is given a view is a view too, so go on until a pass finds no new one."""
        while True:
            found = set()
            for node in self.nodes:
                found |= self._names_given_a_view(node)
            if found <= self.views:
                return
            self.views |= found

    def _names_given_a_view(self, node: ast.AST) -> set[str]:
        parts: list[ast.AST] = []
        match node:
            case ast.Assign(targets, value) if self._is_view(value):
                for target in targets:
                    parts += target.elts if isinstance(target, ast.Tuple | ast.List) else [target]
            case ast.For(target, value) | ast.AnnAssign(target, _, ast.expr() as value) if self._is_view(value):
                parts += ast.walk(target)
        return {part.id for part in parts if isinstance(part, ast.Name)}

    def _is_view(self, node: ast.AST) -> bool:
        match node:
            case ast.Name(name):
                return name in self.views
            case ast.Attribute(value) | ast.Subscript(value):
                return self._is_view(value)
            case ast.BinOp() | ast.UnaryOp() | ast.Compare():
                return False  # arithmetic makes a new value
            case ast.Call(ast.Attribute(_, name)) if name != "asarray" and not self._users_callee(node):
                return False  # and so do NumPy's functions and methods
        return self._holds_view(node)

    def _holds_view(self, node: ast.AST) -> bool:
        return any(self._is_view(child) for child in ast.iter_child_nodes(node))

    def _users_callee(self, call: ast.Call) -> Function | None:
        """The function or method that is called, if a user wrote it."""
        global_names = self.function.__globals__
        match call.func:
            case ast.Name(name):
                callee = global_names.get(name)
            case ast.Attribute(ast.Name(owner), name) if owner in self.views:
                callee = getattr(self.memory_type, name, None)
            case ast.Attribute(ast.Name(owner), name):
                callee = getattr(global_names.get(owner), name, None)
            case _:
                return None
        if inspect.isfunction(callee) and is_users(callee):
            return callee
        return None

    def _may_change(self, node: ast.AST) -> bool:
        match node:
            case ast.Attribute(value, _, ast.Store()) | ast.Subscript(value, _, ast.Store()) | ast.AugAssign(value):
                return self._is_view(value)
            case ast.Call() if self._holds_view(node):
                return self._call_may_change(node)
        return False

    def _call_may_change(self, call: ast.Call) -> bool:
        callee = self._users_callee(call)
        if callee is not None and callee not in self.callers:
            arguments = set(signature(callee).parameters)  # any of them may be the view
            return _FunctionText(callee, arguments, self.memory_type, (*self.callers, callee)).may_change()
        if isinstance(call.func, ast.Attribute) and self._is_view(call.func):
            return call.func.attr not in _READING_METHODS
        return False
