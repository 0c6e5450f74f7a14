"""Writes numbers with no more digits than their intervals support."""

import math
from collections.abc import Sequence

from rlrun.results.statistics import Estimate

DIVERGED = "diverged"  # in place of a number that is infinite
_LARGE = 1e7  # from here on, a number has an exponent
_SMALL = 1e-4  # and so has one below this, if it has many decimals
_NOISE = 1e-12  # an interval this narrow, relative to its mean, is rounding error


def rounded(value: float) -> str:
    """Write a value that has no interval, with three digits."""
    return _with_digits(value, 3)


def _with_digits(value: float, digits: int) -> str:
    if math.isnan(value):
        return ""
    if math.isinf(value):
        return DIVERGED
    if 10**digits <= abs(value) + 0.5 < _LARGE:  # the format below would give it an exponent
        return f"{value:,.0f}"
    return f"{value + 0.0:,.{digits}g}"


def _in_one_notation(values: Sequence[float], half_width: float) -> list[str]:
    """Write the numbers of one cell, to the last digit shown of a half-width. All have an exponent, or none has."""
    place = _last_place(half_width)
    shown = [round(value, -place) + 0.0 for value in values]  # adding 0 turns -0.0 into 0.0
    largest = max(map(abs, shown))
    if largest >= _LARGE or (place < -6 and largest < _SMALL):
        return [_with_exponent(value, place) for value in shown]
    return [f"{value:,.{max(0, -place)}f}" for value in shown]


def _last_place(half_width: float) -> int:
    """Return the power of ten of a half-width's last digit.

    It has one digit, or two if it starts with 1 or 2, where one would be off by a fifth or more.
    """
    mantissa, _, exponent = f"{half_width:.1e}".partition("e")
    return int(exponent) - 1 if float(mantissa) < 3 else int(exponent)


def _with_exponent(value: float, place: int) -> str:
    """Write a value whose last digit is at this power of ten."""
    if value == 0:
        return "0"
    exponent = math.floor(math.log10(abs(value)))
    return f"{value:.{max(0, exponent - place)}e}"


def plus_minus(estimate: Estimate) -> str:
    """Write an estimate as in `0.130 ± 0.014`."""
    mean = float(estimate.mean)
    low, high = estimate.interval
    half = float(high) / 2 - float(low) / 2
    if not _is_worth_showing(half, mean):
        return _alone(mean, half)
    return " ± ".join(_in_one_notation([mean, half], half))


def with_interval(value: float, low: float, high: float) -> str:
    """Write a value with the ends of its interval, as in `0.130 (0.116 to 0.144)`."""
    half = float(high) / 2 - float(low) / 2
    if not _is_worth_showing(half, value):
        return _alone(value, half)
    middle, start, end = _in_one_notation([float(value), float(low), float(high)], half)
    return f"{middle} ({start} to {end})"


def _is_worth_showing(half_width: float, value: float) -> bool:
    return math.isfinite(half_width) and half_width > _NOISE * abs(value)


def _alone(value: float, half_width: float) -> str:
    """Write a value with three digits if it has no interval, and with four if it is exact."""
    return _with_digits(value, 4 if math.isfinite(half_width) else 3)
