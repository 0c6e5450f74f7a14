"""Writes settings and numbers as a paper would, for the figures, the report and LaTeX, or as a command would."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from rlrun.job import CHOICES
from rlrun.results.columns import METHOD_CHOICES, NAMING_KEYS
from rlrun.results.settings import Rows, SettingTable
from rlrun.values import Value, number_text

_SYMBOLS = {"alpha": "α", "lmbda": "λ", "eta": "η", "beta": "β", "zeta": "ζ", "epsilon": "ε", "gamma": "γ"}
SUPERSCRIPTS = dict(zip("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹", strict=True))
_MAX_LENGTH = 48


def short(text: object) -> str:
    """Return a text on one line. Of a long one, such as a path, only the end is kept."""
    text = " ".join(str(text).split())
    return text if len(text) <= _MAX_LENGTH else f"…{text[-_MAX_LENGTH:]}"


def power(base: int, exponent: float) -> str:
    """Write a whole power, as in 2⁻⁷."""
    raised = "".join(SUPERSCRIPTS[digit] for digit in str(round(exponent)))
    return f"{base}{raised}"


def _is_power_of_two(value: float) -> bool:
    mantissa, _ = math.frexp(value)
    return mantissa == 0.5


def number(value: object) -> str:
    """Write a key's value briefly, with a small power of two as in 2⁻⁷."""
    if not isinstance(value, float):
        return short(value)
    if _is_power_of_two(value) and value < 0.25:
        return power(2, math.log2(value))
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"


def numbers(values: Sequence[object]) -> list[str]:
    """Write the values of ticks in one notation: as powers of two if all of them are."""
    powers = [value for value in values if isinstance(value, float) and _is_power_of_two(value)]
    if len(powers) == len(values):
        return [power(2, math.log2(value)) for value in powers]
    return [f"{value:.4g}" if isinstance(value, float) else short(value) for value in values]


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, as in "1 run" or "1,000 runs"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(words: Sequence[str]) -> str:
    """Join words as in "TD, ETD and GTD"."""
    if len(words) == 1:
        return words[0]
    return f"{', '.join(words[:-1])} and {words[-1]}"


def key_name(key: str) -> str:
    """Return a key without its group, and as a Greek letter if it is one. `lmbda|zeta` becomes "λ or ζ"."""
    names = [part.rpartition(".")[2] for part in key.split("|")]
    return " or ".join(_SYMBOLS.get(name, name) for name in names)


def method_keys(data: SettingTable, row: int) -> list[str]:
    """Return the choices that always name a setting's method. In control, its target makes TD Q-learning or Sarsa."""
    return ["learner", "target"] if data.job_of(row).mode == "action_values" else ["learner"]


def method_name(data: SettingTable, row: int) -> str:
    """Return the name of a setting's method, with every choice that tells it from the others on its task."""
    on_task = data.comparable(data.rows, row)
    named = {*method_keys(data, row), *data.differing(on_task, METHOD_CHOICES)}
    return " + ".join(data.label(row, choice) for choice in METHOD_CHOICES if choice in named)


def task_name(data: SettingTable, row: int) -> str:
    """Return the name of a setting's task, with the comparison keys that were swept on it."""
    tasks = data.codes("task")
    on_task = data.rows[tasks == tasks[row]]
    swept = data.differing(on_task, data.comparison_keys, missing_counts=True)
    return describe(data, row, ["task", *swept])


def network_remark(data: SettingTable, rows: Rows) -> str:
    """Return what follows a task's name if these rows use a network, and no column or key of the tables says so."""
    if "network" in data.comparison_keys or (data.column("network").iloc[rows] == "none").any():
        return ""
    return " with a network"


def direction(data: SettingTable, metric: str, row: int) -> str:
    """Return which scores are better on a row's task: "higher", "lower" or "neither"."""
    higher_is_better = data.higher_is_better(metric, row)
    if higher_is_better is None:
        return "neither"
    return "higher" if higher_is_better else "lower"


def score_name(data: SettingTable, metric: str, score: str, rows: Rows | int) -> str:
    """Return the name of a metric's score, such as "RMSVE, mean over the run"."""
    kind = f"{kind_of_mean(metric)} over the run" if score == "auc" else "final"
    return f"{data.metric_label(metric, rows)}, {kind}"


def kind_of_mean(metric: str) -> str:
    """Return the name of the mean that makes a run's scores of a metric."""
    return "root mean square" if metric == "return_error" else "mean"


def as_in_command(key: str, value: Value) -> str:
    """Write a key with its value, as in `alpha=2**-7` or `network.hidden=[64,64]`."""
    if isinstance(value, bool | np.bool_):
        return f"{key}={str(value).lower()}"
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:  # a column with gaps holds floats
        return f"{key}={value:.0f}"
    text = number_text(value)
    if text.startswith("["):
        text = text.replace(", ", ",").replace("'", "")
    return f"{key}={text}"


def typed(data: SettingTable, row: int, keys: Sequence[str]) -> str:
    """Return what a setting has for these keys as a command would give it. Keys that it lacks are left out."""
    words = []
    for key in keys:
        value = data.column(key)[row]
        if pd.notna(value):
            words.append(as_in_command(key, value))
    return " ".join(words)


def describe(data: SettingTable, row: int, keys: Sequence[str]) -> str:
    """Return what a setting has for these keys, such as "TD, λ = 0.9". Keys that it lacks are left out."""
    parts = [_described(data, row, key) for key in keys]
    return ", ".join(part for part in dict.fromkeys(parts) if part is not None)


def _described(data: SettingTable, row: int, key: str) -> str | None:
    if key in CHOICES:
        return data.label(row, key)
    if key == NAMING_KEYS.get(data.job_of(row).config["task"]):
        return data.label(row, "task")
    value = data.column(key)[row]
    if pd.isna(value):
        return None
    if key == "task.features":
        return f"{short(value)} features"
    if key == "mode":
        return str(value)
    name = key_name(key)
    group, _, bare_key = key.rpartition(".")
    if group and bare_key in data.parameters:  # it must not pass for the learner's parameter
        name = f"{group} {name}"
    text = f"{value:,}" if isinstance(value, np.integer) and key != "seed" else number(value)
    return f"{name}\xa0=\xa0{text}"  # with spaces that do not break, so that a title never wraps at the sign
