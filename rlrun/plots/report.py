"""The plots folder, and report.html, which holds everything on one page."""

import base64
import io
import json
import warnings
from html import escape
from pathlib import Path

import matplotlib
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from rlrun.files import atomic
from rlrun.plots.automatic import automatic_views
from rlrun.plots.figure import draw
from rlrun.plots.style import RC
from rlrun.results import wording
from rlrun.results.results import Results
from rlrun.results.views import View

DPI = 150
MOST_ROWS = 300
_DRAWN = ".drawn.json"  # the plots that are rlrun's own, so that stale ones can go and a user's stay
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1a1a1a; background: #fff; max-width: 75rem; margin: 2rem auto;
  padding: 0 1rem }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .7rem; border-bottom: 1px solid #ddd; text-align: left; white-space: nowrap }
div, pre { overflow-x: auto } pre { background: #f4f4f4; padding: .6rem; white-space: pre-wrap }
figure { margin: 1.5rem 0 } img { max-width: 100% } figcaption { color: #555; font-size: 13px }
"""


def write_report(results: Results, folder: Path) -> None:
    images = _write_plots(results, folder / "plots")
    manifest, study = results._manifest, results._manifest.study or {}
    title = escape(study.get("title", "rlrun results"))
    page = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>',
        f'<meta name="viewport" content="width=device-width"><style>{_STYLE}</style><h1>{title}</h1>',
        _paragraph(study.get("about", "")),
        f"<pre>{escape(manifest.command)}</pre>",
        _list("Failed jobs", manifest.failures),
        _list("Notes", results.notices),
    ]
    if len(card := results.scorecard):
        noted = card[card.note.notna()].drop_duplicates("note")
        page.append(_table("Scorecard", wording.scorecard_heading(results), wording.scorecard_rows(results), None))
        page.append(_list("Notes on the scorecard", (noted.check + ": " + noted.note).tolist() if len(noted) else []))
    page.append(
        _table("Best settings", f"{wording.best_heading(results)} {wording.BEST_KEY}", wording.best_rows(results))
    )
    page.append("<h2>Figures</h2>")
    for name, (png, inches) in images.items():
        source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
        image = f'<img alt="{escape(name)}" width="{inches * 100:.0f}" src="{source}">'
        page.append(f"<figure>{image}<figcaption>plots/{escape(name)}.png and .pdf</figcaption></figure>")
    if len(results.comparisons):
        page.append(_table("Comparisons", wording.COMPARISONS_KEY, wording.comparison_rows(results)))
    page.append(_table("All settings", wording.SUMMARY_KEY, wording.summary_rows(results, MOST_ROWS + 1)))
    facts = {"seeds": manifest.seeds, "config": manifest.config, "versions": manifest.versions}
    page.append(f"<h2>Provenance</h2><pre>{escape(json.dumps(facts, indent=1, ensure_ascii=False, default=str))}</pre>")
    with atomic(folder / "report.html") as file:
        file.write("\n".join([*page, "</html>"]).encode(errors="replace"))


def _write_plots(results: Results, folder: Path) -> dict[str, tuple[bytes, float]]:
    """Returns each figure's PNG and its width."""
    data, listed = results._data, (results._manifest.study or {}).get("figures", {})
    views = {name: view for name, fields in listed.items() if (view := View(**fields)).panel_rows(data)}
    images = {}
    for name, view in (views or automatic_views(data)).items():
        if view.panel_rows(data):
            figure = draw(data, view)
            images[name] = _save(figure, folder, name), figure.get_figwidth()
    earlier = json.loads((folder / _DRAWN).read_bytes()) if (folder / _DRAWN).is_file() else []
    for path in [*folder.glob("*.png"), *folder.glob("*.pdf")]:
        if path.stem in earlier and path.stem not in images:
            path.unlink()
    with atomic(folder / _DRAWN) as file:
        file.write(json.dumps(list(images)).encode())
    return images


def _save(figure: Figure, folder: Path, name: str) -> bytes:
    png = io.BytesIO()
    with matplotlib.rc_context(RC), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|constrained_layout")  # a user's name in a script that the font lacks
        figure.set_dpi(DPI)
        FigureCanvasAgg(figure).print_png(png, pil_kwargs={"compress_level": 3})
        figure.set_layout_engine(None)  # laying out takes longer than drawing, and once is enough
        with atomic(folder / f"{name}.pdf") as file:
            figure.savefig(file, format="pdf", dpi=300, metadata={"CreationDate": None})
    with atomic(folder / f"{name}.png") as file:
        file.write(png.getvalue())
    return png.getvalue()


def _paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>" if text else ""


def _list(heading: str, items: list[str]) -> str:
    return f"<h2>{heading}</h2><ul>{''.join(f'<li>{escape(item)}</li>' for item in items)}</ul>" if items else ""


def _table(heading: str, key: str, table: pd.DataFrame, most_rows: int | None = MOST_ROWS) -> str:
    shown = table.iloc[:most_rows]
    cut = f"These are the first {len(shown)} rows. The CSV file has them all." * (len(shown) < len(table))
    head = "".join(f"<th>{escape(str(name))}</th>" for name in table.columns)
    rows = "".join(f"<tr>{''.join(f'<td>{escape(str(cell))}</td>' for cell in row)}</tr>" for row in shown.to_numpy())
    return f"<h2>{heading}</h2>{_paragraph(key)}<div><table><tr>{head}</tr>{rows}</table></div>{_paragraph(cut)}"
