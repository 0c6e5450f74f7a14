"""Users' text on a figure: escaped unless it is meant as mathematics, and wrapped to the room that it has."""

import re
import textwrap
from functools import cache
from math import nan

from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.mathtext import MathTextParser
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from rlrun.errors import InputError
from rlrun.results.rounding import with_interval

_FORMULA = r"(?<!\\)\$.+?(?<!\\)\$"
_UNBREAKABLE = rf"{_FORMULA}|\\\$"  # a formula, or an escaped dollar sign


def escaped(text: object, math: bool = False) -> str:
    """Return what to give Matplotlib so that it shows this text. With `math`, $...$ is drawn as mathematics."""
    text = str(text)
    if text.startswith("_"):  # a legend would hide it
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


def score_text(value: float, low: float = nan, high: float = nan) -> str:
    """Write a score with the digits that a table gives it beside this interval, and with the ticks' minus sign."""
    text, _, _ = with_interval(value, low, high).partition(" ")
    return text.replace("-", "−")


@cache
def renderer(dpi: float) -> RendererAgg:
    """Return the one renderer for all measuring, since Matplotlib remembers the sizes of texts by their renderer."""
    return RendererAgg(1, 1, dpi)


def extent(text: Text) -> Bbox:
    """Return the box around a text, in inches."""
    figure = text.get_figure()
    assert figure is not None
    pixels = text.get_window_extent(renderer(figure.dpi))
    return Bbox(pixels.get_points() / figure.dpi)


def wrap(text: Text, content: str, inches: float) -> None:
    """Make a text show this content, in lines that are at most so many inches long."""
    text.set_text(content)
    columns = len(content)
    while columns > 1:
        box = extent(text)
        length = box.height if text.get_rotation() else box.width
        if length <= inches:
            break
        longest_line = max(len(line) for line in text.get_text().split("\n"))
        fitting = max(1, int(longest_line * inches / length))
        columns = min(columns - 1, fitting)
        text.set_text(filled(content, columns))


def filled(content: str, columns: int, break_words: bool = True) -> str:
    """Return the content in lines of at most so many characters. Formulas and escaped dollar signs stay whole."""
    set_aside = re.findall(_UNBREAKABLE, content)
    marked = re.sub(_UNBREAKABLE, "\0", content)
    lines = [textwrap.fill(line, columns, break_long_words=break_words) for line in marked.split("\n")]
    return re.sub("\0", lambda _: set_aside.pop(0), "\n".join(lines))
