"""rlrun's values for Matplotlib's rcParams. Any that the user has changed stays the user's."""

from typing import TYPE_CHECKING

from matplotlib import rcParams, rcParamsDefault
from matplotlib.typing import ColorType

if TYPE_CHECKING:
    from matplotlib.typing import RcKeyType

Rc = dict["RcKeyType", object]

NARROW = 4.5  # inches, below which a figure is taken to be for one column of a paper

_USUAL: Rc = {
    "font.size": 9,
    "axes.titlesize": "medium",
    "legend.fontsize": "small",
    "legend.frameon": False,
    "legend.handlelength": 2.6,
    "legend.columnspacing": 1.4,
    "lines.markersize": 3.5,
}
_WHEN_NARROW: Rc = {
    "font.size": 8,
    "legend.handlelength": 2.4,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.0,
    "legend.labelspacing": 0.3,
    "lines.linewidth": 1.1,
    "lines.markersize": 3,
    "axes.labelpad": 2,
    "axes.titlepad": 4,
}
_OPEN_FRAME: Rc = {"axes.spines.top": False, "axes.spines.right": False}
_TRUE_TYPE: Rc = {"pdf.fonttype": 42, "ps.fonttype": 42}  # journals refuse Type 3 fonts


def set_by_user(key: "RcKeyType") -> bool:
    """Whether the user has changed one of the rcParams from Matplotlib's default."""
    return bool(rcParams[key] != rcParamsDefault[key])


def drawing_rc(narrow: bool) -> Rc:
    """Return the rcParams to draw a figure under."""
    wanted = dict(_USUAL)
    if narrow:
        wanted |= _WHEN_NARROW
    frame_keys = [key for key in rcParams if key.startswith(("axes.spines", "axes.edge", "axes.face"))]
    if not any(set_by_user(key) for key in frame_keys):
        wanted |= _OPEN_FRAME
    rc = _unless_set_by_user(wanted)
    rc["text.usetex"] = False  # LaTeX would stop at the Greek letters and at users' text
    return rc


def saving_rc() -> Rc:
    """Return the rcParams to save a figure under."""
    return _unless_set_by_user(_TRUE_TYPE)


def _unless_set_by_user(wanted: Rc) -> Rc:
    return {key: value for key, value in wanted.items() if not set_by_user(key)}


def ink() -> ColorType:
    """Return the colour of text, which is black unless the background is dark."""
    return rcParams["text.color"]


def users_colors() -> list[ColorType]:
    """Return the colours of the user's own cycle for lines, or none if the cycle is Matplotlib's default."""
    if not set_by_user("axes.prop_cycle"):
        return []
    return list(rcParams["axes.prop_cycle"].by_key().get("color", ()))
