"""Users' text on a figure: escaped unless it is meant as mathematics, and wrapped to the room that it has."""

import re
import textwrap
from functools import cache

from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.mathtext import MathTextParser
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from rlrun.errors import InputError

_FORMULA = r"(?<!\\)\$.+?(?<!\\)\$"


def plain(text: object, math: bool = False) -> str:
    """Matplotlib would read $x$ as mathematics, and hide a legend entry that starts with an underscore."""
    text = str(text)
    if text.startswith("_"):
        text = f" {text}"
    if not math:
        return text.replace("$", r"\$")
    for formula in re.findall(_FORMULA, text):
        try:
            MathTextParser("path").parse(formula)
        except ValueError as error:
            reason = str(error).strip().splitlines()[-1]
            raise InputError(f"Matplotlib cannot read {formula} as mathematics. {reason}") from error
    return text


@cache
def renderer(dpi: float) -> RendererAgg:
    """One for all measuring, since Matplotlib remembers the sizes of texts by their renderer."""
    return RendererAgg(1, 1, dpi)


def extent(text: Text) -> Bbox:
    """In inches."""
    figure = text.get_figure()
    assert figure is not None
    return Bbox(text.get_window_extent(renderer(figure.dpi)).get_points() / figure.dpi)


def wrap(text: Text, content: str, inches: float) -> None:
    """Show the content in lines of at most this length."""
    text.set_text(content)
    columns = len(content)
    while columns > 1 and (length := extent(text).height if text.get_rotation() else extent(text).width) > inches:
        columns = min(columns - 1, max(1, int(max(map(len, text.get_text().split("\n"))) * inches / length)))
        text.set_text(filled(content, columns))


def filled(content: str, columns: int, break_words: bool = True) -> str:
    """Formulas and escaped dollar signs stay whole."""
    kept = re.findall(rf"{_FORMULA}|\\\$", content)
    marked = re.sub(rf"{_FORMULA}|\\\$", "\0", content)
    lines = [textwrap.fill(line, columns, break_long_words=break_words) for line in marked.split("\n")]
    return re.sub("\0", lambda _: kept.pop(0), "\n".join(lines))
