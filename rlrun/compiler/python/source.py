"""A function's syntax tree, and the names that it sets."""

import ast
import inspect
import textwrap
from collections.abc import Callable
from functools import lru_cache
from types import CodeType, FunctionType

# By code and file name, since equal code from two files counts as the same key.
_trees: dict[tuple[CodeType, str], ast.FunctionDef] = {}


def source_of(function: Callable[..., object]) -> ast.FunctionDef:
    """A function's syntax tree, with the line numbers of its file. It raises TypeError if there is no source."""
    code = function.__code__
    key = (code, code.co_filename)
    if key not in _trees:
        _trees[key] = _parse(function)
    return _trees[key]


def _parse(function: Callable[..., object]) -> ast.FunctionDef:
    name = function.__code__.co_name
    try:
        # getsource would follow a decorator's __wrapped__, and given the code alone, it searches through all modules.
        lines, start = inspect.findsource(function)
        text = textwrap.dedent("".join(inspect.getblock(lines[start:])))
        tree = ast.parse("\n" * start + text).body[0]
    except (OSError, SyntaxError):
        tree = None
    if not isinstance(tree, ast.FunctionDef) or tree.name != name:  # a lambda's line can be another function's too
        raise TypeError(f"{name} cannot be compiled without its source. Write it with def, in a file or a notebook")
    return tree


@lru_cache(maxsize=4096)
def assigned_names(node: ast.AST) -> list[str]:
    """The names that a statement may set. A comprehension's variables are its own, and do not count."""
    names = set()
    waiting = [node]
    while waiting:
        part = waiting.pop()
        if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
            names.add(part.id)
        elif not isinstance(part, ast.comprehension):
            waiting += ast.iter_child_nodes(part)
    return sorted(names)


def is_local(function: FunctionType, name: str) -> bool:
    """Whether a function sets this name somewhere, so that Python does not look for it outside."""
    code = function.__code__
    return name in code.co_varnames + code.co_cellvars and name in assigned_names(source_of(function))
