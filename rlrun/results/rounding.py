"""Numbers with no more digits than their intervals support."""

import math

from rlrun.results.statistics import Estimate

_NOISE = 1e-12  # an interval this narrow, relative to its mean, is rounding error


def rounded(value: float, half_width: float = math.nan) -> str:
    """To the last digit shown of the interval's half-width. With no interval three digits, and if exact four."""
    if math.isnan(value):
        return ""
    if math.isinf(value) or value == 0:
        return f"{value:g}"
    if half_width > _NOISE * abs(value) and math.isfinite(half_width):
        return _to_place(value, _last_place(half_width))
    digits = 3 if math.isnan(half_width) else 4
    return f"{value:,.0f}" if 10**digits <= abs(value) + 0.5 < 1e7 else f"{value:.{digits}g}"


def _last_place(half_width: float) -> int:
    """A half-width has one digit, or two if it starts with 1 or 2, where one would be off by a fifth or more."""
    mantissa, _, exponent = f"{half_width:.1e}".partition("e")
    return int(exponent) - 1 if float(mantissa) < 3 else int(exponent)


def _to_place(value: float, place: int) -> str:
    value = round(value, -place) + 0.0  # adding 0 turns -0.0 into 0.0
    if value == 0 and abs(place) > 6:
        return "0"
    if abs(value) >= 1e7 or (place < -6 and abs(value) < 1e-4):
        return f"{value:.{max(0, math.floor(math.log10(abs(value))) - place)}e}"
    return f"{value:,.{max(0, -place)}f}"


def half_width(estimate: Estimate) -> float:
    low, high = estimate.interval
    return float(high - low) / 2 if math.isfinite(low) and math.isfinite(high) else math.nan


def plus_minus(estimate: Estimate) -> str:
    """Such as `0.130 ± 0.014`."""
    mean, half = float(estimate.mean), half_width(estimate)
    if math.isinf(mean):
        return "diverged"
    return f"{rounded(mean, half)} ± {rounded(half, half)}" if half > _NOISE * abs(mean) else rounded(mean, half)


def span(low: float, high: float) -> str:
    """Such as `0.116 to 0.144`, and empty if there is no interval."""
    half = (high - low) / 2
    return f"{rounded(low, half)} to {rounded(high, half)}" if half > _NOISE * abs(low) else ""
