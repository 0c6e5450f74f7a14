"""Checks the keys that a user gives for a figure, so that none is ignored."""

from rlrun.errors import InputError
from rlrun.results.fields import checked_fields
from rlrun.results.kinds import KINDS
from rlrun.results.labels import listed
from rlrun.results.views import View
from rlrun.values import Values

# These ask for what a kind without the key does anyway, so that one set of keys can style a paper's figures.
_ALREADY_SO: dict[str, list[object]] = {
    "fresh": [False],
    "levels": [False],
    "settings": [False],
    "legend": [False, "none"],
    "band": ["none"],
    "statistic": ["mean"],
    "smooth": [1],
}


def checked_figure(given: object) -> Values:
    """Return a figure's keys with their values in canonical form, if its kind can honour every one."""
    fields = checked_fields(View, given)
    view = View(**fields)
    for key, value in fields.items():
        if key == "kind" or key in KINDS[view.kind].keys:
            continue
        if value is not None and value not in _ALREADY_SO.get(key, []):
            takers = [name for name, kind in KINDS.items() if key in kind.keys]
            raise InputError(f"{view.kind} does not take {key}, which is for {listed(takers)}.")
    if view.band == "sd" and view.kind != "curves":
        raise InputError(f"{view.kind} does not take band=sd, which is for curves.")
    _refuse_log_of_zero("xlim", view.xlim, view.xscale)
    if view.kind != "heatmap":  # whose ylim is that of the colours
        _refuse_log_of_zero("ylim", view.ylim, view.yscale)
    return fields


def _refuse_log_of_zero(key: str, limits: list[float | None] | None, scale: str | None) -> None:
    for limit in limits or []:
        if scale == "log" and limit is not None and limit <= 0:
            raise InputError(f"{key} must be above 0 on a logarithmic axis.")
