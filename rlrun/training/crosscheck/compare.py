"""Calling a function both ways, and telling a real difference from rounding."""

import copy
import inspect
import sys
from collections.abc import Callable, Iterable, Iterator
from types import FrameType
from typing import Any

import numpy as np

from rlrun.compiler import check, compiled
from rlrun.compiler.graph.program import unwatched
from rlrun.signatures import mistake
from rlrun.values import Array

SAMPLES = 32
_ARGSORT = inspect.unwrap(np.argsort).__code__
MAX_NUMBERS = 3_000_000  # compared for one function, so that one with a huge memory gets fewer samples
TOLERANCE = 1e-5  # wide enough for a user's float32 arrays
NUDGE = 1e-12  # far more than rounding can change an input
NUDGES = 20  # how many times that is tried

UsersFunction = Callable[..., object]
Call = Callable[..., None]  # it calls a user's function, and writes the result into its own arguments
Arguments = tuple[object, ...]  # of a call
Outcome = Array | Exception  # all the numbers in the arguments after a call, or what it raised


def compare_compiled(function: UsersFunction, call: Call, samples: Iterable[Arguments]) -> None:
    """Refuse the user's `function` if `call`, which is plain Python, does something else once it is compiled."""
    compare(function, call, compiled(call), _if_it_compiles(call, samples))


def _if_it_compiles(call: Call, samples: Iterable[Arguments]) -> Iterator[Arguments]:
    """The compiler's refusal says more than a difference would, and so comes first."""
    for index, arguments in enumerate(samples):
        if index == 0 and not _runs_compiled(call, arguments):
            check(call, *arguments)  # raises nothing if it compiles, and the error came from the call
        yield arguments


def _runs_compiled(call: Call, arguments: Arguments) -> bool:
    try:
        compiled(call)(*copy.deepcopy(arguments))
    except Exception:
        return False
    return True


def compare(function: UsersFunction, python: Call, machine: Call, samples: Iterable[Arguments]) -> None:
    """Refuse the user's `function` if its two forms leave different numbers in some sample of arguments.

    Python works on the sample itself, so the next sample can go on from there. The machine code starts from a copy each
    time, so rounding never adds up.
    """
    compared = 0
    with unwatched(), np.errstate(all="ignore"):
        for arguments in samples:
            try:
                before = copy.deepcopy(arguments)
            except TypeError:  # a memory may hold an open file, which compiled code never touches
                return
            found = _outcome(machine, copy.deepcopy(arguments))
            expected = _outcome(python, arguments)
            if not _agree(expected, found) and not _hinges_on_rounding(python, before, expected):
                raise mistake(function, _complaint(expected, found))
            if isinstance(expected, np.ndarray):
                compared += expected.size
            if compared > MAX_NUMBERS:
                return


def _outcome(call: Call, arguments: Arguments) -> Outcome:
    try:
        call(*arguments)
    except Exception as error:
        return error
    parts = [np.asarray(part, float).ravel() for part in _numbers_in(arguments, seen=set())]
    return np.concatenate(parts)


def _numbers_in(value: object, seen: set[int]) -> Iterator[float | np.generic | Array]:
    """The numbers and arrays that a call can change. `seen` has the ids of the objects that were searched already."""
    if isinstance(value, int | float | np.number | np.bool_):
        yield value
    elif isinstance(value, np.ndarray):
        if value.dtype.kind in "biuf":  # truth values, whole numbers or floats
            yield value
        elif value.dtype.names is not None:  # records, such as steps
            for field in value.dtype.names:
                yield value[field]
    elif isinstance(value, np.random.Generator):
        yield copy.deepcopy(value).random()  # differs if one form drew more numbers
    elif id(value) not in seen:
        seen.add(id(value))
        for part in _parts_of(value):
            yield from _numbers_in(part, seen)


def _parts_of(value: object) -> Iterable[object]:
    if isinstance(value, tuple | list):
        return value
    if isinstance(value, dict):
        return value.values()
    if hasattr(value, "__dict__") and not (inspect.ismodule(value) or inspect.isclass(value)):
        return vars(value).values()
    return ()


def _agree(expected: Outcome, found: Outcome) -> bool:
    if isinstance(expected, Exception) or isinstance(found, Exception):
        return isinstance(expected, Exception) and isinstance(found, Exception)
    if len(expected) != len(found):
        return False
    return np.array_equal(expected, found) or bool(_are_close(expected, found).all())


def _are_close(expected: Array, found: Array) -> Array:
    return np.isclose(found, expected, rtol=TOLERANCE, atol=TOLERANCE, equal_nan=True)


def _hinges_on_rounding(python: Call, arguments: Arguments, expected: Outcome) -> bool:
    """Whether Python itself gives another result once the inputs' last digits change, as at a tie or in chaos."""
    if _sorts_ties(python, copy.deepcopy(arguments)):
        return True
    rng = np.random.default_rng(0)
    for _ in range(NUDGES):
        nudged = copy.deepcopy(arguments)
        for part in _numbers_in(nudged, seen=set()):
            if isinstance(part, np.ndarray) and part.dtype == float:
                part *= 1 + NUDGE * rng.uniform(-1, 1, part.shape)
        if not _agree(expected, _outcome(python, nudged)):
            return True
    return False


def _sorts_ties(python: Call, arguments: Arguments) -> bool:
    """Whether `argsort` meets ties, which it orders as the CPU pleases. No nudge can part zeros or whole numbers."""
    has_ties: list[bool] = []

    def watch(frame: FrameType, event: str, callee: Any) -> None:
        if event == "c_call" and callee.__name__ == "argsort":  # as in values.argsort()
            values = callee.__self__
        elif event == "call" and frame.f_code is _ARGSORT:  # as in np.argsort(a)
            values = np.asarray(frame.f_locals["a"])
        else:
            return
        has_ties.append(len(np.unique(values)) < values.size)

    profiler = sys.getprofile()
    sys.setprofile(watch)
    try:
        _outcome(python, arguments)
    finally:
        sys.setprofile(profiler)
    return any(has_ties)


def _complaint(expected: Outcome, found: Outcome) -> str:
    if isinstance(expected, np.ndarray) and isinstance(found, np.ndarray) and len(expected) == len(found):
        first = np.argmin(_are_close(expected, found))
        in_python = f"gives {expected[first]:.8g}"
        when_compiled = f"gives {found[first]:.8g}"
    else:
        in_python = _described(expected)
        when_compiled = _described(found)
    return (
        f"does not do the same when it is compiled. On a sample input, Python {in_python} where the compiled code "
        f"{when_compiled}. Nothing was run. Write it in another way, or use engine=numpy, which runs it as Python."
    )


def _described(outcome: Outcome) -> str:
    if isinstance(outcome, Exception):
        return f"raises {outcome!r}"
    return "gives a result"
