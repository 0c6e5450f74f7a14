"""A function's syntax tree."""

import ast
import inspect
import textwrap
from collections import Counter
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple


class Source(NamedTuple):
    tree: ast.FunctionDef
    reassigned: frozenset[str]  # the names that are given a value in more than one place


def is_users(function: Any) -> bool:
    return not str(function.__module__).startswith("rlrun.")


def source_of(function: Any) -> Source:
    return _parse(function.__code__, function.__code__.co_filename)


@lru_cache(maxsize=4096)
def _parse(code: CodeType, filename: str) -> Source:
    try:
        lines, first = inspect.getsourcelines(code)
        tree = ast.parse(textwrap.dedent("".join(lines))).body[0]
    except (OSError, SyntaxError):
        tree = None
    if not isinstance(tree, ast.FunctionDef):
        raise TypeError(
            f"{code.co_name} cannot be compiled without its source. Write it with def, in a file or a notebook"
        )
    ast.increment_lineno(tree, first - 1)
    counts = Counter(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            counts[node.id] += 1
    return Source(tree, frozenset(name for name, count in counts.items() if count > 1))
