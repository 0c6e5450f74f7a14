"""Plans and results as text for the terminal."""

from collections.abc import Sequence

import pandas as pd

from rlrun.cli.layout import table, wrapped
from rlrun.job import CHOICES, Job
from rlrun.report.images import drawn_names
from rlrun.results import formatting, overview
from rlrun.results.checks import Verdict
from rlrun.results.columns import varying_keys
from rlrun.results.labels import as_in_command, counted
from rlrun.results.results import Results
from rlrun.sweep.plan import Plan

MAX_ROWS = 40  # of a plan's jobs, and of the best settings
MAX_NOTES = 8


def plan_text(plan: Plan) -> str:
    """Return what --dry-run prints: the notices, a row for each job, and the totals."""
    keys = varying_keys(plan.jobs)
    rows = pd.DataFrame([_job_row(job, keys) for job in plan.jobs[:MAX_ROWS]])
    lines = [wrapped(notice, hanging="  ") for notice in plan.notices]
    lines += _table(rows)
    if len(plan.jobs) > MAX_ROWS:
        lines.append(f"  and {counted(len(plan.jobs) - MAX_ROWS, 'more job')}, which --cfg job lists")
    size = plan.size
    total = f"{counted(len(plan.jobs), 'job')}, {counted(size.settings, 'setting')}, {counted(size.runs, 'run')}"
    if size.fresh_runs:
        total += f", and {counted(size.fresh_runs, 'fresh run')} of the best"
    lines.append(wrapped(f"{total}."))
    lines.append(f"Estimated size: {size.stored_bytes / 1e6:,.1f} MB in the store, and {size.csv_rows:,} rows of CSV.")
    return "\n".join(lines)


def results_text(results: Results, said: Sequence[str]) -> str:
    """Return what a finished command prints: its tables, its notes less those already `said`, and its report's path."""
    if not len(results.dataset.rows):
        parts = [formatting.NONE_FINISHED]
    elif not results.dataset.winners:
        parts = [formatting.NO_BEST]
    else:
        parts = _best_texts(results)
    parts += [_across_text(results), _scorecard_text(results), _notes_text(results, said), _files_text(results)]
    return "\n\n".join(part for part in parts if part)


def _table(rows: pd.DataFrame, indent: str = "  ") -> list[str]:
    """Return a text for the columns' names and one for each row, without the columns that are empty."""
    shown = rows.loc[:, (rows != "").any()]
    return table([list(shown.columns), *shown.to_numpy().tolist()], indent)


def _job_row(job: Job, keys: Sequence[str]) -> dict[str, str]:
    row = {choice: str(job.config[choice]) for choice in CHOICES}
    row["settings"] = f"{len(job.settings):,}"
    row["runs"] = f"{job.runs:,}"
    row["length"] = counted(job.cost.length, job.unit)
    row["over"] = _swept_parameters(job)
    row["with"] = " ".join(as_in_command(key, job.config[key]) for key in keys if job.config.get(key) is not None)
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


def _best_texts(results: Results) -> list[str]:
    """Return each task's table of best settings, and then how to read them."""
    data = results.dataset
    texts = []
    room = MAX_ROWS
    for heading, rows in overview.task_tables(data):
        if room > 0:
            texts.append(_task_text(heading, rows.iloc[:room]))
        room -= len(rows)
    if room < 0:
        texts.append(f"These are the first {MAX_ROWS} of {len(data.winners):,} rows. best.csv has them all.")
    return [*texts, wrapped("\n".join(overview.how_to_read(data)))]


def _task_text(heading: str, rows: pd.DataFrame) -> str:
    """Where one of the task's keys was swept, each of its values has a line above the rows that it holds for."""
    variants = list(rows["with"])
    names, *texts = _table(rows.drop(columns="with"), indent="    " if any(variants) else "  ")
    lines = [wrapped(heading), names]
    previous = ""
    for variant, text in zip(variants, texts, strict=True):
        if variant != previous:
            lines.append(wrapped(f"  with {variant or 'the defaults'}", hanging="     "))
        lines.append(text)
        previous = variant
    return "\n".join(lines)


def _across_text(results: Results) -> str:
    rows = formatting.across_rows(results)
    if rows.empty:
        return ""
    key = wrapped("\n".join(formatting.across_key(results)))
    return "\n".join([formatting.ACROSS_HEADING, *_table(rows), "", key])


def _scorecard_text(results: Results) -> str:
    """Return all of a study's checks, and then the notes on those that differ or were not run."""
    card = results.scorecard
    if card.empty:
        return ""
    rows = formatting.scorecard_rows(results)[["verdict", "expected", formatting.OURS, "check"]]
    lines = [wrapped(formatting.scorecard_heading(results)), *_table(rows), ""]
    unmet = card[card.verdict.isin([Verdict.DIFFERS, Verdict.NOT_RUN])]
    with_notes = unmet[unmet.note.notna()].drop_duplicates("note")
    for name, note in zip(with_notes.check, with_notes.note, strict=True):
        lines.append(wrapped(f"{name}: {note}", hanging="  "))
    lines.append("The report has the source of each expected number, and how far ours may be from it.")
    return "\n".join(lines)


def _notes_text(results: Results, said: Sequence[str]) -> str:
    notes = [f"Note: {notice}" for notice in results.notices if notice not in said]
    if len(notes) > MAX_NOTES:
        shown = notes[: MAX_NOTES - 1]
        notes = [*shown, f"The report has {len(notes) - len(shown)} more notes."]
    return wrapped("\n".join(notes), hanging="  ")


def _files_text(results: Results) -> str:
    """The path has a line of its own, so that it is easy to copy."""
    assert results.folder is not None
    if not len(results.dataset.rows):
        sentence = "The report has any curves so far:"
    elif drawn_names(results.folder / "plots"):
        sentence = "Open the report to see the figures. The CSV files are in the same folder:"
    else:
        sentence = "Open the report to see more. The CSV files are in the same folder:"
    return f"{sentence}\n  {results.folder / 'report.html'}"
