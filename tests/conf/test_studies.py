"""Every shipped study at a small size, and the scorecard's verdicts."""

import re
from pathlib import Path

import pandas as pd
import pytest

import rlrun
from rlrun.config.files import Catalog
from rlrun.config.study import read_study
from rlrun.results.checks import Check
from tests.helpers import plan_of

SMALLER = {
    "textbook_study": [],
    # These have many jobs with few settings, for which lanes take longer to compile than arrays take to run.
    "gem_study": ["steps=200", "engine=arrays"],
    "gem_guide_study": ["steps=200", "engine=arrays", "alpha=2**-9", "gem_alpha=2**-7", "gem_beta=0", "eta=1"],
    "tdrc_study": ["steps=200", "engine=arrays"],
    "deep_sea_study": ["task.size=[10,20,30]", "episodes=20"],
    "dqn_study": ["steps=200", "agent.warmup=100", "task.max_steps=50"],
}
LEFT_OUT = {"emphatic_study": {"cliff"}, "streaming_study": {"cartpole"}}  # these ask for another length than steps=200
OWN = """
shared: {task: collision, learner: td, runs: 8, steps: 500, alpha: [0.01, 0.03]}
figures:
  mine: {kind: sensitivity}
"""


@pytest.mark.parametrize("name", Catalog().names("experiment"))
def test_a_reduced_study_draws_its_figures_and_is_not_comparable(cli, name):
    text = cli(f"experiment={name}", "runs=2", *SMALLER.get(name, ["steps=200"]), "out=out")
    assert "not comparable" in text
    card, study = pd.read_csv("out/scorecard.csv"), read_study(Catalog(), name)
    checks = [Check(**fields) for fields in study.checks]
    needs_its_length = {one.name for one in checks if one.at or {"steps", "episodes"} & set(one.keys)}
    assert set(card.verdict) - {"not run"} == {"not comparable"}
    assert set(card.query("verdict == 'not run'").check) <= needs_its_length
    left_out = LEFT_OUT.get(name, set())
    assert {path.stem for path in Path("out/plots").glob("*.pdf")} == set(study.figures) - left_out
    assert set(re.findall(r"no setting fits their `where`: (.*)\.", text)) == left_out


def test_the_collision_studys_numbers_for_etd_agree():
    card = rlrun.run(experiment="collision_study", learner="etd").scorecard.query("verdict != 'not run'")
    assert list(zip(card.check, card.origin, card.verdict, strict=True)) == [
        ("λ = 0, ETD", "published", "inconclusive"),  # the paper's own 50 runs make the tolerance over 20%
        ("λ = 1, ETD", "published", "agrees"),
        ("λ = 0, ETD", "simulated", "agrees"),
    ]
    assert card.lo.iloc[0] < float(card.expected.iloc[0]) < card.hi.iloc[0]


def test_the_collision_study_has_the_papers_settings():
    jobs = plan_of(experiment="collision_study").jobs
    of_the_paper = [job for job in jobs if job.config["learner"] not in ("gemetd", "lstd", "lsetd")]
    assert sum(len(job.settings) for job in of_the_paper) == 16_416


def write_study(text):
    Path("mine/experiment").mkdir(parents=True)
    Path("mine/experiment/own.yaml").write_text(text)


def test_a_mistake_in_a_study_is_found_before_it_runs(cli):
    write_study(OWN.replace("kind: sensitivity", "kind: sensitivity, x: alhpa"))
    assert "figure mine: no setting has alhpa" in cli("-cd", "mine", "experiment=own", status=2)
