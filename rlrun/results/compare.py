"""Whether two jobs can share results. Resuming, merging and rerunning all ask it here."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rlrun.job import Digest, Job, Kind
from rlrun.values import Array, Values

SCORE_TOLERANCE = 1e-9

_BUILT_IN_KINDS = (Kind.FUNCTION, Kind.STEP_SIZES)  # all that a choice of rlrun's own has


class Difference(NamedTuple):
    """One thing that is not the same in two jobs. A value is None where that job does not list the thing."""

    group: str
    kind: Kind
    name: str
    old: str | None
    new: str | None

    def __str__(self) -> str:
        return self.kind.label(self.name)


class Comparison(NamedTuple):
    """What tells two jobs apart. A choice that is in neither part is the same in both."""

    changed: dict[str, list[Difference]]  # by their groups, such as "learner"
    unknown: list[str]  # the groups that too little was recorded of to tell


def compare(old: Job, new: Job, old_uses: Sequence[Digest] = (), new_uses: Sequence[Digest] = ()) -> Comparison:
    """Compare the code, files and variables behind two jobs. The uses are the files that their runs have opened."""
    old_values = _values(old, old_uses)
    new_values = _values(new, new_uses)
    things = sorted(old_values.keys() | new_values.keys())
    unrecorded = {group for group, kind, _ in things if kind is Kind.UNRECORDED}

    changed: dict[str, list[Difference]] = {}
    unknown = []
    for thing in things:
        difference = Difference(*thing, old_values.get(thing), new_values.get(thing))
        if _is_change(difference, unrecorded):
            changed.setdefault(difference.group, []).append(difference)
        elif _is_doubt(difference, unrecorded):
            unknown.append(difference.group)
    return Comparison(changed, [group for group in dict.fromkeys(unknown) if group not in changed])


def _values(job: Job, uses: Sequence[Digest]) -> dict[tuple[str, Kind, str], str]:
    """All that a job rests on, by group, kind and name."""
    digests = [*job.digests, *uses]
    digests.append(Digest("learner", Kind.PARAMETERS, "", " ".join(job.parameters)))
    digests.append(Digest("learner", Kind.METRICS, "", " ".join(job.metrics)))
    for key, content in job.inputs.items():
        digests.append(Digest(key.partition(".")[0], Kind.INPUT, key, content))
    return {(one.group, one.kind, one.name): one.value for one in digests}


def _is_change(difference: Difference, unrecorded: set[str]) -> bool:
    if difference.old is not None and difference.new is not None:
        return difference.old != difference.new
    if difference.kind is Kind.INPUT:
        return True
    # Which files a run meets depends on what it does, and which parts a task has is rlrun's own choice.
    return difference.kind not in (Kind.USE, Kind.PART) and difference.group not in unrecorded


def _is_doubt(difference: Difference, unrecorded: set[str]) -> bool:
    """For a thing that is no change."""
    if difference.group not in unrecorded:
        return difference.kind is Kind.PART and difference.new is None  # so an edit to that part would not show
    if difference.kind is Kind.INPUT:  # the same file may have been read in another way
        return True
    is_one_sided = difference.old is None or difference.new is None
    return is_one_sided and difference.kind not in (*_BUILT_IN_KINDS, Kind.UNRECORDED, Kind.USE)


def same_scores(found: ArrayLike, expected: ArrayLike) -> Array:
    """For each score, whether it is the expected one but for rounding. Two missing scores are the same."""
    return np.isclose(found, expected, rtol=SCORE_TOLERANCE, atol=1e-12, equal_nan=True)


def listed(differences: Sequence[Difference]) -> str:
    """Some differences, for a message."""
    return "; ".join(map(str, differences))


def other_keys(old: Values, new: Values, old_place: str, new_place: str) -> list[str]:
    """A phrase for each key with two values, such as `seed is 0 there and 1 here`."""
    phrases = []
    for key in old | new:
        if old.get(key) != new.get(key):
            phrases.append(f"{key} is {old.get(key, 'unset')} {old_place} and {new.get(key, 'unset')} {new_place}")
    return phrases
