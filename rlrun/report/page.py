"""report.html, which holds everything on one page: first the answer and its figure, and then the evidence.

Each section is a function that yields its parts as HTML, or yields nothing where the results have nothing for it.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rlrun.files import atomic
from rlrun.report import markup
from rlrun.report.images import UNFINISHED, Image
from rlrun.report.provenance import provenance
from rlrun.results import formatting, overview
from rlrun.results.answer import across_answers, task_answers
from rlrun.results.labels import counted, listed, method_name, network_remark
from rlrun.results.notes import Note
from rlrun.results.results import Results

MAX_LEADING_ANSWERS = 3  # above the main figure
MAX_OPEN_PAIRS = 15  # more comparisons are shown only on a click
MAX_NAMED = 3  # methods or tasks in the title


def write_report(results: Results, images: Sequence[Image], folder: Path) -> None:
    """Write report.html into the folder. The first image is the main one."""
    unfinished = [image for image in images if image.name.startswith(UNFINISHED)]
    finished = [image for image in images if image not in unfinished]
    if len(results.dataset.rows):
        parts = [
            *_opening(results, finished),
            *_so_far(unfinished),
            *_best(results),
            *_scorecard(results),
            *_notes(results),
            *_more_figures(finished[1:]),
            *_comparisons(results),
            *_all_settings(results),
        ]
    else:
        parts = [
            *_opening(results, finished),
            markup.paragraph(formatting.NONE_FINISHED),
            *_so_far(unfinished),
            *_notes(results),
        ]
    parts += provenance(results.manifest, folder)
    with atomic(folder / "report.html") as file:
        file.write(markup.page(_title(results), parts).encode(errors="replace"))


def _title(results: Results) -> str:
    study = results.manifest.study
    if study:
        return study.title
    data = results.dataset
    if not len(data.rows):
        return "An unfinished sweep"
    rows = [leader.row for leader in data.leaders]
    methods = _named_or_counted([method_name(data, row) for row in rows], "method")
    tasks = _named_or_counted([data.label(row, "task") for row in rows], "task")
    return f"{methods} on {tasks}{network_remark(data, data.rows)}"


def _named_or_counted(names: list[str], noun: str) -> str:
    distinct = list(dict.fromkeys(names))
    return listed(distinct) if len(distinct) <= MAX_NAMED else counted(len(distinct), noun)


def _opening(results: Results, images: Sequence[Image]) -> Iterator[str]:
    """Any warnings, the answers in words, and the main figure."""
    manifest = results.manifest
    if manifest.failures:
        yield markup.paragraph(f"{counted(len(manifest.failures), 'job')} failed, as the notes say.", "warning")
    if results.dataset.unfinished:
        yield markup.paragraph(results.dataset.unfinished, "warning")
        answers = []  # what is missing may change every one
    else:
        answers = _answers(results)
    for answer in answers[:MAX_LEADING_ANSWERS]:
        yield markup.paragraph(answer, "answer")
    if images:
        yield markup.figure(images[0])
    if manifest.study:
        yield markup.paragraph(manifest.study.about)
    others = answers[MAX_LEADING_ANSWERS:]
    if others:
        yield markup.folded(counted(len(others), "more result"), markup.bullets(others))


def _answers(results: Results) -> list[str]:
    answers = []
    if len(results.scorecard):
        answers.append(formatting.scorecard_heading(results))
    answers += across_answers(results.dataset, results.contests)
    answers += task_answers(results.dataset)
    return answers


def _so_far(images: Sequence[Image]) -> Iterator[str]:
    if images:
        yield markup.heading("Unfinished settings")
        yield markup.paragraph(
            "These are their curves so far. They are in no table until all their runs are done.", "key"
        )
    for image in images:
        yield markup.figure(image)


def _best(results: Results) -> Iterator[str]:
    if results.best.empty:
        yield markup.paragraph(formatting.NO_BEST, "warning")
        return
    data = results.dataset
    yield markup.heading("Best settings" if len(data.winners) < len(data.rows) else "Scores")
    for heading, rows in overview.task_tables(data, for_report=True):
        yield markup.subheading(heading)
        yield markup.table(rows, bold=[data.select, f"fresh {data.select}"])
    yield markup.paragraph(" ".join(overview.how_to_read(data, for_report=True)), "key")
    across = formatting.across_rows(results, labelled=True)
    if len(across):
        yield markup.heading(formatting.ACROSS_HEADING)
        yield markup.table(across)
        yield markup.paragraph(" ".join(formatting.across_key(results)), "key")


def _scorecard(results: Results) -> Iterator[str]:
    card = results.scorecard
    if card.empty:
        return
    yield markup.heading("Scorecard")
    yield markup.paragraph(formatting.SCORECARD_KEY, "key")
    yield markup.table(formatting.scorecard_rows(results), max_rows=None)
    noted = card[card.note.notna()].drop_duplicates("note")
    yield markup.bullets([f"{name}: {note}" for name, note in zip(noted.check, noted.note, strict=True)])


def _notes(results: Results) -> Iterator[str]:
    notes = list(results.notes)
    if results.manifest.failures:
        notes.insert(0, Note("Failed jobs:", results.manifest.failures))
    if notes:
        yield markup.heading("Notes")
        yield markup.bullets([note.text for note in notes], below=[note.items for note in notes])


def _more_figures(images: Sequence[Image]) -> Iterator[str]:
    if images:
        yield markup.heading("More figures")
    for image in images:
        yield markup.figure(image)


def _comparisons(results: Results) -> Iterator[str]:
    if results.comparisons.empty:
        return
    yield markup.heading("Comparisons")
    yield markup.paragraph(formatting.COMPARISONS_KEY, "key")
    table = markup.table(formatting.comparison_rows(results))
    pairs = len(results.comparisons)
    yield table if pairs <= MAX_OPEN_PAIRS else markup.folded(counted(pairs, "pair"), table)


def _all_settings(results: Results) -> Iterator[str]:
    yield markup.heading("All settings, with every metric")
    if any(results.dataset.was_rerun(winner.row) for winner in results.dataset.winners):
        yield markup.paragraph(formatting.SUMMARY_KEY, "key")
    rows = formatting.summary_rows(results, markup.MAX_ROWS + 1)  # one more, so that the table says that it is cut
    yield markup.folded(counted(len(results.dataset.rows), "setting"), markup.table(rows))
