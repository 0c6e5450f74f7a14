"""report.html, which holds everything on one page: first the answer and its figure, and then the evidence."""

import base64
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path

from rlrun.files import atomic
from rlrun.report import markup
from rlrun.report.images import Image
from rlrun.report.provenance import provenance
from rlrun.results import formatting
from rlrun.results.answer import across_answers, task_answers
from rlrun.results.labels import counted, listed, method_name
from rlrun.results.results import Results
from rlrun.results.winners import leaders

MAX_LEADING_ANSWERS = 3  # above the main figure
MAX_NAMED = 3  # methods or tasks in the title


def write_report(results: Results, images: Sequence[Image], folder: Path) -> None:
    sections = [
        *_answer(results, images[:1]),
        *_best(results),
        *_scorecard(results),
        *_notes(results),
        *_figures(images[1:]),
        *_details(results),
        *provenance(results.manifest, folder),
    ]
    with atomic(folder / "report.html") as file:
        file.write(markup.page(_title(results), sections).encode(errors="replace"))


def _title(results: Results) -> str:
    if study := results.manifest.study:
        return str(study["title"])
    data = results.dataset
    rows = [leader.row for leader in leaders(data)]
    methods = list(dict.fromkeys(method_name(data, row) for row in rows))
    tasks = list(dict.fromkeys(data.label(row, "task") for row in rows))
    who = listed(methods) if len(methods) <= MAX_NAMED else counted(len(methods), "method")
    return f"{who} on {listed(tasks) if len(tasks) <= MAX_NAMED else counted(len(tasks), 'task')}"


def _answer(results: Results, main: Sequence[Image]) -> Iterator[str]:
    data, manifest = results.dataset, results.manifest
    if manifest.failures:
        yield markup.paragraph(f"{counted(len(manifest.failures), 'job')} failed, as the notes say.", "warning")
    answers = [*across_answers(data, results._comparisons_across), *task_answers(data, results._winners)]
    if len(results.scorecard):
        answers.insert(0, formatting.scorecard_heading(results))
    if data.unfinished:  # what is missing may change every answer
        yield markup.paragraph(data.unfinished, "warning")
        answers = []
    yield from (markup.paragraph(answer, "answer") for answer in answers[:MAX_LEADING_ANSWERS])
    yield from map(_figure, main)
    yield markup.paragraph((manifest.study or {}).get("about", ""))
    if others := answers[MAX_LEADING_ANSWERS:]:
        yield markup.folded(counted(len(others), "more result"), markup.bullets(others))


def _best(results: Results) -> Iterator[str]:
    if results.best.empty:
        yield markup.paragraph(formatting.NO_BEST, "warning")
        return
    yield markup.heading("Best settings")
    yield markup.table(formatting.best_rows(results, labelled=True))
    yield markup.paragraph(f"{formatting.best_heading(results)} {formatting.BEST_KEY}", "key")
    if len(results.across):
        yield markup.heading("Across tasks")
        yield markup.table(formatting.across_rows(results, labelled=True))
        yield markup.paragraph(formatting.ACROSS_KEY, "key")


def _scorecard(results: Results) -> Iterator[str]:
    if len(card := results.scorecard):
        yield markup.heading("Scorecard")
        yield markup.paragraph(formatting.SCORECARD_KEY, "key")
        yield markup.table(formatting.scorecard_rows(results), max_rows=None)
        noted = card[card.note.notna()].drop_duplicates("note")
        yield markup.bullets([f"{name}: {note}" for name, note in zip(noted.check, noted.note, strict=True)])


def _notes(results: Results) -> Iterator[str]:
    notes = [(note.text, note.items) for note in results._notes()]
    if failures := results.manifest.failures:
        notes.insert(0, ("Failed jobs:", failures))
    if notes:
        yield markup.heading("Notes")
        yield markup.bullets([text for text, _ in notes], below=[items for _, items in notes])


def _figures(images: Sequence[Image]) -> Iterator[str]:
    if images:
        yield markup.heading("More figures")
        yield from map(_figure, images)


def _figure(image: Image) -> str:
    name, source = escape(image.name), f"data:image/png;base64,{base64.b64encode(image.png).decode()}"
    picture = f'<img alt="{name}" width="{image.inches * 100:.0f}" src="{source}">'
    return f"<figure>{picture}<figcaption>plots/{name}.png and .pdf</figcaption></figure>"


def _details(results: Results) -> Iterator[str]:
    if len(results.comparisons):
        yield markup.heading("Comparisons")
        yield markup.paragraph(formatting.COMPARISONS_KEY, "key")
        yield markup.folded(
            counted(len(results.comparisons), "pair"), markup.table(formatting.comparison_rows(results))
        )
    yield markup.heading("All settings")
    yield markup.paragraph(formatting.SUMMARY_KEY, "key")
    table = markup.table(formatting.summary_rows(results, markup.MAX_ROWS + 1))
    yield markup.folded(counted(len(results.dataset.rows), "setting"), table)
