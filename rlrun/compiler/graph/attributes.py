"""What a learner reads of an argument, as far as its code tells. This is for one that cannot be made into a graph."""

import dis
import inspect
from collections.abc import Callable, Iterator
from itertools import pairwise

from rlrun.signatures import signature

Function = Callable[..., object]


def attributes_read(function: Function, position: int) -> set[str]:
    """Return the NAME of each `argument.NAME` in a function and its helpers, for the argument at a position."""
    argument = list(signature(function).parameters)[position]
    return set(_attributes(argument, inspect.unwrap(function), seen=set()))


def _attributes(argument: str, function: Function, seen: set[Function]) -> Iterator[str]:
    seen.add(function)
    for load, use in pairwise(dis.get_instructions(function)):
        loaded = load.argval
        if "LOAD_FAST" in load.opname and isinstance(loaded, tuple):  # one instruction can load two variables
            loaded = loaded[-1]
        if use.opname == "LOAD_ATTR" and load.opname != "LOAD_ATTR" and loaded == argument:
            yield use.argval
    for name in function.__code__.co_names:
        helper = function.__globals__.get(name)
        if inspect.isfunction(helper) and helper not in seen and argument in signature(helper).parameters:
            yield from _attributes(argument, helper, seen)
