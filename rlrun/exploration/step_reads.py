"""Whether a memory may read a step's observations, as far as its text tells. In doubt, it may."""

import ast
from collections.abc import Callable

from rlrun.compiler.python.source import source_of

_FIELDS = ("observation", "next_observation")


def may_read_observations(memory_type: type) -> bool:
    """Return whether one of the methods that get a step may read them. If not, the steps need not carry them."""
    methods = [getattr(memory_type, name) for name in ("observe", "bonus") if hasattr(memory_type, name)]
    return any(_may_read(method) for method in methods)


def _may_read(method: Callable[..., object]) -> bool:
    """It does not if it uses its step only to read other fields, as in `step.reward`, and never passes it on."""
    try:
        tree = source_of(method)
        _, step = tree.args.args
    except (AttributeError, TypeError, ValueError):  # it has no text, or is not of the usual form
        return True
    uses = 0
    reads_of_other_fields = 0
    for node in ast.walk(tree):
        match node:
            case ast.Name(name) if name == step.arg:
                uses += 1
            case ast.Attribute(ast.Name(name), field) if name == step.arg and field not in _FIELDS:
                reads_of_other_fields += 1
    return uses > reads_of_other_fields
