"""Checks the keys that a user gives for a figure or for a study's check."""

from collections.abc import Mapping, Sequence

from rlrun.errors import InputError, nearest
from rlrun.job import Job
from rlrun.values import NO_DEFAULT, Values, checked, keys_of

# A filter is keys with their wanted values. Of a list of filters, any may hold.
Where = Mapping[str, object] | Sequence[Mapping[str, object]]
_FILTERS = ("where", "beats", "reference")


def checked_fields(kind: type, given: object) -> Values:
    """Return the given keys with their values in canonical form, if they make a valid dataclass of this kind."""
    keys = keys_of(kind)
    if not isinstance(given, Mapping):
        raise InputError(f"{given} must be keys and their values.")
    for name in given:
        if name not in keys:
            raise InputError(f"there is no key {name}. {nearest(name, keys)}")
    for name, key in keys.items():
        if key.default is NO_DEFAULT and name not in given:
            raise InputError(f"{name} is missing.")
    fields = {name: checked(name, value, keys[name].annotation) for name, value in given.items()}
    # These two calls raise InputError for a malformed filter, and for values that do not go together.
    filter_keys(*map(fields.get, _FILTERS))
    kind(**fields)
    return fields


def filter_keys(*filters: Where | None) -> list[str]:
    """Return the keys that these filters name."""
    keys = []
    for where in filters:
        alternatives = where if isinstance(where, list | tuple) else [where or {}]
        for one in alternatives:
            if not isinstance(one, Mapping):
                raise InputError("a filter must be keys and their values, or a list of those.")
            keys += [str(key) for key in one]
    return keys


def refuse_unknown(jobs: Sequence[Job], keys: Sequence[str], metrics: Sequence[str]) -> None:
    """Raise an InputError for a key or a metric that none of the jobs has."""
    known_keys = ["setting_id", "mode", "network"]
    known_metrics: list[str] = []
    for job in jobs:
        known_keys += [*job.parameters, *job.config]
        known_metrics += job.metrics
    for key in keys:
        for part in key.split("|"):
            _refuse_unless_among(part.removeprefix("learner."), known_keys)
    for metric in metrics:
        _refuse_unless_among(metric, known_metrics)


def _refuse_unless_among(name: str, known: list[str]) -> None:
    if name not in known:
        raise InputError(f"no setting has {name}. {nearest(name, known)}")
