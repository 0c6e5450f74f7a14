"""Reading a study's YAML file, and putting its sweeps beneath a command's keys."""

import re
from collections.abc import Sequence
from pathlib import Path

from rlrun.config.files import Catalog, ConfigFile
from rlrun.config.layers import Layer, Source, flat_file, merge, twins_of
from rlrun.config.output import OUTPUT_KEYS
from rlrun.config.references import Assignment, Place, detached, key_at
from rlrun.errors import InputError, nearest
from rlrun.job import GROUPS
from rlrun.results.checks import Check
from rlrun.results.fields import checked_fields
from rlrun.results.figure_keys import checked_figure
from rlrun.results.study import Study
from rlrun.values import Value, Values, swept_values

_PARTS = {"title": str, "about": str, "shared": dict, "sweeps": list, "figures": dict, "checks": list}
_KIND_NAMES = {str: "text", dict: "keys and their values", list: "a list"}


def is_study(file: ConfigFile) -> bool:
    """Whether a file is a study, and not an ordinary Hydra experiment, which sets the command's own keys."""
    if file.package != "_global_":
        return True
    return any(part in file.content for part in _PARTS) or isinstance(file.content.get("experiment"), dict)


def read_study(catalog: Catalog, name: str) -> Study:
    """Read a study, and check all its parts."""
    content = catalog.load("experiment", name)
    place = "at its top"
    try:
        content = detached(content, ("experiment",), _assignment)
        _check_parts(content)
        shared = flat_file(content.get("shared", {}), "shared")
        sweeps = []
        for number, sweep in enumerate(content.get("sweeps", [{}]), start=1):
            sweeps.append(flat_file(sweep, f"sweep {number}"))
            for key in OUTPUT_KEYS:
                if key in sweep:
                    place = f"sweep {number}"
                    raise InputError(f"{key} belongs to the whole study. Move it from its sweep to `shared`.")
        figures = {}
        for figure, view in content.get("figures", {}).items():
            place = f"figure {figure}"
            if not re.fullmatch(r"\w[\w.-]*", str(figure)):
                raise InputError("its name becomes a file's, so use letters, digits, - and _.")
            figures[str(figure)] = checked_figure(view)
        checks = []
        for number, entry in enumerate(content.get("checks", []), start=1):
            place = f"check {number}"
            checks += _checks(entry)
    except InputError as error:
        raise InputError(f"{catalog.path('experiment', name)}, {place}: {error}") from error
    return Study(name, content.get("title", name), content.get("about", ""), shared, sweeps, figures, checks)


def keys_set_by(study: Study) -> set[str]:
    """The keys that a study has its own values for, in any of its sweeps."""
    keys: set[str] = set()
    for values in (study.shared, *study.sweeps):
        keys.update(values, twins_of(values))
    return keys


def study_sweeps(study: Study, path: Path, users_layers: Sequence[Layer]) -> list[list[Layer]]:
    """Each sweep, beneath the user's layers. To name a choice that the study has keeps only its part of the study."""
    users = merge(users_layers)
    narrowed = _narrowed_groups(study, users.values)
    sweeps = []
    for sweep in study.sweeps:
        kept_choices = {}
        for group in narrowed:
            wanted = _names(users.values, group)
            kept_choices[group] = [name for name in _names(study.shared | sweep, group) if name in wanted]
        if all(kept_choices.values()):
            own_layers = [Layer(study.shared, Source.STUDY, path), Layer(sweep, Source.STUDY, path)]
            narrowing = [users.origins[group]._replace(values={group: names}) for group, names in kept_choices.items()]
            sweeps.append([*own_layers, *users_layers, *narrowing])
    if not sweeps:
        raise InputError(f"No sweep of {study.name} has this combination of {' and '.join(narrowed)}.")
    return sweeps


def changed_keys(study: Study, keys: Values) -> list[str]:
    """Those of the user's keys that make the numbers not comparable with the expected ones."""
    harmless = ["seed", "engine", *_narrowed_groups(study, keys)]
    runs = keys.get("runs")
    own_runs = [(study.shared | sweep).get("runs") for sweep in study.sweeps]
    if isinstance(runs, int) and all(isinstance(own, int) and runs >= own for own in own_runs):
        harmless.append("runs")
    return [key for key in keys if key not in harmless]


def _narrowed_groups(study: Study, keys: Values) -> list[str]:
    """The groups in which the user names only options that the study has."""
    narrowed = []
    for group in GROUPS:
        in_the_study = []
        for sweep in study.sweeps:
            in_the_study += _names(study.shared | sweep, group)
        if group in keys and all(name in in_the_study for name in _names(keys, group)):
            narrowed.append(group)
    return narrowed


def _names(keys: Values, group: str) -> list[Value]:
    if group not in keys:
        return []
    return swept_values(group, keys[group])


def _assignment(place: Place) -> Assignment | None:
    """The key that a place in a study's file sets, if any."""
    match place:
        case ("experiment", "shared", _, *_):
            return Assignment(key_at(place[2:]))
        case ("experiment", "sweeps", _, _, *_):
            return Assignment(key_at(place[3:]), section=place[:3])
    return None


def _check_parts(content: Values) -> None:
    for key, value in content.items():
        if key not in _PARTS:
            raise InputError(
                f"there is no key {key}. {nearest(key, _PARTS)} An ordinary Hydra experiment begins with the line "
                "`# @package _global_`, and has none of a study's parts."
            )
        if not isinstance(value, _PARTS[key]):
            raise InputError(f"{key} must be {_KIND_NAMES[_PARTS[key]]}.")
    sweeps = content.get("sweeps", [{}])
    if not sweeps or not all(isinstance(sweep, dict) for sweep in sweeps):
        raise InputError("sweeps must be a list, each item with keys and their values.")


def _checks(entry: Value) -> list[Values]:
    """An entry with `each` is a table of checks, which share its other keys and its `where`."""
    if not isinstance(entry, dict) or not isinstance(entry.get("each"), list):
        return [checked_fields(Check, entry)]
    common = {key: value for key, value in entry.items() if key != "each"}
    checks = []
    for row in entry["each"]:
        checks += _checks(_within(common, row) if isinstance(row, dict) else row)
    return checks


def _within(common: Values, row: Values) -> Values:
    joined = common | row
    if "name" in common and "name" in row:
        joined["name"] = f"{common['name']}, {row['name']}"
    if isinstance(common.get("where"), dict) and isinstance(row.get("where"), dict):
        joined["where"] = common["where"] | row["where"]
    return joined
