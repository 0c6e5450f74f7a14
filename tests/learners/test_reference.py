"""Each learner's errors on logged trajectories, against numbers that this code did not produce."""

import csv

import pytest

from tests.helpers import LEARNERS, REFERENCE, run

ROWS = list(csv.DictReader((REFERENCE / "expected.csv").read_text().splitlines()))
CASES = [
    pytest.param(row, engine, id=f"{line}-{row['task']}-{row['learner']}-{engine}")
    for line, row in enumerate(ROWS, start=2)
    for engine in ("lanes", "arrays", "numpy")
    if row["alpha"] or engine != "lanes"
]


@pytest.mark.parametrize(("row", "engine"), CASES)
def test_reference_row(row, engine):
    task, name = row["task"], row["learner"]
    keys = {key: row[key] for key in LEARNERS[name].keys} | {"task.log": REFERENCE / f"{task}_log.csv"}
    if task == "collision":
        keys["task.features"] = REFERENCE / "collision_features.csv"
    results = run(task=task, learner=name, every=500, engine=engine, metrics=["rmsve"], **keys)
    tolerance = 1e-9 if row["alpha"] else 1e-6
    expected = [float(row[f"rmsve_at_{step}"]) for step in (500, 1000, 1500)]
    assert results.curves["mean"][1:4].tolist() == pytest.approx(expected, rel=tolerance)
    if row["rmsve_auc"]:
        assert results.summary.auc.item() == pytest.approx(float(row["rmsve_auc"]), rel=tolerance)
