"""Whether an exploration's function may change its memory, as far as its text tells. In doubt, it may."""

import ast
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from rlrun.compiler.origin import is_users
from rlrun.compiler.python.source import source_of

_READING_METHODS = set(dir(np.ndarray)) - {"fill", "sort", "put", "partition"}


def may_change_memory(function: Callable[..., Any], memory_type: type) -> bool:
    return _Reading(function, {"memory"}, memory_type, callers=()).may_change()


class _Reading:
    """`views` are the function's names for the memory or for a part of it."""

    def __init__(self, function: Any, views: set[str], memory_type: type, callers: tuple[Any, ...]) -> None:
        self.function, self.views, self.memory_type, self.callers = function, views, memory_type, callers
        self.nodes = list(ast.walk(source_of(function)))
        count = 0
        while count < len(views):
            count = len(views)
            views.update([name for node in self.nodes for name in self._new_views(node)])

    def _new_views(self, node: ast.AST) -> list[str]:
        match node:
            case ast.Assign(targets, value) if self._is_view(value):
                parts = [part for target in targets for part in getattr(target, "elts", [target])]
            case ast.For(target, value) | ast.AnnAssign(target, _, ast.expr() as value) if self._is_view(value):
                parts = list(ast.walk(target))
            case _:
                parts = []
        return [part.id for part in parts if isinstance(part, ast.Name)]

    def _is_view(self, node: ast.AST) -> bool:
        match node:
            case ast.Name(name):
                return name in self.views
            case ast.Attribute(value) | ast.Subscript(value):
                return self._is_view(value)
            case ast.BinOp() | ast.UnaryOp() | ast.Compare():
                return False
            case ast.Call(ast.Attribute(_, name)) if name != "asarray" and not self._users_callee(node):
                return False
        return any(map(self._is_view, ast.iter_child_nodes(node)))

    def _users_callee(self, call: ast.Call) -> Any:
        match call.func:
            case ast.Name(name):
                found = self.function.__globals__.get(name)
            case ast.Attribute(ast.Name(owner), name):
                found = getattr(
                    self.memory_type if owner in self.views else self.function.__globals__.get(owner), name, None
                )
            case _:
                return None
        return found if inspect.isfunction(found) and is_users(found) else None

    def may_change(self) -> bool:
        return any(map(self._may_change, self.nodes))

    def _may_change(self, node: ast.AST) -> bool:
        match node:
            case ast.Attribute(value, _, ast.Store()) | ast.Subscript(value, _, ast.Store()) | ast.AugAssign(value):
                return self._is_view(value)
            case ast.Call(func) if any(map(self._is_view, ast.iter_child_nodes(node))):
                if (callee := self._users_callee(node)) and callee not in self.callers:
                    arguments = set(inspect.signature(callee).parameters)
                    return _Reading(callee, arguments, self.memory_type, (*self.callers, callee)).may_change()
                return isinstance(func, ast.Attribute) and self._is_view(func) and func.attr not in _READING_METHODS
        return False
