"""Plans and results as text for the terminal."""

from collections.abc import Sequence

import pandas as pd

from rlrun.experiment.plan import Plan
from rlrun.results.columns import CHOICES, varying_keys
from rlrun.results.results import Results
from rlrun.results.wording import best_heading, best_rows, scorecard_heading, scorecard_rows

MOST_LINES = 40
MOST_NOTES = 8


def _aligned(table: pd.DataFrame, most_lines: int | None = MOST_LINES) -> str:
    rows = [list(table.columns), *table.iloc[:most_lines].astype(str).to_numpy().tolist()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join(lines + [f"  and {len(table) - len(rows) + 1:,} more"] * (len(table) >= len(rows)))


def plan_text(plan: Plan) -> str:
    keys, rows = [*CHOICES, *varying_keys([part.record for part in plan.parts])], []
    for part in plan.parts:
        config, record = part.record.config, part.record
        length = max(int(metric.points[-1]) for metric in part.problem.metrics.values())
        swept = dict.fromkeys(name for grid in record.grids for name, values in grid.items() if len(values) > 1)
        sizes = {"settings": f"{len(part.settings):,}", "runs": record.runs, "length": f"{length:,} {record.unit}s"}
        rows.append(
            {key: "" if config.get(key) is None else config[key] for key in keys} | sizes | {"over": " × ".join(swept)}
        )
    runs = sum(len(part.settings) * part.record.runs for part in plan.parts)
    megabytes = sum(part.stored_bytes for part in plan.parts) / 1e6
    total = (
        f"{_count(len(plan.parts), 'job')}, {_count(plan.settings, 'setting')}, {_count(runs, 'run')}. "
        f"Estimated size: {megabytes:,.1f} MB in the store, and {plan.csv_rows:,} rows of CSV. Nothing was run."
    )
    return "\n".join([*plan.notices, _aligned(pd.DataFrame(rows)), total])


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def results_text(results: Results, said: Sequence[str]) -> str:
    notices = [f"Note: {notice}" for notice in results.notices if notice not in said]
    if len(notices) > MOST_NOTES:
        notices[MOST_NOTES - 1 :] = [f"report.html has {len(notices) - MOST_NOTES + 1} more notes."]
    parts = ["\n".join(notices)]
    parts.append(f"{best_heading(results)}\n{_aligned(best_rows(results))}")
    if len(card := scorecard_rows(results)):
        notes = [
            f"{name}: {note}"
            for name, note in results.scorecard[["check", "note"]][card["verdict"] == "differs"].dropna().to_numpy()
        ]
        parts.append("\n".join([scorecard_heading(results), _aligned(card, None), *notes]))
    parts.append(
        f"Results are in {results.folder}: open report.html, or see summary.csv, curves.csv, best.csv and plots/."
    )
    return "\n\n".join(filter(None, parts))
