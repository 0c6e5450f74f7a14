"""What a reader should know before trusting the numbers, with one note for each kind of trouble."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rlrun.results.across import Contest, left_out
from rlrun.results.columns import EXPLORATION_AND_TARGET
from rlrun.results.dataset import Dataset
from rlrun.results.labels import describe, key_name, listed, method_name, task_name
from rlrun.results.store import NOTICES
from rlrun.results.winners import edges, has_fresh_score

MAX_ITEMS = 8  # in a note's one-line form
# Why a run of control has no score. One that counts steps and cannot learn is refused before it starts.
_NO_SCORE = {
    "episode": "a run ended before its first update, so it learned nothing. Use more episodes, or less agent.warmup.",
    "step": "half of a run or more was one unfinished episode. Use more steps, or a lower task.max_steps.",
}


class Note(NamedTuple):
    """A sentence or two, and the list that they introduce, if any."""

    text: str
    items: Sequence[str] = ()

    def __str__(self) -> str:
        if not self.items:
            return self.text
        shown = list(self.items[:MAX_ITEMS])
        if len(self.items) > MAX_ITEMS:
            shown.append(f"and {len(self.items) - MAX_ITEMS} more")
        return f"{self.text} {'; '.join(shown)}."


def notes_on(data: Dataset, contests: Sequence[Contest]) -> Iterator[Note]:
    """Yield all the notes on some results, with the gravest first."""
    if data.unfinished:
        advice = "The tables show only what is done. If its command has stopped, repeat it with this folder as out."
        yield Note(f"{data.unfinished} {advice}")
    yield from _correction_notes(data)
    yield from map(Note, data.manifest.notices)
    yield from _environment_notes(data)
    yield from _missing_score_notes(data)
    yield from _divergence_notes(data)
    yield from _fresh_run_notes(data)
    yield from _edge_notes(data)
    yield from _across_notes(data, contests)


def _correction_notes(data: Dataset) -> Iterator[Note]:
    """Yield a note for each correction to rlrun that may concern some of the rows."""
    outdated: dict[str, list[int]] = defaultdict(list)
    doubted: dict[str, list[int]] = defaultdict(list)
    for rows in data.by_job(data.rows):
        job = data.job_of(rows[0])
        for correction in job.corrections:
            concerned = doubted if correction.keeps_rows else outdated
            concerned[correction.text].append(rows[0])
    if len(data.manifest.commands) > 1:  # only then can there be newer rows beside them
        for caveat, firsts in doubted.items():
            advice = "Its rows are kept beside any new ones. To have only new ones, use a new folder for:"
            yield Note(f"{caveat} {advice}", _by_task(data, firsts))
    for reason, firsts in outdated.items():
        advice = "Repeat the command with this folder as out, to compute again what may be wrong:"
        yield Note(f"{reason} {advice}", _by_task(data, firsts))


def _environment_notes(data: Dataset) -> Iterator[Note]:
    """Yield what environments gave cause to say while they ran, each once."""
    notices = []
    for job in data.jobs:
        if job.config.get("task.id") is not None:  # only Gymnasium's tasks have any, so other chunks stay closed
            for of_chunk in data.store.members(job.key, NOTICES):
                notices += of_chunk.tolist()
    for notice in dict.fromkeys(notices):
        if notice not in data.manifest.notices:
            yield Note(notice)


def _missing_score_notes(data: Dataset) -> Iterator[Note]:
    counts: Counter[str] = Counter()
    for rows in data.by_job(data.rows):
        job = data.job_of(rows[0])
        lacks_any = np.any([data.lack_scores(rows, metric) for metric in job.metrics], axis=0)
        cause = _NO_SCORE[job.unit] if job.purpose == "control" else "a metric had no value in some run."
        counts[cause] += int(lacks_any.sum())
    for cause, count in counts.items():
        if count:
            yield Note(f"A score is missing for {count:,} of {len(data.rows):,} settings: {cause}")
    unranked = [leader.row for leader in data.leaders if data.lack_scores(leader.row, leader.metric)]
    if unranked:
        yield Note("There is no score to name a winner by, for:", _by_task(data, unranked))


def _divergence_notes(data: Dataset) -> Iterator[Note]:
    count = np.count_nonzero(data.diverged)
    if count:
        yield Note(f"{count:,} of {len(data.rows):,} settings diverged in some run, which ranks them last.")
    diverged_winners = [winner.row for winner in data.winners if data.diverged[winner.row]]
    if diverged_winners:
        yield Note("Every setting diverged in some run, for:", _by_task(data, diverged_winners))


def _fresh_run_notes(data: Dataset) -> Iterator[Note]:
    lacking = []
    unscored = []
    unstable = []
    for winner in data.winners:
        if data.own_runs_serve(winner.row):
            continue
        if not data.was_rerun(winner.row):
            if data.job_of(winner.row).fresh_runs:
                lacking.append(winner.row)
            continue
        if not has_fresh_score(data, winner):
            unscored.append(winner.row)
        diverged = data.diverged_runs(winner.row, fresh=True)
        if diverged.any() and not data.diverged[winner.row]:
            (name,) = _by_task(data, [winner.row])
            unstable.append(f"{name}, in {diverged.sum()} of {len(diverged)}")
    if lacking and not data.unfinished:  # it came to win by a merge, or by a command that did not name it
        advice = "Repeat its command with this folder as out, for:"
        yield Note(f"A best setting has no fresh runs. {advice}", _by_task(data, lacking))
    if unscored:
        yield Note("A best setting has no score in one of its fresh runs:", _by_task(data, unscored))
    if unstable:
        yield Note("A best setting diverged in its fresh runs:", unstable)


def _edge_notes(data: Dataset) -> Iterator[Note]:
    if data.unfinished:  # the settings beyond an edge may just not have run yet
        return
    rows_by_edge = defaultdict(list)
    for winner in data.winners:
        if not data.diverged[winner.row]:
            for key, side in edges(data, winner).items():
                rows_by_edge[f"{side} {key}"].append(winner.row)
    items = []
    for edge, rows in rows_by_edge.items():
        items += [f"{names} did best at the {edge}" for names in _by_task(data, rows)]
    if items:
        yield Note("Widen the grid. A better setting may lie beyond its edge:", items)


def _across_notes(data: Dataset, contests: Sequence[Contest]) -> Iterator[Note]:
    absent = []
    unequal = []
    for contest in contests:
        if contest.methods:
            absent += left_out(data, contest, contest.methods[0].keys)
        for method in contest.methods:
            differing = data.differing(method.rows, [*EXPLORATION_AND_TARGET, *data.parameters])
            if differing:
                keys = listed([key_name(key) for key in differing])
                unequal.append(f"{keys} of {describe(data, method.rows[0], method.keys)}")
    if absent:
        yield Note("across.csv leaves out what has no setting on every task:", list(dict.fromkeys(absent)))
    if unequal:
        yield Note("across.csv is not of one setting where each task has its own:", list(dict.fromkeys(unequal)))


def _by_task(data: Dataset, rows: Sequence[int]) -> list[str]:
    """Name the methods of these rows with a text for each task, such as "TD and ETD on Collision"."""
    has_several_tasks = len(data.groups(data.rows, data.comparison_keys)) > 1
    texts = []
    for on_task in data.groups(np.array(rows), data.comparison_keys):
        text = listed([method_name(data, row) for row in on_task])
        if has_several_tasks:
            text += f" on {task_name(data, on_task[0])}"
        texts.append(text)
    return texts
