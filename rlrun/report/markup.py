"""The parts of a page, as HTML. Each function takes plain text, and escapes it."""

import base64
from collections.abc import Iterable, Sequence
from html import escape

import pandas as pd

from rlrun.report.images import Image

MAX_ROWS = 300
_PIXELS_PER_INCH = 100
_LONG_CELL = 45  # characters, beyond which a cell may wrap
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1a1a1a; background: #fff; max-width: 75rem; margin: 2rem auto;
  padding: 0 1rem; overflow-wrap: break-word }
h1 { font-size: 1.6rem; line-height: 1.25 } h2 { font-size: 1.25rem; margin: 2.2rem 0 .5rem }
h3 { font-size: 1rem; margin: 1.2rem 0 .3rem }
p, li { max-width: 52rem } .answer { font-size: 17px; margin: .5rem 0 }
.key, figcaption { color: #555; font-size: 13px }
.warning { border-left: 4px solid #b3261e; padding-left: .8rem }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .7rem; border-bottom: 1px solid #ddd; text-align: left; white-space: nowrap }
td.long { white-space: normal; min-width: 18rem } td.main { font-weight: bold }
tr.differs { background: #fbe3e0 } tr.inconclusive { background: #fdf4d8 }
div, pre { overflow-x: auto } pre { background: #f4f4f4; padding: .6rem; white-space: pre-wrap }
figure { margin: 1.5rem 0 } img { max-width: 100% } summary { cursor: pointer }
"""


def page(title: str, parts: Iterable[str]) -> str:
    """Return a whole page, from parts that are HTML already."""
    head = (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(title)}</title>'
        f'<meta name="viewport" content="width=device-width"><style>{_STYLE}</style><h1>{escape(title)}</h1>'
    )
    body = [part for part in parts if part]
    return "\n".join([head, *body, "</html>"])


def heading(text: str) -> str:
    """Return the heading of a section."""
    return f"<h2>{escape(text)}</h2>"


def subheading(text: str) -> str:
    """Return the heading of one table within a section."""
    return f"<h3>{escape(text)}</h3>"


def paragraph(text: str, kind: str = "") -> str:
    """Return a paragraph, or nothing for no text. `kind` is "answer", "warning", or "key" for small print."""
    text = text.replace(" ± ", "\xa0±\xa0")  # so that no line breaks within a score
    return f'<p class="{kind}">{escape(text)}</p>' if text else ""


def preformatted(text: str) -> str:
    """Return a block that keeps its text's spaces and lines, as for code."""
    return f"<pre>{escape(text)}</pre>"


def bullets(items: Sequence[str], below: Sequence[Sequence[str]] = ()) -> str:
    """Return a list, or nothing for no items. If there is a `below`, it has each item's own list."""
    if not items:
        return ""
    lines = []
    for index, item in enumerate(items):
        inner = bullets(below[index]) if below else ""
        lines.append(f"<li>{escape(item)}{inner}</li>")
    return f"<ul>{''.join(lines)}</ul>"


def folded(summary: str, part: str) -> str:
    """Return a part that is HTML already, hidden until the reader clicks on its summary."""
    return f"<details><summary>{escape(summary)}</summary>{part}</details>"


def figure(image: Image) -> str:
    """Return a figure that holds its own image, so that the page needs no other file."""
    name = escape(image.name)
    source = f"data:image/png;base64,{base64.b64encode(image.png).decode()}"
    picture = f'<img alt="{name}" width="{image.width * _PIXELS_PER_INCH:.0f}" src="{source}">'
    return f"<figure>{picture}<figcaption>plots/{name}.png and .pdf</figcaption></figure>"


def table(rows: pd.DataFrame, max_rows: int | None = MAX_ROWS, bold: Sequence[str] = ()) -> str:
    """Return a table without its empty columns, and with those named in `bold` standing out.

    A column called `verdict` gives each row its colour.
    """
    shown = rows.iloc[:max_rows].astype(str)
    shown = shown.loc[:, (shown != "").any()]
    head = "".join(f"<th>{escape(str(name))}</th>" for name in shown.columns)
    lines = []
    for row in shown.to_dict("records"):
        cells = "".join(_cell(text, name in bold) for name, text in row.items())
        verdict = escape(row.get("verdict", ""))
        lines.append(f'<tr class="{verdict}">{cells}</tr>')
    html = f"<div><table><tr>{head}</tr>{''.join(lines)}</table></div>"
    if len(shown) < len(rows):
        html += paragraph(f"These are the first {len(shown)} rows. The CSV file has them all.", "key")
    return html


def _cell(text: str, is_bold: bool) -> str:
    if is_bold:
        return f'<td class="main">{escape(text)}</td>'
    if len(text) > _LONG_CELL:
        return f'<td class="long">{escape(text)}</td>'
    return f"<td>{escape(text)}</td>"
