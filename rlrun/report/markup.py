"""The parts of a page. Each takes plain text, and escapes it."""

from collections.abc import Iterable, Sequence
from html import escape

import pandas as pd

MAX_ROWS = 300
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1a1a1a; background: #fff; max-width: 75rem; margin: 2rem auto;
  padding: 0 1rem; overflow-wrap: break-word }
h1 { font-size: 1.6rem; line-height: 1.25 } h2 { font-size: 1.25rem; margin: 2.2rem 0 .5rem }
p, li { max-width: 52rem } .answer { font-size: 17px; margin: .5rem 0 }
.key, figcaption { color: #555; font-size: 13px }
.warning { border-left: 4px solid #b3261e; padding-left: .8rem }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .7rem; border-bottom: 1px solid #ddd; text-align: left; white-space: nowrap }
tr.differs { background: #fbe3e0 } tr.inconclusive { background: #fdf4d8 }
div, pre { overflow-x: auto } pre { background: #f4f4f4; padding: .6rem; white-space: pre-wrap }
figure { margin: 1.5rem 0 } img { max-width: 100% } summary { cursor: pointer }
"""


def page(title: str, parts: Iterable[str]) -> str:
    head = (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(title)}</title>'
        f'<meta name="viewport" content="width=device-width"><style>{_STYLE}</style><h1>{escape(title)}</h1>'
    )
    return "\n".join([head, *filter(None, parts), "</html>"])


def heading(text: str) -> str:
    return f"<h2>{escape(text)}</h2>"


def paragraph(text: str, kind: str = "") -> str:
    return f'<p class="{kind}">{escape(text)}</p>' if text else ""


def preformatted(text: str) -> str:
    return f"<pre>{escape(text)}</pre>"


def bullets(items: Sequence[str], below: Sequence[Sequence[str]] = ()) -> str:
    """`below` has the items of each item."""
    inner = [bullets(own) for own in below] or [""] * len(items)
    lines = "".join(f"<li>{escape(item)}{more}</li>" for item, more in zip(items, inner, strict=True))
    return f"<ul>{lines}</ul>" if lines else ""


def folded(summary: str, part: str) -> str:
    return f"<details><summary>{escape(summary)}</summary>{part}</details>"


def table(rows: pd.DataFrame, max_rows: int | None = MAX_ROWS) -> str:
    """Without its empty columns. A row's verdict gives its colour."""
    shown = rows.iloc[:max_rows].astype(str)
    shown = shown.loc[:, (shown != "").any()]
    head = "".join(f"<th>{escape(str(name))}</th>" for name in shown.columns)
    lines = []
    for row in shown.to_dict("records"):
        cells = "".join(f"<td>{escape(cell)}</td>" for cell in row.values())
        lines.append(f'<tr class="{escape(row.get("verdict", ""))}">{cells}</tr>')
    cut = f"These are the first {len(shown)} rows. The CSV file has them all." if len(shown) < len(rows) else ""
    return f"<div><table><tr>{head}</tr>{''.join(lines)}</table></div>{paragraph(cut, 'key')}"
