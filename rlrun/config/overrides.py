"""Hydra's override syntax, read into keys and their values."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import cache

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import ChoiceSweep, Glob, IntervalSweep, QuotedString, RangeSweep
from hydra.errors import HydraException

from rlrun.config.files import Catalog
from rlrun.config.limits import MAX_SETTINGS
from rlrun.errors import InputError, nearest
from rlrun.values import Sweep, Value, Values, as_typed

HYDRA_FOLDER_KEYS = ("hydra.run.dir", "hydra.sweep.dir")  # other names for `out`
FOLDER_KEYS = ("out", *HYDRA_FOLDER_KEYS)
_INNERMOST_INTERPOLATION = r"\$\{[^{}]*\}"
_START_OF_NETWORK_PATH = r"(?<![^\s,\[(:])\\\\(?=[^\\]+\\[^\\])"  # the two backslashes of \\server\share


@dataclass(frozen=True)
class Interval:
    """What a random search draws a key's values from."""

    low: float
    high: float
    log: bool
    whole: bool  # written as int(interval(...))
    source: str  # as it was written


def key_of(override: str) -> str:
    """The key of an override such as `+alpha=0.1`."""
    return override.lstrip("+~").partition("=")[0]


def read_overrides(overrides: Iterable[str], catalog: Catalog) -> Values:
    """The keys of some `key=value` texts. A leading + changes nothing, so that it cannot smuggle in a mistyped key."""
    keys = {}
    for text in overrides:
        key, equals, written = text.lstrip("+").partition("=")
        if not key or not equals or key.startswith("~"):
            raise InputError(f"{text} is not of the form key=value, as in learner=td or alpha=0.1.")
        value = read_value(key, written, catalog)
        if key == "metrics" and isinstance(value, Sweep):
            value = list(value)
        keys[key] = value
    return keys


def read_value(key: str, text: str, catalog: Catalog) -> Value:
    """What stands after the `=` of an override. Hydra's sweeps, such as `a,b` and `range(3)`, become a Sweep."""
    if key in FOLDER_KEYS and text != "null":  # a folder named 007 or a,b is no number and no sweep
        return text.strip("'\"")
    if is_interval(text):  # it stays text, as it is in a YAML file or in Python
        return text
    masked, hidden = _masked(text)
    try:
        value = _parse(masked)
    except HydraException:  # Hydra's grammar has no place for many file names. The key's own check will judge.
        return text
    if isinstance(value, Glob):
        matches = value.filter(catalog.names(key))
        if not matches:
            choices = ", ".join(catalog.names(key)) or "its values"
            raise InputError(f"{key}={text} matches nothing. Choose from: {choices}.")
        return Sweep(matches)
    if isinstance(value, RangeSweep):
        return Sweep(_range_values(f"{key}={text}", masked))
    if isinstance(value, ChoiceSweep):
        return Sweep(_unmasked(value.list, hidden))
    return _unmasked(value, hidden)


def is_interval(value: Value) -> bool:
    """Whether a value is a text such as `interval(0,1)` or `tag(log,interval(2**-10,1))`."""
    return isinstance(value, str) and re.match(r"\s*(\w+\(.*)?\binterval\(", value) is not None


def read_interval(key: str, text: str) -> Interval:
    """The interval that such a text stands for."""
    with_numbers = re.sub(r"[^(),\s=]+\*\*[^(),\s]+", lambda power: str(as_typed(power[0])), text)
    try:
        sweep = _parse(with_numbers)
    except HydraException:
        sweep = None
    if not isinstance(sweep, IntervalSweep) or sweep.start is None or sweep.end is None:
        raise InputError(f"{key}={text} must be like interval(0,1) or tag(log,interval(2**-10,1)).")
    if unknown := sorted(sweep.tags - {"log"}):
        raise InputError(f"{key}={text}: there is no tag {unknown[0]}. {nearest(unknown[0], ['log'])}")
    if not -math.inf < sweep.start < sweep.end < math.inf:
        raise InputError(f"{key}={text} needs finite ends, the lower one first.")
    is_log = "log" in sweep.tags
    if is_log and sweep.start <= 0:
        raise InputError(f"{key}={text} is on a log scale, so its ends must be above 0.")
    return Interval(sweep.start, sweep.end, log=is_log, whole=isinstance(sweep.start, int), source=text)


@cache
def _parser() -> OverridesParser:
    return OverridesParser.create()


def _parse(text: str) -> Value:
    return _parser().parse_override(f"key={text}").value()


def _masked(text: str) -> tuple[str, list[str]]:
    """Put numbers in place of the parts that Hydra would misread, while it parses the rest.

    Its grammar has no nested `${...}`, and makes one backslash of the two that begin a Windows path to a server.
    """
    hidden: list[str] = []
    while part := re.search(f"{_INNERMOST_INTERPOLATION}|{_START_OF_NETWORK_PATH}", text):
        text = f"{text[: part.start()]}$masked{len(hidden)}${text[part.end() :]}"
        hidden.append(part[0])
    return text, hidden


def _unmasked(value: Value, hidden: list[str]) -> Value:
    if isinstance(value, list):
        return [_unmasked(item, hidden) for item in value]
    if isinstance(value, dict):
        return {key: _unmasked(item, hidden) for key, item in value.items()}
    if isinstance(value, QuotedString):
        value = value.text
    if isinstance(value, str):
        for number in reversed(range(len(hidden))):
            value = value.replace(f"$masked{number}$", hidden[number])
    return value


def _range_values(override: str, text: str) -> list[Value]:
    """Hydra's `sort` and `int` would move a range's ends, with rounding errors. So they are given its exact values."""
    call = re.search(r"range\((?:[^()]|\([^()]*\))*\)", text)
    assert call is not None
    values = _exact_range(override, _parse(call[0]))
    if not values or call[0] == text.strip():
        return values
    choice = f"choice({','.join(map(repr, values))})"
    return list(_parse(text.replace(call[0], choice)).list)


def _exact_range(override: str, sweep: RangeSweep) -> list[float]:
    # In binary, range(0.1, 0.4, 0.1) would give 0.30000000000000004, and then 0.4 as well.
    start = Decimal(repr(sweep.start))
    stop = Decimal(repr(sweep.stop))
    step = Decimal(repr(sweep.step))
    if step == 0 or not all(number.is_finite() for number in (start, stop, step)):
        raise InputError(f"{override} needs finite ends, and a step that is not 0.")
    count = math.ceil((stop - start) / step)
    if count > MAX_SETTINGS:
        raise InputError(f"{override} has {count:,} values. The limit is {MAX_SETTINGS:,} settings.")
    kind = int if isinstance(sweep.start, int) and isinstance(sweep.step, int) else float
    return [kind(start + index * step) for index in range(count)]
