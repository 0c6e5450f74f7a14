"""The plots folder: each figure as PNG and as PDF."""

import io
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from matplotlib import rcParams
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from rlrun.files import atomic
from rlrun.plots.automatic import automatic_views
from rlrun.plots.figure import PaperFigure, draw
from rlrun.plots.fonts import GLYPH_WARNINGS, use_small_font, write_small_font
from rlrun.plots.style import users_own
from rlrun.report.images import Image
from rlrun.results.results import Results
from rlrun.results.views import View

DPI = 150


def write_plots(results: Results, folder: Path) -> tuple[list[Image], list[str]]:
    """A study's figures in its order, or else those that fit the sweep, and the notices. The first is the main one."""
    data, listed = results.dataset, (results.manifest.study or {}).get("figures", {})
    views = {name: view for name, fields in listed.items() if (view := View(**fields)).panel_rows(data)}
    left_out = ", ".join(name for name in listed if name not in views)
    notices = [f"These figures are left out, since no setting fits their `where`: {left_out}."] if left_out else []
    views = views or {name: view for name, view in automatic_views(data).items() if view.panel_rows(data)}
    images = []
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", GLYPH_WARNINGS)
        write_small_font(font := Path(scratch) / "small.ttf")
        for name, view in views.items():
            figure, _, own_notices = draw(data, view, partial(_new_figure, dpi=_dpi()))
            images.append(Image(name, _save(figure, folder, name, font), figure.get_figwidth()))
            notices += own_notices
    return images, list(dict.fromkeys(notices))


def _dpi() -> float:
    if users_own("savefig.dpi"):
        return float(rcParams["savefig.dpi"])
    return float(rcParams["figure.dpi"]) if users_own("figure.dpi") else DPI


def _new_figure(figsize: tuple[float, float], layout: str, dpi: float) -> Figure:
    return FigureCanvasAgg(PaperFigure(figsize=figsize, layout=layout, dpi=dpi)).figure  # type: ignore[arg-type]


def _save(figure: Figure, folder: Path, name: str, small_font: Path) -> bytes:
    png = io.BytesIO()
    figure.savefig(png, format="png", pil_kwargs={"compress_level": 2})
    with atomic(folder / f"{name}.png") as file:
        file.write(png.getvalue())
    use_small_font(figure.findobj(Text), small_font)
    with atomic(folder / f"{name}.pdf") as file:
        figure.savefig(file, format="pdf", dpi=max(300, figure.dpi), metadata={"CreationDate": None})
    return png.getvalue()
