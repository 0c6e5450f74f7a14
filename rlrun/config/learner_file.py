"""A learner's YAML file. Any key in it that is no property is a parameter, such as alpha."""

import math
import re
from dataclasses import replace
from typing import Annotated

from rlrun.config.layers import Layer, Source
from rlrun.config.option import Option, OptionFile
from rlrun.errors import InputError, nearest
from rlrun.modes import Mode
from rlrun.provenance.code import Code
from rlrun.results.columns import RESERVED
from rlrun.values import Key, Range, Values, checked

MODE_PROPERTIES = ("update", "step_sizes", "ranges", "refuses")  # a section for a way of learning can replace these
PROPERTIES = (*MODE_PROPERTIES, "label", "color", "modes", "prefers", "off_policy", "protocol", *Mode)
_USUAL_RANGES = {"lmbda": [0, 1]}
_PARAMETER_VALUE = re.compile(r"[\['\"]*([-+.\d$?]|\w+\(.*\d|None)")  # numbers, an interval or an interpolation


def read_learner(file: OptionFile, code: Code, command_keys: Values) -> Option:
    """The learner, with a form of its own for each way of learning that has a section."""
    modes = file.modes()
    layers = [_layer(file, file.content)]
    sections = {mode: file.content[mode] for mode in modes if mode in file.content}
    for mode, section in sections.items():
        layers.append(_layer(file, section)._replace(when=(("mode", mode),)))
    learner = _form(file, code, command_keys, layers)
    by_mode = {}
    for mode, section in sections.items():
        by_mode[mode] = _form(replace(file, content=file.content | section), code, command_keys, layers)
    return replace(learner, by_mode=by_mode)


def refuse_misspelt_properties(content: Values, properties: tuple[str, ...] = PROPERTIES) -> None:
    """A misspelt property would be taken for a parameter, but does not hold what a parameter does."""
    for key, value in content.items():
        if key not in properties:
            if not _PARAMETER_VALUE.match(str(value)):
                raise InputError(f"there is no key {key}, and a parameter must be a number. {nearest(key, properties)}")
        elif key in list(Mode):
            if not isinstance(value, dict):
                raise InputError(f"{key} must hold keys and their values.")
            refuse_misspelt_properties(value, MODE_PROPERTIES)


def with_own_keys_first(composed: Values, own: Values) -> Values:
    """A learner's `own` file beats the sections that it inherits. With a function of its own, it inherits none."""
    content = dict(composed)
    for mode in Mode:
        if mode not in content:
            continue
        if mode in own and mode not in content.get("modes", ()):
            raise InputError(f"it has a section for {mode}, which is not one of its modes.")
        is_of_another_function = mode not in own and "update" in own and "update" in content[mode]
        if not is_of_another_function:
            own_section = own.get(mode, {})
            content[mode] = {key: value for key, value in content[mode].items() if key in own_section or key not in own}
            continue
        del content[mode]
        if "modes" not in own:
            content["modes"] = [other for other in content["modes"] if other != mode]
            content["prefers"] = None
    return content


def _parameters(content: Values) -> Values:
    return {key: value for key, value in content.items() if key not in PROPERTIES}


def _layer(file: OptionFile, content: Values) -> Layer:
    """A parameter called `samples` has its default in its key, or that would pass for the size of a random search."""
    return Layer(_parameters(content), Source.DEFAULT, file.path).without(["samples"])


def _form(file: OptionFile, code: Code, command_keys: Values, layers: list[Layer]) -> Option:
    function = file.reference("update", code)
    parameters = list(_parameters(file.content))
    step_sizes = _step_sizes(file, parameters)
    ranges = file.mapping("ranges")
    for names in (list(ranges), *step_sizes.values()):
        for name in names:
            if name not in parameters:
                raise file.error(f"{name} is not one of its parameters. {nearest(name, parameters)}")
    keys = {}
    for name in parameters:
        if name in RESERVED or name in command_keys or not name.isidentifier():
            raise file.error(f"a parameter cannot be called {name}. Choose another name.")
        keys[name] = Key(Annotated[float, _range(file, name)], file.content[name])

    color = file.content.get("color", "")
    if "color" in file.content and not re.fullmatch("#[0-9a-fA-F]{6}", str(color)):
        raise file.error('color must be a quoted hexadecimal colour, as in color: "#0072B2".')
    refuses = file.read("refuses", list[str], default=[])
    choice = replace(file.choice(function), color=color, step_sizes=step_sizes, refuses=refuses)
    modes = file.modes()
    off_policy = file.read("off_policy", bool, default=False)
    prefers = file.prefers(modes)
    protocol = file.mapping("protocol")
    return Option("learner", file.name, file.path, choice, keys, layers, modes, prefers, protocol, off_policy)


def _step_sizes(file: OptionFile, parameters: list[str]) -> dict[str, list[str]]:
    """For each field of weights, the parameters whose product is its step size."""
    if "step_sizes" not in file.content:
        return {"w": ["alpha"]} if "alpha" in parameters else {}
    return {field: checked("step_sizes", names, list[str]) for field, names in file.mapping("step_sizes").items()}


def _range(file: OptionFile, parameter: str) -> Range:
    """Unless the file says otherwise, a parameter cannot be negative."""
    written = (_USUAL_RANGES | file.mapping("ranges")).get(parameter, [0, None])
    ends = checked(f"{file.path}: ranges.{parameter}", written, list[float | None])
    if len(ends) != 2:
        raise file.error(f"ranges.{parameter} must be [lowest, highest], with null for no bound.")
    low, high = ends
    return Range(-math.inf if low is None else low, math.inf if high is None else high)
