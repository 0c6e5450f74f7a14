"""Writes numbers with no more digits than their intervals support."""

import math

from rlrun.results.statistics import Estimate

_NOISE = 1e-12  # an interval this narrow, relative to its mean, is rounding error


def rounded(value: float, half_width: float = math.nan) -> str:
    """Write a value to the last digit shown of its interval's half-width.

    It has three digits if there is no interval, and four if it is exact.
    """
    if math.isnan(value):
        return ""
    if math.isinf(value) or value == 0:
        return f"{value:g}"
    if half_width > _NOISE * abs(value) and math.isfinite(half_width):
        return _to_place(value, _last_place(half_width))
    digits = 3 if math.isnan(half_width) else 4
    if 10**digits <= abs(value) + 0.5 < 1e7:  # the format below would give it an exponent
        return f"{value:,.0f}"
    return f"{value:.{digits}g}"


def _last_place(half_width: float) -> int:
    """Return the power of ten of a half-width's last digit.

    It has one digit, or two if it starts with 1 or 2, where one would be off by a fifth or more.
    """
    mantissa, _, exponent = f"{half_width:.1e}".partition("e")
    return int(exponent) - 1 if float(mantissa) < 3 else int(exponent)


def _to_place(value: float, place: int) -> str:
    """Write a value rounded to this power of ten."""
    value = round(value, -place) + 0.0  # adding 0 turns -0.0 into 0.0
    if value == 0 and abs(place) > 6:
        return "0"
    if abs(value) >= 1e7 or (place < -6 and abs(value) < 1e-4):
        exponent = math.floor(math.log10(abs(value)))
        decimals = max(0, exponent - place)
        return f"{value:.{decimals}e}"
    decimals = max(0, -place)
    return f"{value:,.{decimals}f}"


def half_width(estimate: Estimate) -> float:
    """Return half the width of an estimate's interval, or NaN if it has none."""
    low, high = estimate.interval
    if math.isfinite(low) and math.isfinite(high):
        return float(high - low) / 2
    return math.nan


def plus_minus(estimate: Estimate) -> str:
    """Write an estimate as in `0.130 ± 0.014`."""
    mean = float(estimate.mean)
    half = half_width(estimate)
    if math.isinf(mean):
        return "diverged"
    if half > _NOISE * abs(mean):
        return f"{rounded(mean, half)} ± {rounded(half, half)}"
    return rounded(mean, half)


def span(low: float, high: float) -> str:
    """Write an interval as in `0.116 to 0.144`, or nothing if there is none."""
    half = (high - low) / 2
    if half > _NOISE * abs(low):
        return f"{rounded(low, half)} to {rounded(high, half)}"
    return ""
