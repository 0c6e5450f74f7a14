"""Each learner's errors on logged trajectories, against numbers that this code did not produce."""

import csv
from pathlib import Path

import pytest

from rlrun.tasks.baird import baird
from rlrun.tasks.collision import collision
from rlrun.tasks.rooms import hv_rooms, rooms
from tests.problems import defaults, problem, scores

FOLDER = Path(__file__).parent / "reference"
ROWS = list(csv.DictReader((FOLDER / "expected.csv").read_text().splitlines()))
TASKS = {build.__name__: build() for build in (collision, rooms, hv_rooms, baird)}
CASES = [
    pytest.param(row, engine, id=f"{line}-{row['task']}-{row['learner']}-{engine}")
    for line, row in enumerate(ROWS, start=2)
    for engine in ("lanes", "arrays", "numpy")
    if row["alpha"] or engine != "lanes"
]


@pytest.mark.parametrize(("row", "engine"), CASES)
def test_reference_row(row, engine):
    task, name = row["task"], row["learner"]
    features = str(FOLDER / "collision_features.csv") if task == "collision" else None
    log = str(FOLDER / f"{task}_log.csv")
    built = problem(TASKS[task], name, features=features, log=log, every=500, engine=engine)
    found = scores(built, **{key: float(row[key]) for key in defaults(name)})
    tolerance = 1e-9 if row["alpha"] else 1e-6
    expected = [float(row[f"rmsve_at_{step}"]) for step in (500, 1000, 1500)]
    assert found.curve[0, 0, 1:4] == pytest.approx(expected, rel=tolerance)
    if row["rmsve_auc"]:
        assert found.auc.item() == pytest.approx(float(row["rmsve_auc"]), rel=tolerance)
