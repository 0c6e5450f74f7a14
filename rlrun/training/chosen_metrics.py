"""Which of the metrics that a user asks for a problem can measure."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rlrun.errors import InputError, nearest


class ChosenMetrics(NamedTuple):
    """The metrics that a problem measures, and what to tell the user about the others that were asked for."""

    names: list[str]
    notices: list[str]
    unknown: dict[str, str]  # each with its complaint, which holds unless another job of the sweep has that metric


def choose_metrics(
    asked: Sequence[str] | None, default: Sequence[str], known: Sequence[str], absent: Mapping[str, str]
) -> ChosenMetrics:
    """Return the metrics to measure, given the key `metrics` as `asked`. At least one must be left.

    `absent` has the metrics that exist elsewhere but not here, each with the reason.
    """
    if asked is not None and len(asked) == 0:
        raise InputError(f"metrics is empty. Choose from: {', '.join(known)}.")
    wanted = default if asked is None else asked
    names = []
    unknown = {}
    for name in dict.fromkeys(wanted):
        if name in absent:
            continue
        if name in known:
            names.append(name)
        else:
            unknown[name] = f"This task and learner have no metric {name}. {nearest(name, known)}"

    if not names:
        first = wanted[0]
        if first in unknown:
            raise InputError(unknown[first])
        raise InputError(f"There is no {first} here: {absent[first]}.")
    notices = []
    if asked is not None:  # nobody misses a default that is absent
        notices = [f"There is no {name}: {reason}." for name, reason in absent.items() if name in asked]
    return ChosenMetrics(names, notices, unknown)
