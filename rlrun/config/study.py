"""A study's YAML file: its sweeps, figures and expected numbers."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rlrun.config.files import Catalog, ConfigFile
from rlrun.config.interpolation import Assignment, Place, detached, dotted
from rlrun.config.layers import bare_once, layered
from rlrun.config.options import GROUPS
from rlrun.errors import InputError, nearest
from rlrun.results.checks import Check
from rlrun.results.fields import checked_fields
from rlrun.results.views import View
from rlrun.values import swept_values

_PARTS = {"title": str, "about": str, "shared": dict, "sweeps": list, "figures": dict, "checks": list}


def is_study(file: ConfigFile) -> bool:
    """As against an ordinary Hydra experiment, which sets the command's own keys."""
    has_parts = file.content.keys() & _PARTS or isinstance(file.content.get("experiment"), dict)
    return file.package != "_global_" or bool(has_parts)


@dataclass(frozen=True)
class Study:
    name: str
    title: str
    about: str
    shared: dict[str, Any]
    sweeps: list[dict[str, Any]]
    figures: dict[str, dict[str, Any]]
    checks: list[dict[str, Any]]

    @classmethod
    def load(cls, catalog: Catalog, name: str) -> "Study":
        config, place = catalog.load("experiment", name), "at its top"
        try:
            config = detached(config, ("experiment",), _assignment)
            _check_parts(config)
            shared = bare_once(config.get("shared", {}), "shared")
            sweeps = [bare_once(one, f"sweep {number}") for number, one in enumerate(config.get("sweeps", [{}]), 1)]
            figures, checks = {}, []
            for figure, view in config.get("figures", {}).items():
                place = f"figure {figure}"
                if not re.fullmatch(r"\w[\w.-]*", str(figure)):
                    raise InputError("its name becomes a file's, so use letters, digits, - and _.")
                figures[str(figure)] = checked_fields(View, view)
            for number, entry in enumerate(config.get("checks", []), 1):
                place = f"check {number}"
                checks += _checks(entry)
        except InputError as error:
            raise InputError(f"{catalog.path('experiment', name)}, {place}: {error}") from error
        title, about = config.get("title", name), config.get("about", "")
        return cls(name=name, title=title, about=about, shared=shared, sweeps=sweeps, figures=figures, checks=checks)

    def requests(self, keys: Mapping[str, Any]) -> list[dict[str, Any]]:
        """Each sweep under the command's keys. Naming a choice that the study has keeps only its part of the study."""
        requests = [layered(self.shared, sweep) for sweep in self.sweeps]
        narrowed = self.narrowed_groups(keys)
        for group in narrowed:
            wanted = swept_values(group, keys[group], Any)
            kept = [one | {group: [name for name in _names(one, group) if name in wanted]} for one in requests]
            requests = [one for one in kept if one[group]]
        if not requests:
            raise InputError(f"No sweep of {self.name} has this combination of {' and '.join(narrowed)}.")
        return [layered(one, {key: value for key, value in keys.items() if key not in narrowed}) for one in requests]

    def narrowed_groups(self, keys: Mapping[str, Any]) -> list[str]:
        sweeps = [self.shared | sweep for sweep in self.sweeps]
        own = {group: [name for sweep in sweeps for name in _names(sweep, group)] for group in GROUPS if group in keys}
        return [group for group, names in own.items() if all(name in names for name in _names(keys, group))]

    def changed(self, keys: Mapping[str, Any]) -> list[str]:
        """The command's keys that make its numbers not comparable with the expected ones."""
        harmless = ["seed", "engine", *self.narrowed_groups(keys)]
        own_runs = [(self.shared | sweep).get("runs") for sweep in self.sweeps]
        runs = keys.get("runs")
        if isinstance(runs, int) and all(isinstance(own, int) and runs >= own for own in own_runs):
            harmless.append("runs")
        return [key for key in keys if key not in harmless]


def _assignment(place: Place) -> Assignment | None:
    """The key that a place in a study's file sets, if any."""
    match place:
        case ("experiment", "shared", _, *_):
            return Assignment(dotted(place[2:]))
        case ("experiment", "sweeps", _, _, *_):
            return Assignment(dotted(place[3:]), section=place[:3])
    return None


def _check_parts(config: Mapping[str, Any]) -> None:
    kinds = {str: "text", dict: "keys and their values", list: "a list"}
    for key, value in config.items():
        if key not in _PARTS:
            raise InputError(
                f"there is no key {key}. {nearest(key, _PARTS)} An ordinary Hydra experiment begins with the line "
                "`# @package _global_`, and has none of a study's parts."
            )
        if not isinstance(value, _PARTS[key]):
            raise InputError(f"{key} must be {kinds[_PARTS[key]]}.")
    sweeps = config.get("sweeps", [{}])
    if not sweeps or not all(isinstance(sweep, dict) for sweep in sweeps):
        raise InputError("sweeps must be a list, each item with keys and their values.")


def _names(keys: Mapping[str, Any], group: str) -> list[Any]:
    return swept_values(group, keys[group], Any) if group in keys else []


def _checks(entry: Any) -> list[dict[str, Any]]:
    """An entry with `each` is a table of checks, which share its other keys and its `where`."""
    if isinstance(entry, dict) and isinstance(entry.get("each"), list):
        common = {key: value for key, value in entry.items() if key != "each"}
        merged = [_within(common, row) if isinstance(row, dict) else row for row in entry["each"]]
        return [check for row in merged for check in _checks(row)]
    return [checked_fields(Check, entry)]


def _within(common: dict[str, Any], row: dict[str, Any]) -> dict[str, Any]:
    joined = common | row
    if "name" in common and "name" in row:
        joined["name"] = f"{common['name']}, {row['name']}"
    if all(isinstance(part.get("where"), dict) for part in (common, row)):
        joined["where"] = common["where"] | row["where"]
    return joined
