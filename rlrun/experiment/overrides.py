"""Hydra's override syntax, read into keys and their values."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Override, OverrideType, RangeSweep, Transformer
from hydra.errors import HydraException

from rlrun.errors import InputError
from rlrun.experiment.catalog import Catalog
from rlrun.experiment.limits import MOST_SETTINGS
from rlrun.values import Sweep


def is_hydras(override: str) -> bool:
    return override.lstrip("+~").startswith(("hydra.", "hydra/"))


def read_overrides(overrides: Iterable[str], catalog: Catalog, multirun: bool) -> dict[str, Any]:
    """A leading + changes nothing, so that it cannot smuggle in a mistyped key."""
    keys = {}
    for text in overrides:
        key, equals, value = text.lstrip("+").partition("=")
        if not key or not equals or key.startswith("~"):
            raise InputError(f"{text} is not of the form key=value, as in learner=td or alpha=0.1.")
        keys[key] = _value(key, value, catalog)
        if isinstance(keys[key], Sweep) and key == "metrics":
            keys[key] = list(keys[key])
        if isinstance(keys[key], Sweep) and not multirun:
            raise InputError(f"{text} is a sweep. Add -m to run it.")
    return keys


def _value(key: str, text: str, catalog: Catalog) -> Any:
    if key == "out" and text != "null":  # a folder named 007 or a,b is no number and no sweep
        return text.strip("'\"")
    try:
        override = OverridesParser.create().parse_override(f"key={text}")
    except HydraException:  # Hydra's grammar has no place for many file names. The key's own check will judge.
        return text
    assert override.type is OverrideType.CHANGE
    if not override.is_sweep_override():
        return override.value()
    return Sweep(_swept(f"{key}={text}", key, override, catalog))


def _swept(text: str, key: str, override: Override, catalog: Catalog) -> list[Any]:
    sweep = override.value()
    if isinstance(sweep, Glob):
        if not (matches := sweep.filter(catalog.names(key))):
            raise InputError(f"{text} matches nothing. Choose from: {', '.join(catalog.names(key)) or 'its values'}.")
        return matches
    if isinstance(sweep, RangeSweep):
        # In binary, range(0.1, 0.4, 0.1) would give 0.30000000000000004, and then 0.4 as well.
        start, stop, step = (Decimal(repr(number)) for number in (sweep.start, sweep.stop, sweep.step))
        if step == 0 or not all(number.is_finite() for number in (start, stop, step)):
            raise InputError(f"{text} needs finite ends, and a step that is not 0.")
        count = int(((stop - start) / step).to_integral_value("ROUND_CEILING"))
        if count > MOST_SETTINGS:
            raise InputError(f"{text} has {count:,} values. The limit is {MOST_SETTINGS:,} settings.")
        kind = int if all(isinstance(number, int) for number in (sweep.start, sweep.step)) else float
        return [kind(start + index * step) for index in range(count)]
    if override.is_interval_sweep():
        raise InputError(f"{text} has no end of values. Use range(start,stop,step), or a list.")
    return [Override._convert_value(value) for value in override.sweep_iterator(Transformer.identity)]
