"""Every shipped study at a small size, and the scorecard's verdicts."""

from pathlib import Path

import pandas as pd
import pytest

import rlrun
from rlrun.experiment.catalog import Catalog
from rlrun.experiment.plan import Plan

SMALLER = {"textbook_study": [], "deep_sea_study": ["task.size=[10,20,30]", "episodes=20"]}
OWN = """
shared: {task: collision, learner: td, runs: 8, steps: 500, alpha: [0.01, 0.03]}
figures:
  mine: {kind: sensitivity}
"""


@pytest.mark.parametrize("name", Catalog().names("experiment"))
def test_a_reduced_study_draws_every_figure_and_is_not_comparable(cli, name):
    text = cli(f"experiment={name}", "runs=2", *SMALLER.get(name, ["steps=200"]), "out=out")
    assert "not comparable" in text
    assert set(pd.read_csv("out/scorecard.csv").verdict) == {"not comparable"}
    assert {path.stem for path in Path("out/plots").glob("*.pdf")} == set(Catalog().load("experiment", name)["figures"])


def test_the_collision_studys_numbers_for_etd_agree():
    card = rlrun.run(experiment="collision_study", learner="etd").scorecard.query("verdict != 'not run'")
    assert set(card.verdict) == {"agrees"}
    assert set(card.origin) == {"published", "simulated"}


def test_the_collision_study_has_the_papers_settings():
    parts = Plan({"experiment": "collision_study"}, Catalog()).parts
    assert (
        sum(len(part.settings) for part in parts if part.job.learner.name not in ("gemetd", "lstd", "lsetd")) == 16_416
    )


def write_study(text):
    Path("mine/experiment").mkdir(parents=True)
    Path("mine/experiment/own.yaml").write_text(text)


def test_a_mistake_in_a_study_is_found_before_it_runs(cli):
    write_study(OWN.replace("kind: sensitivity", "kind: sensitivity, x: alhpa"))
    assert "figure mine: no setting has alhpa" in cli("-cd", "mine", "experiment=own", status=2)
