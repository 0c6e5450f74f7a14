"""A function's syntax tree."""

import ast
import inspect
import textwrap
from functools import lru_cache
from types import CodeType
from typing import Any


def source_of(function: Any) -> ast.FunctionDef:
    return _parse(function.__code__, function.__code__.co_filename)


@lru_cache(maxsize=4096)
def _parse(code: CodeType, filename: str) -> ast.FunctionDef:
    try:
        lines, first = inspect.getsourcelines(code)
        tree = ast.parse(textwrap.dedent("".join(lines))).body[0]
    except (OSError, SyntaxError):
        tree = None
    if not isinstance(tree, ast.FunctionDef) or code.co_name == "<lambda>":
        raise TypeError(
            f"{code.co_name} cannot be compiled without its source. Write it with def, in a file or a notebook"
        )
    ast.increment_lineno(tree, first - 1)
    return tree


@lru_cache(maxsize=4096)
def assigned_names(node: ast.AST) -> list[str]:
    """The names that a statement may set. A comprehension's variables are its own."""
    names, waiting = set(), [node]
    while waiting:
        part = waiting.pop()
        if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
            names.add(part.id)
        elif not isinstance(part, ast.comprehension):
            waiting += ast.iter_child_nodes(part)
    return sorted(names)


def is_local(function: Any, name: str) -> bool:
    code = function.__code__
    return name in code.co_varnames + code.co_cellvars and name in assigned_names(source_of(function))
