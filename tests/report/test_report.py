"""The report's order and digits, and the LaTeX table."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import rlrun
from rlrun.api import publish
from rlrun.report.images import Image
from rlrun.results.latex import escaped
from rlrun.results.rounding import plus_minus, with_interval
from rlrun.results.statistics import Estimate

AWKWARD = r"[50% & #1_x] {a} \b ~^ <|> $y$ λ é -- 学"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("conf")
    (folder / "learner").mkdir()
    text = f"update: rlrun.learners.td.td\nlabel: '{AWKWARD}'\nalpha: 0.1\nlmbda: 0"
    (folder / "learner/own.yaml").write_text(text, encoding="utf-8")
    keys = {"alpha": [2**-10, 2**-9], "runs": 6, "steps": 1000, "metrics": ["rmsve"], "config_dir": folder}
    return rlrun.run(task=["collision", "boyan"], learner=["td", "etd", "own"], **keys)


@pytest.mark.parametrize(
    ("mean", "half", "text"),
    [
        (0.34512, 0.0471, "0.35 ± 0.05"),
        (0.13004, 0.0139, "0.130 ± 0.014"),
        (10876.2, 531, "10,900 ± 500"),
        (-0.004, 0.098, "0.00 ± 0.10"),
        (9.6123e-7, 3.3e-7, "1.0e-06 ± 3e-07"),
        (1.1234e9, 2.2e8, "1.12e+09 ± 2.2e+08"),
        (3.2e6, 1.9e7, "3e+06 ± 1.9e+07"),
        (2.34e7, 4e6, "2.3e+07 ± 4e+06"),
        (9_990_000, 4e5, "1.00e+07 ± 4e+05"),
        (0.5, 3e-7, "0.5000000 ± 0.0000003"),
        (2000, 0, "2,000"),
        (-np.inf, np.nan, "diverged"),
        (0.68912, 0, "0.6891"),
        (0.68912, np.nan, "0.689"),
        (np.inf, np.nan, "diverged"),
    ],
)
def test_a_mean_has_the_digits_of_its_interval(mean, half, text):
    assert plus_minus(Estimate(mean, np.nan, 10, (mean - half, mean + half))) == text


def test_an_interval_has_the_digits_of_its_width():
    assert with_interval(0.34512, 0.29712, 0.39234) == "0.35 (0.30 to 0.39)"
    assert with_interval(2.0, 2.0, 2.0) == with_interval(2.0, np.nan, np.nan) == "2"


def test_a_cell_has_one_notation_at_any_size():
    rng = np.random.default_rng(0)
    for mean, half in 10 ** rng.uniform(-12, 12, (500, 2)):
        low, high = mean - half, mean + half
        for cell in (plus_minus(Estimate(mean, np.nan, 10, (low, high))), with_interval(mean, low, high)):
            numbers = re.findall(r"\d[\d,.e+-]*", cell)
            assert len({"e" in number for number in numbers if number != "0"}) == 1, cell


def test_best_has_the_t_intervals(results):
    for row in results.best.itertuples():
        for score in ("auc", "final", "fresh"):
            mean, se, lo, hi = (getattr(row, score + end) for end in ("", "_se", "_lo", "_hi"))
            assert (lo, hi) == pytest.approx(stats.t.interval(0.95, 5, mean, se))


def test_the_report_opens_with_the_answer_and_groups_its_notes_below(results, monkeypatch):
    drawn = [Image("main", b"", 1), Image("other", b"", 1)], ["The font lacks a character."]
    monkeypatch.setattr("rlrun.plots.folder.write_plots", lambda *_: drawn)
    monkeypatch.setattr(results, "folder", Path())
    publish(results)
    page = Path("report.html").read_text(encoding="utf-8")
    order = ["On Collision, ETD (α\xa0=\xa02⁻⁹) does best", 'alt="main"', "<table>", "Widen the grid", "font lacks"]
    places = [page.index(text) for text in [*order, 'alt="other"']]
    assert places == sorted(places)
    assert results.best.on_edge.sum() == 6
    assert page.count("Widen the grid") == 1
    assert "<td>ETD</td>" in page
    assert "<td>etd</td>" not in page


def test_the_answer_names_no_winner_among_equals():
    rlrun.run(learner=["td", "tb"], alpha=0.01, lmbda=0, runs=4, steps=100, plots=False, out="out")
    assert Path("out/report.html").read_text(encoding="utf-8").count("cannot tell it from") == 1


def test_latex_has_the_fresh_scores_with_the_best_in_bold(results):
    etd = results.best.iloc[1]
    score = plus_minus(Estimate(etd.fresh, etd.fresh_se, 6)).replace("±", r"$\pm$")
    assert rf"Ours & $\alpha$~=~2$^{{-9}}$ & \textbf{{{score}}} & 6 fresh \\" in results.latex(labels={"etd": "Ours"})
    assert results.latex().isascii()
    assert escaped("a_b $x_1$", math=True) == r"a\_b $x_1$"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_latex_compiles_alone_and_within_a_paper(results):
    Path("best.tex").write_text(results.latex())
    Path("paper.tex").write_text(
        r"\documentclass{article}\begin{document}\begin{table}\input{best}\end{table}Text.\newpage End.\end{document}"
    )
    for name, pages in (("best", "1 page"), ("paper", "2 pages")):
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", name]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120)
        assert re.search(rf"Output written on {name}.pdf \({pages}", done.stdout), done.stdout
    assert "Overfull" not in Path("best.log").read_text(errors="replace")
