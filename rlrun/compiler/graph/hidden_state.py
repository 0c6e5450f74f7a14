"""Refusing a learner that is not pure.

A learner is called once, on symbols, and its arithmetic is then repeated. A counter or a random number in it would
keep the value that it had in that call.
"""

import dis
import inspect
import io
import pickle
from collections import deque
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, SimpleNamespace

import numpy as np

from rlrun.compiler.graph.program import Program, unwatched
from rlrun.compiler.graph.update import Update
from rlrun.compiler.origin import is_from_library
from rlrun.errors import InputError
from rlrun.seeds import GENERATORS
from rlrun.signatures import signature

_RANDOM_MODULES = ("numpy.random.", "random.", "secrets.")
_KEEP_IT = "A learner must be pure. Keep what changes in its state, as in `count: Scalar` with `count=s.count + 1`"

_Named = tuple[str, object]  # a value, with the expression by which the learner's code reaches it


def refuse_hidden_state(update: Update, program: Program | None) -> None:
    """Raise an `InputError` if a learner draws random numbers, or changes anything outside its state.

    `program` is what will run. With engine=numpy there is none, and a learner may then write to a log.
    """
    _refuse_sources_of_change(update)
    try:
        with unwatched():
            first = Program.trace(update)  # this call may fill a cache, which does no harm
            before = _snapshot(update.function)
            second = Program.trace(update)
    except InputError:
        if program is None:  # plain Python need not work on symbols
            return
        raise
    after = _snapshot(update.function)
    changed = [name for name in after if name not in before or not _is_same(before[name], after[name])]
    repeats = first.fingerprint == second.fingerprint
    if program is not None and program.fingerprint != first.fingerprint:
        repeats = False
    may_be_a_log = program is None and repeats
    if changed and not may_be_a_log:
        raise update.mistake(f"changes `{changed[0]}`, which is outside its state. {_KEEP_IT}")
    if not repeats:
        raise update.mistake(f"gives another result when it is called again with the same inputs. {_KEEP_IT}")


def _refuse_sources_of_change(update: Update) -> None:
    """Refuse generators and iterators that its code names. One that merely lies in an object may have other uses."""
    for name, value in _reached(update.function).items():
        is_named = name.isidentifier()
        if _is_random_function(value) or (is_named and isinstance(value, GENERATORS)):
            raise update.mistake(f"draws random numbers with `{name}`. A learner must be pure, so it cannot draw any")
        if is_named and isinstance(value, Iterator) and not isinstance(value, io.IOBase):
            raise update.mistake(f"reads `{name}`, which gives another value each time. {_KEEP_IT}")


def _snapshot(function: Callable[..., object]) -> dict[str, object]:
    """All that a function can read, as it is now. What changes in place is copied, as bytes."""
    found = _reached(function)
    for name, value in found.items():
        if isinstance(value, np.ndarray):
            found[name] = value.tobytes()
        elif isinstance(value, GENERATORS):
            found[name] = pickle.dumps(value)
    return found


def _is_same(before: object, after: object) -> bool:
    if isinstance(before, bytes) and isinstance(after, bytes):
        return before == after
    return before is after


def _reached(function: Callable[..., object]) -> dict[str, object]:
    """All that a function can read beside its arguments, by name."""
    found: dict[str, object] = {}
    seen: set[int] = set()
    waiting: list[_Named] = [(function.__name__, function)]
    while waiting:
        name, value = waiting.pop()
        found[name] = value
        if id(value) not in seen:
            seen.add(id(value))
            waiting += _parts(name, value)
    return found


def _parts(name: str, value: object) -> list[_Named]:
    """What can be reached from a value in one step. Libraries' functions and objects are not looked into."""
    if isinstance(value, list | tuple | set | deque):
        return [(f"{name}[{index}]", item) for index, item in enumerate(value)]
    if isinstance(value, dict):
        return [(f"{name}[{key!r}]", item) for key, item in value.items()]
    if inspect.ismethod(value):
        return [(name, value.__func__), (f"{name}.__self__", value.__self__)]
    if inspect.isfunction(value) and not is_from_library(value):
        return [*_globals_of(value), *_variables_of(value), *_attributes(name, value)]
    if inspect.isclass(value) and not is_from_library(value):
        return _attributes(name, value)
    if isinstance(value, SimpleNamespace) or not is_from_library(type(value)):
        return [*_attributes(name, value), (type(value).__name__, type(value))]
    return []


def _attributes(name: str, value: object) -> list[_Named]:
    found = []
    for key, item in getattr(value, "__dict__", {}).items():
        if key == "__call__" or not key.startswith("__"):
            found.append((f"{name}.{key}", item))
    return found


def _variables_of(function: FunctionType) -> list[_Named]:
    """The variables that it reads from the functions around it, and its arguments' defaults."""
    arguments = signature(function).parameters.values()
    defaults = [(one.name, one.default) for one in arguments if one.default is not one.empty]
    return [*inspect.getclosurevars(function).nonlocals.items(), *defaults]


def _globals_of(function: FunctionType) -> list[_Named]:
    """The globals that it reads. Of a module, that is only the attribute that it uses, such as `np.random.normal`."""
    found: list[_Named] = []
    module = None  # the one that the instruction before has loaded
    for instruction in _instructions(function.__code__):
        word = instruction.argval
        if instruction.opname == "LOAD_GLOBAL" and word in function.__globals__:
            name = word
            value = function.__globals__[word]
        elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD") and module is not None:
            module_name, _ = found.pop()
            name = f"{module_name}.{word}"
            value = getattr(module, word, None)
        else:
            module = None
            continue
        found.append((name, value))
        module = value if inspect.ismodule(value) else None
    return found


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):  # an inner function, or a comprehension
            yield from _instructions(constant)


def _is_random_function(value: object) -> bool:
    if inspect.isroutine(value) and isinstance(getattr(value, "__self__", None), GENERATORS):
        return True
    return callable(value) and f"{getattr(value, '__module__', '')}.".startswith(_RANDOM_MODULES)
