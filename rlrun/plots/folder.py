"""Writes the plots folder, which has each figure as PNG and as PDF."""

import io
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from matplotlib import rcParams
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from rlrun.files import atomic
from rlrun.plots.automatic import all_views, main_views
from rlrun.plots.figure import PaperFigure, draw
from rlrun.plots.fonts import no_glyph_warnings, use_small_font, write_small_font
from rlrun.plots.rc import set_by_user
from rlrun.plots.unfinished import draw_unfinished, unfinished_views
from rlrun.report.images import Image
from rlrun.results.dataset import Dataset
from rlrun.results.results import Results
from rlrun.results.so_far import SoFar
from rlrun.results.views import View
from rlrun.values import Values

DPI = 150
_MIN_PDF_DPI = 300  # for the parts that are rasterized


def write_plots(results: Results, folder: Path, draws_all: bool) -> tuple[list[Image], list[str]]:
    """Write the figures of the finished settings, the main one first, and then those of the unfinished ones.

    Return them, and the notices. `draws_all` asks for every figure that fits, in place of the few main ones.
    """
    data = results.dataset
    views, notices = _finished_views(data, draws_all)
    drawers = {name: partial(draw, data, view, _new_figure) for name, view in views.items()}
    if data.unfinished:
        so_far = SoFar(results.manifest, data.store)
        for name, view in unfinished_views(so_far, draws_all).items():
            drawers[name] = partial(draw, so_far, view, _new_figure, draw_unfinished)

    images = []
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch, no_glyph_warnings():
        small_font = Path(scratch) / "small.ttf"
        write_small_font(small_font)
        for name, drawer in drawers.items():
            drawing = drawer()
            png = _write_png(drawing.figure, folder / f"{name}.png")
            _write_pdf(drawing.figure, folder / f"{name}.pdf", small_font)
            images.append(Image(name, png, drawing.figure.get_figwidth()))
            notices += drawing.notices
            if name in _study_figures(data):  # the work is done, so such a figure is drawn without the key
                notices += [f"In the figure {name}, {sentence}" for sentence in drawing.unmet]
    return images, list(dict.fromkeys(notices))


def _finished_views(data: Dataset, draws_all: bool) -> tuple[dict[str, View], list[str]]:
    """Return the views to draw, and the notices. A study's list stands in place of the few main figures."""
    if not len(data.rows):
        return {}, []
    listed = {name: View(**fields) for name, fields in _study_figures(data).items()}
    views = {name: view for name, view in listed.items() if view.panel_rows(data)}
    notices = []
    left_out = [name for name in listed if name not in views]
    if left_out:
        notices.append(f"These figures are left out, since no setting fits their `where`: {', '.join(left_out)}.")
    if draws_all:
        for name, view in all_views(data).items():
            views.setdefault(name, view)
    elif not views:
        views = main_views(data)
    return views, notices


def _study_figures(data: Dataset) -> dict[str, Values]:
    return data.manifest.study.figures if data.manifest.study else {}


def _new_figure(size: tuple[float, float]) -> Figure:
    """Make a figure that needs no display, and that pyplot does not know."""
    figure = PaperFigure(figsize=size, layout="none", dpi=_dpi())  # type: ignore[arg-type]  # the stub lacks "none"
    FigureCanvasAgg(figure)  # attaches itself
    return figure


def _dpi() -> float:
    if set_by_user("savefig.dpi"):
        return float(rcParams["savefig.dpi"])
    if set_by_user("figure.dpi"):
        return float(rcParams["figure.dpi"])
    return DPI


def _write_png(figure: Figure, path: Path) -> bytes:
    png = io.BytesIO()
    figure.savefig(png, format="png", pil_kwargs={"compress_level": 2})
    with atomic(path) as file:
        file.write(png.getvalue())
    return png.getvalue()


def _write_pdf(figure: Figure, path: Path, small_font: Path) -> None:
    use_small_font(figure.findobj(Text), small_font)
    with atomic(path) as file:
        # With no date in it, the same results give the same file.
        figure.savefig(file, format="pdf", dpi=max(_MIN_PDF_DPI, figure.dpi), metadata={"CreationDate": None})
