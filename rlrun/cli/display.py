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

MAX_LINES = 40  # of a table
MAX_NOTES = 8


def plan_text(plan: Plan) -> str:
    """Return what --dry-run prints: the notices, a row for each job, and the totals."""
    keys = [*CHOICES, *varying_keys(plan.jobs)]
    table = pd.DataFrame([_job_row(job, keys) for job in plan.jobs])
    size = plan.size
    total = f"{counted(len(plan.jobs), 'job')}, {counted(size.settings, 'setting')}, {counted(size.runs, 'run')}"
    if size.fresh_runs:
        total += f", and {counted(size.fresh_runs, 'fresh run')} of the best"
    total += f". Estimated size: {size.stored_bytes / 1e6:,.1f} MB in the store, and {size.csv_rows:,} rows of CSV."
    return "\n".join([*plan.notices, _table_text(table), total])


def results_text(results: Results, said: Sequence[str]) -> str:
    """Return what a finished command prints: its notes, less those already `said`, its tables, and its files."""
    parts = []
    notes = _notes(results, said)
    if notes:
        parts.append("\n".join(notes))
    if not len(results.dataset.rows):
        parts.append(f"{formatting.NONE_FINISHED} report.html in {results.folder} has any curves so far.")
        return "\n\n".join(parts)
    if len(results.best):
        parts.append(f"{formatting.best_heading(results)}\n{_table_text(formatting.best_rows(results))}")
    else:
        parts.append(formatting.NO_BEST)
    if len(results.across):
        parts.append(f"Across tasks. {formatting.ACROSS_KEY}\n{_table_text(formatting.across_rows(results))}")
    if len(results.scorecard):
        parts.append(_scorecard_text(results))
    files = "summary.csv, curves.csv and best.csv"
    if results.folder and any(results.folder.glob("plots/*.png")):
        files = "summary.csv, curves.csv, best.csv and plots/"
    parts.append(f"Results are in {results.folder}: open report.html, or see {files}.")
    return "\n\n".join(parts)


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return a line for each row, with the cells padded so that they stand in columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        lines.append("  ".join(cells).rstrip())
    return lines


def _table_text(table: pd.DataFrame, max_lines: int | None = MAX_LINES) -> str:
    shown = table.iloc[:max_lines]
    lines = aligned([list(table.columns), *shown.astype(str).to_numpy().tolist()])
    if len(shown) < len(table):
        lines.append(f"and {len(table) - len(shown):,} more")
    return "\n".join(f"  {line}" for line in lines)


def _job_row(job: Job, keys: Sequence[str]) -> dict[str, object]:
    row: dict[str, object] = {}
    for key in keys:
        value = job.config.get(key)
        row[key] = "" if value is None else value
    row["settings"] = f"{len(job.settings):,}"
    row["runs"] = job.runs
    row["length"] = f"{job.cost.length:,} {job.unit}s"
    row["over"] = _swept_parameters(job)
    return row


def _swept_parameters(job: Job) -> str:
    """Such as `alpha × lmbda` for a full grid, or `alpha, lmbda` where they vary together."""
    swept = []
    for name in job.parameters:
        if any(len(grid.values_of(name)) > 1 for grid in job.grids):
            swept.append(name)
    if any(name in job.tied or name in job.sampled for name in swept):
        return ", ".join(swept)
    return " × ".join(swept)


def _notes(results: Results, said: Sequence[str]) -> list[str]:
    notes = [f"Note: {notice}" for notice in results.notices if notice not in said]
    if len(notes) <= MAX_NOTES:
        return notes
    shown = notes[: MAX_NOTES - 1]
    return [*shown, f"report.html has {len(notes) - len(shown)} more notes."]


def _scorecard_text(results: Results) -> str:
    """All of a study's checks, and then the notes on those that differ or were not run."""
    lines = [formatting.scorecard_heading(results), _table_text(formatting.scorecard_rows(results), max_lines=None)]
    card = results.scorecard
    unmet = card[card.verdict.isin([Verdict.DIFFERS, Verdict.NOT_RUN])]
    with_notes = unmet[unmet.note.notna()].drop_duplicates("note")
    for name, note in zip(with_notes.check, with_notes.note, strict=True):
        lines.append(f"{name}: {note}")
    return "\n".join(lines)
