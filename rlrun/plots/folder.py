"""Writes the plots folder, which has each figure as PNG and as PDF."""

import io
from pathlib import Path
from tempfile import TemporaryDirectory

from matplotlib import rcParams
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from rlrun.files import atomic
from rlrun.plots.automatic import automatic_views
from rlrun.plots.figure import PaperFigure, draw
from rlrun.plots.fonts import no_glyph_warnings, use_small_font, write_small_font
from rlrun.plots.rc import set_by_user
from rlrun.report.images import Image
from rlrun.results.dataset import Dataset
from rlrun.results.results import Results
from rlrun.results.views import View

DPI = 150
_MIN_PDF_DPI = 300  # for the parts that are rasterized


def write_plots(results: Results, folder: Path) -> tuple[list[Image], list[str]]:
    """Write a study's figures, or else those that fit the sweep. Return them, the main one first, and the notices."""
    data = results.dataset
    study_figures = results.manifest.study.figures if results.manifest.study else {}
    listed = {name: View(**fields) for name, fields in study_figures.items()}
    views = _with_something_to_show(data, listed)
    notices = []
    left_out = [name for name in listed if name not in views]
    if left_out:
        notices.append(f"These figures are left out, since no setting fits their `where`: {', '.join(left_out)}.")
    if not views:
        views = _with_something_to_show(data, automatic_views(data))

    images = []
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch, no_glyph_warnings():
        small_font = Path(scratch) / "small.ttf"
        write_small_font(small_font)
        for name, view in views.items():
            drawing = draw(data, view, _new_figure)
            png = _write_png(drawing.figure, folder / f"{name}.png")
            _write_pdf(drawing.figure, folder / f"{name}.pdf", small_font)
            images.append(Image(name, png, drawing.figure.get_figwidth()))
            notices += drawing.notices
    return images, list(dict.fromkeys(notices))


def _with_something_to_show(data: Dataset, views: dict[str, View]) -> dict[str, View]:
    return {name: view for name, view in views.items() if view.panel_rows(data)}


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
