"""A function that is passed to `rlrun.run` has no YAML file. This works out what the file would say."""

import dis
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from rlrun.compiler.graph.program import Program
from rlrun.compiler.graph.update import Update
from rlrun.errors import InputError
from rlrun.learners.contract import ActorTransition, Parameters
from rlrun.modes import Mode

Function = Callable[..., Any]


def name_of(group: str, function: Any) -> str:
    if not inspect.isfunction(function) or not function.__name__.isidentifier():
        raise InputError(f"{group} must be a name, or a function written with def, not {function!r}.")
    return function.__name__


def metric_references(metrics: Any) -> list[Any]:
    """A function goes by its module and its name, as on the command line."""
    references = []
    for one in metrics if isinstance(metrics, list | tuple) else [metrics]:
        if callable(one):
            name = name_of("A metric", one)
            if getattr(sys.modules.get(one.__module__), name, None) is not one:
                raise InputError(f"The metric {name} must be defined at the top level of a notebook or a module.")
            one = f"{one.__module__}.{name}"
        references.append(one)
    return references


def refuse_namesakes(keys: Mapping[str, Any]) -> None:
    """The tables tell the choices of a sweep apart by their names."""
    for group, choices in keys.items():
        if isinstance(choices, np.ndarray):
            choices = choices.tolist()
        if isinstance(choices, list | tuple) and any(map(inspect.isfunction, choices)):
            by_name: dict[str, Any] = {}
            for choice in choices:
                if by_name.setdefault(name := str(getattr(choice, "__name__", choice)), choice) != choice:
                    raise InputError(f"{group} has two choices called {name}. Give each function its own __name__.")


def as_written(value: Any) -> str:
    """A keyword's value, for the record of a command."""
    if isinstance(value, list) and any(map(inspect.isfunction, value)):
        return f"[{', '.join(map(as_written, value))}]"
    return value.__name__ if inspect.isfunction(value) else repr(value)


def choice_config(group: str, function: Function) -> dict[str, Any]:
    """Of an exploration or a target. Its arguments already say what it reads, and what its keys are."""
    if group == "exploration":
        return {"_target_": function, "evaluation_epsilon": 0}
    window = {"n": 1, "window": "sliding"}
    own = inspect.signature(function).parameters
    return {"_target_": function} | {key: value for key, value in window.items() if key not in own}


def learner_config(function: Function) -> tuple[dict[str, Any], list[str]]:
    """Its properties, and the names of its parameters."""
    parameters, program = _traced(function)
    step_sizes = _step_sizes(program) if program else {}
    if "alpha" in parameters:
        step_sizes["w"] = ["alpha"]
    bounded = {"lmbda", *(name for names in step_sizes.values() for name in names)}
    config = {
        "update": function,
        "modes": _modes(Update(function, ()), program),
        "step_sizes": step_sizes,
        "ranges": {name: [None, None] for name in parameters if name not in bounded},
    }
    return config, parameters


def _traced(function: Function) -> tuple[list[str], Program | None]:
    """Call it on symbols, and again with each parameter that it misses. So those that its helpers read count too."""
    parameters: list[str] = []
    Update(function, ()).roles  # noqa: B018 - refuses a function that is no learner
    while True:
        try:
            return parameters, Program.trace(Update(function, tuple(parameters)))
        except InputError as error:
            cause = error.__cause__
            if not isinstance(cause, AttributeError) or not isinstance(cause.obj, Parameters):
                # It may still run with engine=numpy. Otherwise the error comes up again when its job is built.
                argument = list(inspect.signature(function).parameters)[-1]
                return sorted({*parameters, *_attributes(argument, inspect.unwrap(function), set())}), None
            parameters = sorted([*parameters, str(cause.name)])


def _attributes(argument: str, function: Function, seen: set[Function]) -> Iterator[str]:
    """The NAME of each `argument.NAME` in a function, and in the functions that it calls."""
    seen.add(function)
    for load, use in pairwise(dis.get_instructions(function)):
        # One instruction can load two variables.
        loaded = load.argval[-1] if "LOAD_FAST" in load.opname and isinstance(load.argval, tuple) else load.argval
        if use.opname == "LOAD_ATTR" and load.opname != "LOAD_ATTR" and loaded == argument:
            yield use.argval
    for helper in map(function.__globals__.get, function.__code__.co_names):
        if inspect.isfunction(helper) and helper not in seen and argument in inspect.signature(helper).parameters:
            yield from _attributes(argument, helper, seen)


def _step_sizes(program: Program) -> dict[str, list[str]]:
    """For each field of weights, the parameters at whose 0 it stands still. The main one comes first."""
    names = sorted(program.update.parameters, key=lambda name: (name != "alpha", "alpha" not in name))
    moving = {name: program.given_zero([f"p.{name}"]).changes for name in names}
    found = {
        field: [name for name in names if f"s.{field}" not in moving[name]]
        for field, role in program.update.own_roles.items()
        if role.is_learned and f"s.{field}" in program.changes
    }
    return {field: factors for field, factors in found.items() if factors}


def _modes(update: Update, program: Program | None) -> list[str]:
    if update.transition_type is not ActorTransition:
        modes = [Mode.PREDICTION, Mode.ACTION_VALUES]
    elif program and program.reads("t.toward_action"):
        modes = [Mode.CONTINUOUS_ACTOR]
    else:
        modes = [Mode.DISCRETE_ACTOR, Mode.CONTINUOUS_ACTOR]
    return [mode.value for mode in modes]
