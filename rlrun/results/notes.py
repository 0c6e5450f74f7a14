"""What a reader should know before trusting the numbers, with one note for each kind of trouble."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rlrun.results.across import Overall, methods_of
from rlrun.results.columns import CHOICES
from rlrun.results.dataset import Dataset
from rlrun.results.labels import describe, key_name, listed, method_name, task_name
from rlrun.results.store import NOTICES
from rlrun.results.winners import Winner, edges, has_fresh_score
from rlrun.values import Array

MAX_ITEMS = 8  # in a note's one-line form
# Why a run of control has no score. One that counts steps and cannot learn is refused before it starts.
_NO_SCORE = {
    "episode": "a run ended before its first update, so it learned nothing. Use more episodes, or less agent.warmup.",
    "step": "half of a run or more was one unfinished episode. Use more steps, or a lower task.max_steps.",
}


class Note(NamedTuple):
    text: str
    items: Sequence[str] = ()

    def __str__(self) -> str:
        if not self.items:
            return self.text
        shown = list(self.items[:MAX_ITEMS])
        if len(self.items) > MAX_ITEMS:
            shown.append(f"and {len(self.items) - MAX_ITEMS} more")
        return f"{self.text} {'; '.join(shown)}."


def unfinished_notes(data: Dataset) -> Iterator[Note]:
    if data.unfinished:
        advice = "The tables and figures show only what is done. To go on, repeat its command with this folder as out."
        yield Note(f"{data.unfinished} {advice}")


def correction_notes(data: Dataset) -> Iterator[Note]:
    """A note for each correction to rlrun that may concern some of the rows."""
    outdated = defaultdict(list)
    doubted = defaultdict(list)
    for rows in data.by_job(data.rows):
        job = data.job_of(rows[0])
        for correction in job.corrections:
            concerned = doubted if correction.keeps_rows else outdated
            concerned[correction.text].append(rows[0])
    if len(data.manifest.commands) > 1:  # only then can there be newer rows beside them
        for caveat, firsts in doubted.items():
            advice = "Its rows are kept, and may not compare with new ones. Use a new folder for:"
            yield Note(f"{caveat} {advice}", _by_task(data, firsts))
    for reason, firsts in outdated.items():
        advice = "Repeat the command with this folder as out, to compute again what may be wrong:"
        yield Note(f"{reason} {advice}", _by_task(data, firsts))


def run_notes(data: Dataset) -> Iterator[Note]:
    """What environments gave cause to say while they ran, each once."""
    said = set(data.manifest.notices)
    for record in data.jobs:
        if record.config.get("task.id") is None:  # only Gymnasium's tasks have any, so other chunks stay closed
            continue
        for notices in data.store.members(record.key, NOTICES):
            for notice in notices.tolist():
                if notice not in said:
                    said.add(notice)
                    yield Note(notice)


def missing_score_notes(data: Dataset) -> Iterator[Note]:
    counts: Counter[str] = Counter()
    for rows in data.by_job(data.rows):
        record = data.job_of(rows[0])
        lacking = np.any([data.lack_scores(rows, metric) for metric in record.metrics], axis=0)
        cause = _NO_SCORE[record.unit] if record.purpose == "control" else "a metric had no value in some run."
        counts[cause] += int(lacking.sum())
    for cause, count in counts.items():
        if count:
            yield Note(f"A score is missing for {count:,} of {len(data.rows):,} settings: {cause}")
    if unranked := [one.row for one in data.leaders if data.lack_scores(one.row, one.metric)]:
        yield Note("There is no score to name a winner by, for:", _by_task(data, unranked))


def winner_notes(data: Dataset, found: Sequence[Winner]) -> Iterator[Note]:
    if diverged := int((data.diverged > 0).sum()):
        yield Note(f"{diverged:,} of {len(data.rows):,} settings diverged in some run. Their means are infinite.")
    if lost := [winner.row for winner in found if data.diverged[winner.row]]:
        yield Note("There is no setting that did not diverge for:", _by_task(data, lost))

    on_edge, unstable = defaultdict(list), []
    for winner in found:
        if data.diverged[winner.row]:
            continue
        for key, side in edges(data, winner).items():
            on_edge[f"{side} {key}"].append(winner.row)
        if data.was_rerun(winner.row) and (fresh := data.by_run(np.array([winner.row]), "diverged", fresh=True)).any():
            unstable.append(f"{_by_task(data, [winner.row])[0]}, in {fresh.sum()} of {fresh.size}")
    rerun = [winner for winner in found if data.was_rerun(winner.row)]
    if unscored := [winner.row for winner in rerun if not has_fresh_score(data, winner.row, winner.metric)]:
        yield Note("A best setting has no score in one of its fresh runs:", _by_task(data, unscored))
    if unstable:
        yield Note("A best setting diverged in its fresh runs:", unstable)
    if on_edge and not data.unfinished:  # the settings beyond may just not have run yet
        items = [f"the {edge}, for {names}" for edge, rows in on_edge.items() for names in _by_task(data, rows)]
        yield Note("Widen the grid. A best setting is on its edge, at:", items)


def _by_task(data: Dataset, rows: Sequence[int]) -> list[str]:
    """Such as `TD and ETD on Collision`, for each task."""
    several = len(data.groups(data.rows, data.comparison_keys)) > 1
    texts = []
    for on_task in data.groups(np.array(rows), data.comparison_keys):
        names = listed([method_name(data, row) for row in on_task])
        texts.append(f"{names} on {task_name(data, on_task[0])}" if several else names)
    return texts


def across_notes(data: Dataset, comparisons: Sequence[tuple[Array, list[Overall]]]) -> Iterator[Note]:
    left_out, unequal = [], []
    for rows, found in comparisons:
        if not found:
            continue
        keys, methods = methods_of(data, rows, found[0].keys)
        shown = [one.rows[0] for one in found]
        left_out += [describe(data, method[0], keys) for method in methods if not np.isin(method, shown).any()]
        for one in found:
            if own := data.differing(one.rows, [*CHOICES[2:], *data.parameters]):
                unequal.append(f"{listed(list(map(key_name, own)))} of {describe(data, one.rows[0], keys)}")
    if left_out:
        yield Note("across.csv leaves out what has no setting on every task:", list(dict.fromkeys(left_out)))
    if unequal:
        yield Note("across.csv is not of one setting where each task has its own:", list(dict.fromkeys(unequal)))
