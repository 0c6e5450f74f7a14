"""Each learner's errors on logged trajectories, against numbers that this code did not produce."""

import csv

import pytest

from tests.helpers import LEARNERS, REFERENCE, run, scores_of

ROWS = list(csv.DictReader((REFERENCE / "expected.csv").read_text(encoding="utf-8").splitlines()))
CASES = [
    pytest.param(row, engine, id=f"{line}-{row['task']}-{row['learner']}-{engine}")
    for line, row in enumerate(ROWS, start=2)
    for engine in ("lanes", "arrays", "numpy")
    if row["alpha"] or engine != "lanes"
]


def curve_and_area(row, engine):
    """RMSVE at every 500th step of the row's log, and its mean over all steps."""
    keys = {"task": row["task"], "learner": row["learner"], "every": 500, "engine": engine, "metrics": ["rmsve"]}
    keys |= {key: row[key] for key in LEARNERS[row["learner"]].keys}
    keys["task.log"] = REFERENCE / f"{row['task']}_log.csv"
    if row["task"] == "collision":
        keys["task.features"] = REFERENCE / "collision_features.csv"
    if engine == "numpy":  # slow enough that learning only once matters
        scores = scores_of(**keys)["rmsve"]
        return scores.curve[0], scores.auc.item()
    results = run(**keys)
    return results.curves["mean"].to_numpy(), results.summary.auc.item()


@pytest.mark.parametrize(("row", "engine"), CASES)
def test_reference_row(row, engine):
    curve, area = curve_and_area(row, engine)
    tolerance = 1e-9 if row["alpha"] else 1e-6
    expected = [float(row[f"rmsve_at_{step}"]) for step in (500, 1000, 1500)]
    assert curve[1:4].tolist() == pytest.approx(expected, rel=tolerance)
    if row["rmsve_auc"]:
        assert area == pytest.approx(float(row["rmsve_auc"]), rel=tolerance)
