"""Hydra's override syntax, read into keys and their values."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import ChoiceSweep, Glob, IntervalSweep, QuotedString, RangeSweep
from hydra.errors import HydraException

from rlrun.config.files import Catalog
from rlrun.config.limits import MAX_SETTINGS
from rlrun.errors import InputError, nearest
from rlrun.values import Sweep, as_typed

FOLDER_KEYS = ("out", "hydra.run.dir", "hydra.sweep.dir")
DIRNAME_PREFIX = "hydra.job.config.override_dirname."
# Hydra's keys that rlrun reads itself. The others are the launcher's.
HYDRA_KEYS = (
    *("hydra.run.dir", "hydra.sweep.dir", "hydra.sweep.subdir", "hydra.sweeper.params.", "hydra.mode"),
    *("hydra.job.name", "hydra.job.chdir", "hydra.output_subdir"),
    *("hydra/job_logging", "hydra/hydra_logging", "hydra.verbose"),
    *(f"{DIRNAME_PREFIX}{name}" for name in ("exclude_keys", "kv_sep", "item_sep")),
)


@dataclass(frozen=True)
class Interval:
    """What a random search draws a key's values from."""

    low: float
    high: float
    log: bool
    whole: bool  # written as int(interval(...))
    source: str


def is_hydras(override: str) -> bool:
    """Whether an override is for Hydra's launcher."""
    key = override.lstrip("+~")
    return key.startswith(("hydra.", "hydra/")) and not key.startswith(HYDRA_KEYS)


def is_interval(value: Any) -> bool:
    return isinstance(value, str) and re.match(r"\s*(\w+\(.*)?\binterval\(", value) is not None


def read_overrides(overrides: Iterable[str], catalog: Catalog) -> dict[str, Any]:
    """A leading + changes nothing, so that it cannot smuggle in a mistyped key."""
    keys = {}
    for text in overrides:
        key, equals, written = text.lstrip("+").partition("=")
        if not key or not equals or key.startswith("~"):
            raise InputError(f"{text} is not of the form key=value, as in learner=td or alpha=0.1.")
        value = read_value(key, written, catalog)
        if isinstance(value, Sweep) and key == "metrics":
            value = list(value)
        keys[key] = value
    return keys


def is_sweep(value: Any) -> bool:
    """Whether a value is one of Hydra's own sweeps, which need -m."""
    return isinstance(value, Sweep) or is_interval(value)


def read_value(key: str, text: str, catalog: Catalog) -> Any:
    if key in FOLDER_KEYS and text != "null":  # a folder named 007 or a,b is no number and no sweep
        return text.strip("'\"")
    if is_interval(text):  # it stays text, as it is in a YAML file or in Python
        return text
    masked, interpolations = _masked(text)
    try:
        value = _parse(masked)
    except HydraException:  # Hydra's grammar has no place for many file names. The key's own check will judge.
        return text
    if isinstance(value, Glob):
        if not (matches := value.filter(catalog.names(key))):
            choices = ", ".join(catalog.names(key)) or "its values"
            raise InputError(f"{key}={text} matches nothing. Choose from: {choices}.")
        return Sweep(matches)
    if isinstance(value, RangeSweep):
        return Sweep(_range_values(f"{key}={text}", masked))
    if isinstance(value, ChoiceSweep):
        return Sweep(_unmasked(value.list, interpolations))
    return _unmasked(value, interpolations)


def read_interval(key: str, text: str) -> Interval:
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
    if sweep.tags and sweep.start <= 0:
        raise InputError(f"{key}={text} is on a log scale, so its ends must be above 0.")
    return Interval(sweep.start, sweep.end, log=bool(sweep.tags), whole=isinstance(sweep.start, int), source=text)


def _parse(text: str) -> Any:
    return OverridesParser.create().parse_override(f"key={text}").value()


def _masked(text: str) -> tuple[str, list[str]]:
    """Hydra's grammar has no nested `${...}`, so each one gives way to its number while the rest is parsed."""
    interpolations: list[str] = []

    def mask(innermost: re.Match[str]) -> str:
        interpolations.append(innermost[0])
        return f"$masked{len(interpolations) - 1}$"

    count = 1
    while count:
        text, count = re.subn(r"\$\{[^{}]*\}", mask, text)
    return text, interpolations


def _unmasked(value: Any, interpolations: list[str]) -> Any:
    if isinstance(value, list):
        return [_unmasked(item, interpolations) for item in value]
    if isinstance(value, dict):
        return {key: _unmasked(item, interpolations) for key, item in value.items()}
    if isinstance(value, QuotedString):
        value = value.text
    if isinstance(value, str):
        for number, interpolation in reversed(list(enumerate(interpolations))):
            value = value.replace(f"$masked{number}$", interpolation)
    return value


def _range_values(override: str, text: str) -> list[Any]:
    """Hydra's `sort` and `int` would move a range's ends, with rounding errors. So they are given its exact values."""
    inner = re.search(r"range\((?:[^()]|\([^()]*\))*\)", text)
    assert inner is not None
    values = _range(override, _parse(inner[0]))
    if not values or inner[0] == text.strip():
        return values
    choice = f"choice({','.join(map(repr, values))})"
    return list(_parse(text.replace(inner[0], choice)).list)


def _range(text: str, sweep: RangeSweep) -> list[float]:
    # In binary, range(0.1, 0.4, 0.1) would give 0.30000000000000004, and then 0.4 as well.
    start, stop, step = (Decimal(repr(number)) for number in (sweep.start, sweep.stop, sweep.step))
    if step == 0 or not all(number.is_finite() for number in (start, stop, step)):
        raise InputError(f"{text} needs finite ends, and a step that is not 0.")
    count = int(((stop - start) / step).to_integral_value("ROUND_CEILING"))
    if count > MAX_SETTINGS:
        raise InputError(f"{text} has {count:,} values. The limit is {MAX_SETTINGS:,} settings.")
    kind = int if all(isinstance(number, int) for number in (sweep.start, sweep.step)) else float
    return [kind(start + index * step) for index in range(count)]
