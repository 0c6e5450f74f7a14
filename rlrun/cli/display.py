"""Plans and results as text for the terminal."""

from collections.abc import Sequence

import pandas as pd

from rlrun.job import CHOICES, Job
from rlrun.results import formatting
from rlrun.results.checks import Verdict
from rlrun.results.columns import varying_keys
from rlrun.results.labels import counted
from rlrun.results.results import Results
from rlrun.sweep.plan import Plan

MAX_LINES = 40
MAX_NOTES = 8


def _aligned(table: pd.DataFrame, max_lines: int | None = MAX_LINES) -> str:
    shown = table.iloc[:max_lines]
    rows = [list(table.columns), *shown.astype(str).to_numpy().tolist()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    if len(shown) < len(table):
        lines.append(f"  and {len(table) - len(shown):,} more")
    return "\n".join(lines)


def plan_text(plan: Plan) -> str:
    """What --dry-run prints: the notices, a row for each job, and the totals."""
    keys = [*CHOICES, *varying_keys(plan.jobs)]
    table = pd.DataFrame([_job_row(job, keys) for job in plan.jobs])
    size = plan.size
    total = f"{counted(len(plan.jobs), 'job')}, {counted(size.settings, 'setting')}, {counted(size.runs, 'run')}"
    if size.fresh_runs:
        total += f", and {counted(size.fresh_runs, 'fresh run')} of the best"
    total += f". Estimated size: {size.stored_bytes / 1e6:,.1f} MB in the store, and {size.csv_rows:,} rows of CSV."
    return "\n".join([*plan.notices, _aligned(table), total])


def _job_row(job: Job, keys: Sequence[str]) -> dict[str, object]:
    row: dict[str, object] = {key: "" if job.config.get(key) is None else job.config[key] for key in keys}
    swept = [name for name in job.parameters if any(len(grid.values_of(name)) > 1 for grid in job.grids)]
    is_product = not any(name in job.tied or name in job.sampled for name in swept)
    return row | {
        "settings": f"{len(job.settings):,}",
        "runs": job.runs,
        "length": f"{job.cost.length:,} {job.unit}s",
        "over": (" × " if is_product else ", ").join(swept),
    }


def results_text(results: Results, said: Sequence[str]) -> str:
    notices = [f"Note: {notice}" for notice in results.notices if notice not in said]
    if len(notices) > MAX_NOTES:
        notices[MAX_NOTES - 1 :] = [f"report.html has {len(notices) - MAX_NOTES + 1} more notes."]
    parts = ["\n".join(notices)]
    if len(results.best):
        parts.append(f"{formatting.best_heading(results)}\n{_aligned(formatting.best_rows(results))}")
    else:
        parts.append(formatting.NO_BEST)
    if len(results.across):
        parts.append(f"Across tasks. {formatting.ACROSS_KEY}\n{_aligned(formatting.across_rows(results))}")
    if len(card := results.scorecard):
        noted = card[card.verdict.isin([Verdict.DIFFERS, Verdict.NOT_RUN]) & card.note.notna()].drop_duplicates("note")
        notes = [f"{name}: {note}" for name, note in zip(noted.check, noted.note, strict=True)]
        table = _aligned(formatting.scorecard_rows(results), max_lines=None)
        parts.append("\n".join([formatting.scorecard_heading(results), table, *notes]))
    files = "summary.csv, curves.csv and best.csv"
    if results.folder and any(results.folder.glob("plots/*.png")):
        files = "summary.csv, curves.csv, best.csv and plots/"
    parts.append(f"Results are in {results.folder}: open report.html, or see {files}.")
    return "\n\n".join(filter(None, parts))
