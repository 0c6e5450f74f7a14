"""A function that is passed to `rlrun.run` has no YAML file. This works out what the file would say."""

import inspect
import sys

import numpy as np

from rlrun.compiler.graph.attributes import attributes_read
from rlrun.compiler.graph.program import Program
from rlrun.compiler.graph.update import Update
from rlrun.config.learner_file import PROPERTIES
from rlrun.errors import InputError
from rlrun.learners.contract import ActorTransition, Parameters
from rlrun.modes import Mode
from rlrun.provenance.code import Function
from rlrun.signatures import signature
from rlrun.values import NO_DEFAULT, Value, Values


def name_of(group: str, function: Value) -> str:
    """The name that the tables know a function by."""
    if not inspect.isfunction(function) or not function.__name__.isidentifier():
        raise InputError(f"{group} must be a name, or a function written with def, not {function!r}.")
    return function.__name__


def metric_references(metrics: Value) -> list[Value]:
    """The value of `metrics`, with each function as `module.name`, as on the command line."""
    if not isinstance(metrics, list | tuple):
        metrics = [metrics]
    return [_metric_reference(metric) if callable(metric) else metric for metric in metrics]


def _metric_reference(function: Function) -> str:
    name = name_of("A metric", function)
    if getattr(sys.modules.get(function.__module__), name, None) is not function:
        raise InputError(f"The metric {name} must be defined at the top level of a notebook or a module.")
    return f"{function.__module__}.{name}"


def refuse_namesakes(keys: Values) -> None:
    """Refuse a sweep over two functions of one name, since the tables tell choices apart by their names."""
    for group, choices in keys.items():
        if isinstance(choices, np.ndarray):
            choices = choices.tolist()
        if not isinstance(choices, list | tuple) or not any(map(inspect.isfunction, choices)):
            continue
        by_name: Values = {}
        for choice in choices:
            name = str(getattr(choice, "__name__", choice))
            if name in by_name and by_name[name] != choice:
                raise InputError(f"{group} has two choices called {name}. Give each function its own __name__.")
            by_name[name] = choice


def as_written(value: Value) -> str:
    """A keyword's value, for the record of a command."""
    if inspect.isfunction(value):
        return value.__name__
    if isinstance(value, list):
        return f"[{', '.join(map(as_written, value))}]"
    return repr(value)


def file_content(group: str, function: Function, reference: str) -> Values:
    """What the YAML file of a learner, an exploration or a target would hold."""
    if group == "learner":
        return {"update": reference} | _learner_content(function)
    # The arguments of the others already say what they read, and what their keys are.
    if group == "exploration":
        return {"_target_": reference, "evaluation_epsilon": 0}
    window = {"n": 1, "window": "sliding"}
    arguments = signature(function).parameters
    return {"_target_": reference} | {key: value for key, value in window.items() if key not in arguments}


def _learner_content(function: Function) -> Values:
    parameters, program = _traced(function)
    for name in parameters:
        if name in PROPERTIES:
            file = function.__code__.co_filename
            raise InputError(f"{file}: a parameter cannot be called {name}. Choose another name.")
    step_sizes = _step_sizes(program) if program else {}
    if "alpha" in parameters:
        step_sizes["w"] = ["alpha"]
    bounded = {"lmbda"}.union(*step_sizes.values())
    properties: Values = {
        "modes": [mode.value for mode in _modes(Update(function, ()), program)],
        "step_sizes": step_sizes,
        "ranges": {name: [None, None] for name in parameters if name not in bounded},
    }
    return properties | dict.fromkeys(parameters, NO_DEFAULT)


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
            break
        parameters = sorted([*parameters, str(cause.name)])
    # It may still run with engine=numpy. Otherwise the error comes up again when its job is built.
    return sorted({*parameters, *attributes_read(function, position=-1)}), None


def _step_sizes(program: Program) -> dict[str, list[str]]:
    """For each field of weights, the parameters at whose 0 it stands still. The main one comes first."""
    names = sorted(program.update.parameters, key=lambda name: (name != "alpha", "alpha" not in name))
    moving_at_zero = {name: program.given_zero([f"p.{name}"]).changes for name in names}
    step_sizes = {}
    for field, role in program.update.own_roles.items():
        if not role.takes_steps or f"s.{field}" not in program.changes:
            continue
        factors = [name for name in names if f"s.{field}" not in moving_at_zero[name]]
        if factors:
            step_sizes[field] = factors
    return step_sizes


def _modes(update: Update, program: Program | None) -> list[Mode]:
    if update.transition_type is not ActorTransition:
        return [Mode.PREDICTION, Mode.ACTION_VALUES]
    if program and program.reads("t.toward_action"):
        return [Mode.CONTINUOUS_ACTOR]
    return [Mode.DISCRETE_ACTOR, Mode.CONTINUOUS_ACTOR]
