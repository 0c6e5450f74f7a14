"""Characters that a font lacks, and a font that is quick to embed in PDF files."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.text import Text

FALLBACK = "DejaVu Sans"  # comes with Matplotlib, and has the Greek letters and superscripts of rlrun's own labels
GLYPH_WARNINGS = "Glyph|Matplotlib currently does not support"  # which one notice stands for
_COMMON = {*map(chr, range(32, 127)), *"\n\xa0αβγδεζηλμπρ⁻⁰¹²³⁴⁵⁶⁷⁸⁹−×…★"}


def _font_files(font: FontProperties) -> Iterable[str]:
    for family in font.get_family():
        one = font.copy()
        one.set_family(family)
        yield findfont(one)


def lacking_characters(texts: Iterable[Text]) -> list[str]:
    """Gives a text the fallback font where its own lacks a character, and returns those that neither has."""
    lacking: dict[str, None] = {}
    for text in texts:
        if not text.get_text().isascii() and _lacking(text):
            text.set_fontfamily([*text.get_fontfamily(), FALLBACK])
            lacking |= dict.fromkeys(_lacking(text))
    return list(lacking)


def _lacking(text: Text) -> list[str]:
    fonts = [get_font(file) for file in _font_files(text.get_fontproperties())]
    unusual = (character for character in text.get_text() if not character.isascii())
    return [character for character in unusual if not any(font.get_char_index(ord(character)) for font in fonts)]


def lacking_notice(characters: list[str]) -> str:
    return (
        f"The figures' font lacks {' '.join(characters[:20])}, so boxes stand there. "
        "Name a font that has them as Matplotlib's font.family, in rcParams or a matplotlibrc file."
    )


@cache
def _fallback_file() -> str:
    return findfont(FontProperties(family=[FALLBACK], style="normal", weight="normal", stretch="normal"))


def write_small_font(path: Path) -> None:
    """The common characters of the default font.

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
    """Wherever it looks the same."""
    for text in texts:
        content, font = text.get_text(), text.get_fontproperties()
        if (
            content
            and set(content) <= _COMMON
            and not re.search(r"(?<!\\)\$", content)
            and findfont(font) == _fallback_file()
        ):
            text.set_fontproperties(FontProperties(fname=path, size=font.get_size()))
