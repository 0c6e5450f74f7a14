"""What worked with release f391168 still works, and gives the same numbers. See tests/release/record.py.

Control gives them within sampling error, and keeps the digits that it has had since its random numbers changed.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rlrun
from tests.release import commands, observe

THEN = observe.read(observe.RECORDING)
DIGITS = THEN["exact"] | observe.read(observe.CONTROL_RECORDING)
MARK = 1 + 1e-6
POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


@pytest.fixture(autouse=True)
def users_files(in_empty_folder):
    observe.copy_files()


def assert_same(now, then, where):
    """Lists of texts, or of numbers. None stands for an empty cell."""
    if any(isinstance(value, str) for value in then):
        assert now == then, where
    else:
        assert len(now) == len(then), where
        np.testing.assert_allclose(np.array(now, float), np.array(then, float), rtol=1e-9, atol=1e-9, err_msg=where)


def assert_same_tables(now, then):
    for table, columns in then.items():
        assert [name for name in now[table] if name in columns] == list(columns), table
        for name, values in columns.items():
            assert_same(now[table][name], values, f"{table}.{name}, of the settings {columns['setting_id']}")


def assert_same_columns(results, then):
    for table, columns in then.items():
        assert [column for column in getattr(results, table) if column in columns] == columns


def assert_same_means(now, then):
    """There are nearly 500 such means in all, so five standard errors leave a false alarm unlikely."""
    for key, (mean, variance, runs) in then.items():
        new_mean, new_variance, new_runs = now[key]
        error = np.sqrt(variance / runs + new_variance / new_runs)
        assert new_mean == pytest.approx(mean, abs=5 * error + 1e-9), key


@pytest.mark.parametrize("name", commands.EXACT)
def test_a_command_gives_the_same_tables_and_weights(name):
    results, then = observe.run(commands.EXACT[name]), DIGITS[name]
    assert_same_tables(observe.tables_of(results), then["tables"])
    details = observe.details_of(results)
    for key, array in then["details"].items():
        assert details[key]["shape"] == array["shape"], key
        assert_same(details[key]["entries"], array["entries"], key)

    if name in THEN["control"]:
        assert_same_columns(results, THEN["control"][name]["columns"])
        assert_same_means(observe.many_runs_of(commands.EXACT[name]), THEN["control"][name]["areas"])


def test_a_task_from_arrays_gives_the_same_tables():
    assert_same_tables(observe.tables_of(observe.arrays_task()), THEN["arrays"])


@pytest.mark.parametrize("name", commands.SAMPLED)
def test_a_simulated_task_scores_the_same_within_sampling_error(name):
    (command, runs), then = commands.SAMPLED[name], THEN["sampled"][name]
    results = observe.run(command, runs=runs, fresh_runs=0)
    assert list(results.summary.setting_id) == then["setting_id"]
    assert_same_columns(results, then["columns"])
    error = np.std(then["auc"], ddof=1) * np.sqrt(1 / runs + 1 / len(then["auc"]))
    assert results.runs.auc.mean() == pytest.approx(np.mean(then["auc"]), abs=4 * error)


def test_the_targets_give_the_same_returns():
    for name, values in observe.returns().items():
        assert_same(values, THEN["returns"][name], name)


def test_every_public_name_takes_the_calls_that_it_took():
    names = observe.public_names()
    assert not THEN["names"].keys() - names.keys()
    for name, then in THEN["names"].items():
        if then is None:
            continue
        now = {one["name"]: one for one in names[name]}
        positional = [one["name"] for one in then if one["kind"] in POSITIONAL]
        assert list(now)[: len(positional)] == positional, name
        for old in then:
            new = now.pop(old["name"])
            assert new["kind"] in (old["kind"], "POSITIONAL_OR_KEYWORD"), (name, old)
            assert old["default"] in (None, new["default"]), (name, old)
        assert all(new["default"] is not None or new["kind"].startswith("VAR") for new in now.values()), name


@pytest.fixture
def folder():
    """The release's folder with every stored area a little too large, so that a recomputed row shows."""
    folder = shutil.copytree(observe.HERE / "folder", Path("folder"))
    for path in folder.glob("store/*/*.npz"):
        with np.load(path) as archive:
            arrays = {name: archive[name] * MARK if name.endswith(".auc") else archive[name] for name in archive}
        np.savez(path, **arrays)
    return folder


def areas(runs):
    return pd.DataFrame(runs).set_index(["setting_id", "metric", "run"]).auc.sort_index()


def assert_areas(results, expected):
    pd.testing.assert_series_equal(areas(results.runs), expected.sort_index(), rtol=1e-9, atol=0)


def test_a_folder_opens_with_the_same_tables():
    assert_same_tables(observe.tables_of(rlrun.load(observe.HERE / "folder")), THEN["folder"])


def test_an_interrupted_folder_resumes_and_computes_only_what_it_lacks(folder):
    then = THEN["folder"]
    for path in folder.glob("store/*/*.npz"):
        with np.load(path) as archive:
            is_gemetds = "emphasis_error.auc" in archive
        if is_gemetds:
            path.unlink()
    results = observe.run(commands.FOLDER_PREDICTION, out=folder, plots=False)

    runs, best = pd.DataFrame(then["runs"]), pd.DataFrame(then["best"]).set_index("setting_id")
    runs.loc[runs.learner != "gemetd", "auc"] *= MARK
    best.loc[best.learner != "gemetd", "fresh"] *= MARK
    assert_areas(results, areas(runs))
    assert results.best.set_index("setting_id").fresh.to_dict() == pytest.approx(best.fresh.to_dict(), rel=1e-9)


def test_a_folder_widens_and_keeps_every_row(folder):
    expected = areas(THEN["folder"]["runs"]) * MARK
    for command in (
        commands.FOLDER_PREDICTION.replace("alpha=", "alpha=0.005,").replace("learner=", "learner=td,"),
        commands.FOLDER_CONTROL.replace("alpha=", "alpha=0.125,"),
    ):
        added = areas(observe.run(command).runs).drop(expected.index, errors="ignore")
        assert len(added)
        expected = pd.concat([expected, added])
        assert_areas(observe.run(command, out=folder, plots=False), expected)
    assert_areas(rlrun.load(folder), expected)
