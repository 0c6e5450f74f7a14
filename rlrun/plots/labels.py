"""The words and numbers on a figure."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from rlrun.results.columns import CHOICES
from rlrun.results.dataset import Dataset

_SYMBOLS = {"alpha": "α", "lmbda": "λ", "eta": "η", "beta": "β", "zeta": "ζ", "epsilon": "ε", "gamma": "γ"}
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_LONGEST = 48


def plain(text: object) -> str:
    """Matplotlib would read $x$ as mathematics, and hide a legend entry that starts with an underscore."""
    text = str(text)
    return (" " * text.startswith("_") + text).replace("$", r"\$")


def short(text: object) -> str:
    text = " ".join(str(text).split())
    return text if len(text) <= _LONGEST else f"…{text[-_LONGEST:]}"


def power(base: int, exponent: float) -> str:
    return f"{base}{str(round(exponent)).translate(_SUPERSCRIPTS)}"


def number(value: Any) -> str:
    if not isinstance(value, float):
        return short(value)
    mantissa, exponent = math.frexp(value)
    return power(2, exponent - 1) if mantissa == 0.5 and exponent < -1 else f"{value:.4g}"


def numbers(values: Sequence[Any]) -> list[str]:
    """Ticks in one notation: as powers of two if all are."""
    if all(isinstance(value, float) and math.frexp(value)[0] == 0.5 for value in values):
        return [power(2, math.log2(value)) for value in values]
    return [f"{value:.4g}" if isinstance(value, float) else short(value) for value in values]


def key_name(key: str) -> str:
    return " or ".join(_SYMBOLS.get(name := part.rpartition(".")[2], name) for part in key.split("|"))


def method_keys(data: Dataset, row: int) -> list[str]:
    """What names a method. In control, one learner is Q-learning or Sarsa, depending on its target."""
    return ["learner", "target"] if data.record(row).mode == "action_values" else ["learner"]


def describe(data: Dataset, row: int, keys: Sequence[str]) -> str:
    """What a setting has for these keys, such as `TD, λ = 0.9`."""
    parts = []
    for key in keys:
        if key in CHOICES:
            parts.append(data.record(row).labels[key])
        elif pd.isna(value := data.column(key)[row]):
            continue
        elif key == "task.features":
            parts.append(f"{short(value)} features")
        else:
            parts.append(f"{key_name(key)}\xa0=\xa0{number(value)}")  # a title must not wrap at the sign
    return ", ".join(parts)
