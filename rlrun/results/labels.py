"""Settings and numbers as a paper would write them, for figures, the report and LaTeX."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rlrun.results.columns import CHOICES
from rlrun.results.dataset import NAMING_KEYS, Dataset
from rlrun.values import Array

_SYMBOLS = {"alpha": "α", "lmbda": "λ", "eta": "η", "beta": "β", "zeta": "ζ", "epsilon": "ε", "gamma": "γ"}
SUPERSCRIPTS = dict(zip("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹", strict=True))
_MAX_LENGTH = 48


def short(text: object) -> str:
    text = " ".join(str(text).split())
    return text if len(text) <= _MAX_LENGTH else f"…{text[-_MAX_LENGTH:]}"


def power(base: int, exponent: float) -> str:
    return f"{base}{''.join(SUPERSCRIPTS[digit] for digit in str(round(exponent)))}"


def number(value: Any) -> str:
    if not isinstance(value, float):
        return short(value)
    mantissa, exponent = math.frexp(value)
    if mantissa == 0.5 and exponent < -1:
        return power(2, exponent - 1)
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"


def numbers(values: Sequence[Any]) -> list[str]:
    """Ticks in one notation: as powers of two if all are."""
    if all(isinstance(value, float) and math.frexp(value)[0] == 0.5 for value in values):
        return [power(2, math.log2(value)) for value in values]
    return [f"{value:.4g}" if isinstance(value, float) else short(value) for value in values]


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(words: Sequence[str]) -> str:
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} and {words[-1]}"


def key_name(key: str) -> str:
    names = (part.rpartition(".")[2] for part in key.split("|"))
    return " or ".join(_SYMBOLS.get(name, name) for name in names)


def method_keys(data: Dataset, row: int) -> list[str]:
    """What names a method. In control, one learner is Q-learning or Sarsa, depending on its target."""
    return ["learner", "target"] if data.job_of(row).mode == "action_values" else ["learner"]


def method_name(data: Dataset, row: int) -> str:
    """With every choice that tells it from the other methods on its task."""
    on_task = data.comparable(data.rows, row)
    keys = {*method_keys(data, row), *data.differing(on_task, CHOICES[1:])}
    return " + ".join(data.label(row, key) for key in CHOICES if key in keys)


def task_name(data: Dataset, row: int) -> str:
    """With the circumstances that were swept on it."""
    on_task = data.rows[data.codes("task") == data.codes("task")[row]]
    return describe(data, row, ["task", *data.differing(on_task, data.comparison_keys, missing_counts=True)])


def direction(data: Dataset, metric: str, row: int) -> str:
    """Which scores are better on a row's task."""
    return {True: "higher", False: "lower", None: "neither"}[data.higher_is_better(metric, row)]


def score_name(data: Dataset, metric: str, score: str, rows: Array | int) -> str:
    return f"{data.metric_label(metric, rows)}, {'mean over the run' if score == 'auc' else 'final'}"


def describe(data: Dataset, row: int, keys: Sequence[str]) -> str:
    """What a setting has for these keys, such as `TD, λ = 0.9`."""
    parts = []
    for key in keys:
        if key in CHOICES:
            parts.append(data.label(row, key))
        elif key == NAMING_KEYS.get(data.job_of(row).config["task"]):
            parts.append(data.label(row, "task"))
        elif pd.isna(value := data.column(key)[row]):
            continue
        elif key == "task.features":
            parts.append(f"{short(value)} features")
        elif key == "mode":
            parts.append(value)
        else:
            text = f"{value:,}" if isinstance(value, np.integer) and key != "seed" else number(value)
            group, _, bare = key.rpartition(".")
            name = f"{group} {key_name(key)}" if group and bare in data.parameters else key_name(key)
            parts.append(f"{name}\xa0=\xa0{text}")  # a title must not wrap at the sign
    return ", ".join(dict.fromkeys(parts))
