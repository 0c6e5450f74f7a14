"""Checks the keys that a user gives for a figure or for a study's check."""

from collections.abc import Mapping
from typing import Any

from rlrun.errors import InputError, nearest
from rlrun.results.dataset import filter_keys
from rlrun.values import NO_DEFAULT, checked, keys_of

_FILTERS = ("where", "beats", "reference")


def checked_fields(kind: type, given: object) -> dict[str, Any]:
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
