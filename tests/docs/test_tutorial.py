"""docs/tutorial.md and the Python of docs/python.md and docs/trained-agent.md, cell by cell."""

import re
from pathlib import Path

import numpy as np

from tests.figure_checks import faults
from tests.helpers import ROOT, shell
from tests.notebook import Notebook


def run_cells(page, monkeypatch):
    notebook = Notebook(monkeypatch)
    for cell in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL):
        notebook.cell(cell)
    return notebook.names


def test_a_new_learner_becomes_a_figure_a_table_and_a_folder_that_reruns(monkeypatch):
    names = run_cells("tutorial.md", monkeypatch)
    scores = names.results.best.set_index("learner").fresh
    assert scores["etd"] < scores["clipped_etd"] < scores["td"]
    assert re.search(rb"/MediaBox \[ 0 0 (\S+)", Path("curves.pdf").read_bytes())[1] == b"234"  # 3.25 × 72 points
    assert faults(names.figure) == []
    assert r"ETD with $F \leq c$ &" in Path("table.tex").read_text(encoding="utf-8")
    rerun = shell("rerun", "outputs/clipped", "out=outputs/checked", "plots=false")
    assert rerun.returncode == 0, rerun.stderr
    assert Path("outputs/checked/summary.csv").read_text(encoding="utf-8") == Path(
        "outputs/clipped/summary.csv"
    ).read_text(encoding="utf-8")


def test_the_page_on_python_replays_its_own_metric(monkeypatch):
    played = run_cells("python.md", monkeypatch).played
    norms = played.curves.query("metric == 'norm'").value.to_numpy().reshape(2, -1)
    np.testing.assert_allclose(norms, np.linalg.norm(played.states["w"][:, :, 0], axis=-1))


def test_the_page_on_trained_agents_balances_the_pole(monkeypatch):
    assert run_cells("trained-agent.md", monkeypatch).total > 100  # random actions keep it up for about 20 steps
