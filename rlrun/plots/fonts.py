"""Finds the characters that a font lacks, and makes a font that is quick to embed in PDF files."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.text import Text

FALLBACK = "DejaVu Sans"  # comes with Matplotlib, and has the Greek letters and superscripts of rlrun's own labels
_MAX_LISTED = 20
_PRINTABLE_ASCII = "".join(chr(code) for code in range(32, 127))
_COMMON = set(_PRINTABLE_ASCII + "\n\xa0αβγδεζηλμπρ⁻⁰¹²³⁴⁵⁶⁷⁸⁹−×…★▲▼")


@contextmanager
def no_glyph_warnings() -> Iterator[None]:
    """Silence Matplotlib's warning for each character that a font lacks, since one notice names them all."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        yield


def add_fallback_font(texts: Iterable[Text]) -> list[str]:
    """Give a text the fallback font where its own lacks a character. Return a notice of those that neither has."""
    lacking = []
    for text in texts:
        if _lacking_characters(text):
            text.set_fontfamily([*text.get_fontfamily(), FALLBACK])
            lacking += _lacking_characters(text)
    if not lacking:
        return []
    listed = list(dict.fromkeys(lacking))[:_MAX_LISTED]
    return [
        f"The figures' font lacks {' '.join(listed)}, so boxes stand there. "
        "Name a font that has them as Matplotlib's font.family, in rcParams or a matplotlibrc file."
    ]


def _lacking_characters(text: Text) -> list[str]:
    lacking = [character for character in text.get_text() if not character.isascii()]
    if not lacking:
        return []
    for family in text.get_fontfamily():
        properties = text.get_fontproperties().copy()
        properties.set_family(family)
        font = get_font(findfont(properties))
        lacking = [character for character in lacking if not font.get_char_index(ord(character))]
    return lacking


@cache
def _fallback_file() -> str:
    return findfont(FontProperties(family=[FALLBACK], style="normal", weight="normal", stretch="normal"))


def write_small_font(path: Path) -> None:
    """Write a font file that has only the common characters of the default font.

    Matplotlib cuts a font down anew for each PDF file, which for the whole one takes longer than all the drawing.
    """
    from fontTools import subset, ttLib

    options = subset.Options(legacy_kern=True, notdef_outline=True)
    options.drop_tables += ["GSUB", "GPOS", "GDEF", "MATH", "FFTM"]
    cutter = subset.Subsetter(options)
    cutter.populate(text="".join(_COMMON))
    with ttLib.TTFont(str(_fallback_file()), lazy=True, recalcBBoxes=False, recalcTimestamp=False) as font:
        cutter.subset(font)
        font.save(path)


def use_small_font(texts: Iterable[Text], path: Path) -> None:
    """Give the small font at `path` to each text that looks the same in it."""
    for text in texts:
        content = text.get_text()
        font = text.get_fontproperties()
        has_formula = re.search(r"(?<!\\)\$", content) is not None
        if content and set(content) <= _COMMON and not has_formula and findfont(font) == _fallback_file():
            text.set_fontproperties(FontProperties(fname=path, size=font.get_size()))
