"""Rough amounts in words, for the estimate and for the time that is left."""

_MINUTE = 60
_HOUR = 60 * _MINUTE
_DAY = 24 * _HOUR


def duration_text(seconds: float) -> str:
    """Such as "about 40 s" or "about 3 hours"."""
    if seconds < 1:
        return "under a second"
    for unit, name in ((_DAY, "days"), (_HOUR, "hours"), (_MINUTE, "minutes")):
        if seconds >= 2 * unit:
            return f"about {two_digits(round(seconds / unit))} {name}"
    return f"about {two_digits(round(seconds))} s"


def two_digits(number: float) -> str:
    """A number rounded to two significant digits, and written with no exponent, as in 1,200."""
    rounded = float(f"{number:.2g}")
    return f"{rounded:,.12g}"
