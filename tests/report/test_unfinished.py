"""A report of a folder whose command is still running draws what there is, and leaves that command alone."""

import threading
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import rlrun
from rlrun import api
from rlrun.results.folder import claimed
from rlrun.results.manifest import Manifest
from rlrun.results.so_far import SoFar
from rlrun.results.store import Store, state_name
from rlrun.sweep import local
from rlrun.training.prediction.problem import Prediction

OUT = Path("out")
KEYS = {"learner": "td", "alpha": [0.01, 0.02], "runs": 4, "steps": 30, "every": 10, "threads": 1, "plots": False}
POINTS = np.array([0, 10, 20, 30])
NAN = np.nan


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    def init(problem, *arguments, init=Prediction.__init__, **keywords):
        init(problem, *arguments, **keywords)
        problem.runs_per_chunk = 2
        problem.settings_per_chunk = 1

    monkeypatch.setattr(Prediction, "__init__", init)


def interrupted(chunks, monkeypatch, **keys):
    """Leave a folder with so many chunks, and return its first job."""

    def compute(chunk, *arguments, compute=local.compute, **keywords):
        if len(list(OUT.glob("store/*/runs-*"))) >= chunks:
            raise KeyboardInterrupt
        return compute(chunk, *arguments, **keywords)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(local, "compute", compute)
        rlrun.run(out=OUT, **KEYS | keys)
    return Manifest.read(OUT).jobs[0]


def save(job, alpha, runs, curves, fresh=False):
    settings = job.settings[job.settings[:, job.parameters.index("alpha")] == alpha]
    reached = POINTS[~np.isnan(curves).any(axis=0)].max(initial=0)
    arrays = {"settings": settings, "time": reached, "rmsve.points": POINTS, "rmsve.curve": np.array([curves])}
    Store(OUT).put(job.key, state_name(runs, fresh, settings), arrays)


def test_each_run_counts_once_at_the_points_that_it_has_reached(monkeypatch):
    job = interrupted(1, monkeypatch)
    save(job, 0.01, range(1), [[9, 9, 9, NAN]])  # its chunk has been stored since
    save(job, 0.01, range(2, 4), [[1, 2, NAN, NAN], [3, NAN, NAN, NAN]])
    save(job, 0.01, range(2, 3), [[1, 2, 5, NAN]])
    save(job, 0.02, range(1), [[9, 9, 9, 9]], fresh=True)
    data = SoFar(Manifest.read(OUT), Store(OUT))
    assert data.under_way.tolist() == [0]
    assert data.runs_begun.tolist() == [4, 0]
    first_two = 2 * rlrun.run(**KEYS | {"alpha": 0.01, "runs": 2}).curves["mean"].to_numpy()
    points, mean = data.curve_so_far(0, "rmsve")
    assert points.tolist() == POINTS.tolist()
    assert mean == pytest.approx((first_two + np.array([4, 2, 5, 0])) / [4, 3, 3, 2])


def test_a_state_that_vanishes_is_left_out(monkeypatch):
    job = interrupted(1, monkeypatch)
    save(job, 0.02, range(1), [[1, 1, NAN, NAN]])
    listed = Store(OUT).states(job.key)
    Store(OUT).remove(job.key, listed[0].name)
    monkeypatch.setattr(Store, "states", lambda *arguments: listed)
    assert SoFar(Manifest.read(OUT), Store(OUT)).runs_begun.tolist() == [2, 0]


@pytest.mark.parametrize("curve", [[1, 0.5, NAN, NAN], [1, NAN, NAN, NAN], [NAN] * 4, [1, np.inf, np.inf, NAN]])
def test_with_only_a_state_it_draws_that_and_writes_no_table(curve, cli, monkeypatch):
    job = interrupted(0, monkeypatch)
    save(job, 0.02, range(1), [curve])
    being_written = OUT / "store" / job.key / ".1234.partial"
    with claimed(OUT):
        being_written.touch()
        assert "No setting is finished yet" in cli("report", OUT)
    assert being_written.exists()
    assert "plots/unfinished_rmsve.png" in (OUT / "report.html").read_text(encoding="utf-8")
    assert (OUT / "plots/unfinished_rmsve.pdf").exists()
    assert not list(OUT.glob("*.csv"))


def test_with_nothing_stored_it_says_so(cli, monkeypatch):
    interrupted(0, monkeypatch)
    assert "2 of its 2 settings are missing runs" in cli("report", OUT)
    assert "<img" not in (OUT / "report.html").read_text(encoding="utf-8")


def test_an_unfinished_setting_is_in_no_table_and_its_figure_goes_at_the_end(cli, monkeypatch):
    interrupted(3, monkeypatch)
    cli("report", OUT)
    for table in ("summary", "curves", "runs", "best"):
        assert set(pd.read_csv(OUT / f"{table}.csv").alpha) == {0.01}
    assert {"curves_rmsve.png", "unfinished_rmsve.png"} <= {path.name for path in OUT.glob("plots/*")}
    rlrun.run(out=OUT, **KEYS)
    assert not list(OUT.glob("plots/unfinished*"))
    assert "nfinished" not in (OUT / "report.html").read_text(encoding="utf-8").partition("Provenance")[0]


def test_a_slow_report_never_overwrites_the_commands_final_files(monkeypatch):
    """The command begins before the report, and ends its work while the report is holding older results."""
    has_read = threading.Event()
    may_write = threading.Event()
    report = threading.Thread(target=api.publish_as_it_is, args=[OUT])

    def write_tables(results, folder, write_tables=api.write_tables):
        if threading.current_thread() is report:
            has_read.set()
            may_write.wait(60)
        write_tables(results, folder)

    def compute(chunk, *arguments, compute=local.compute, **keywords):
        if len(list(OUT.glob("store/*/runs-*"))) == 2 and not has_read.is_set():
            report.start()
            has_read.wait(60)
        return compute(chunk, *arguments, **keywords)

    def let_it_write(seconds):
        """Only a command that waits for the report lets it go first."""
        may_write.set()
        time.sleep(seconds)

    monkeypatch.setattr(api, "write_tables", write_tables)
    monkeypatch.setattr(local, "compute", compute)
    monkeypatch.setattr("rlrun.results.lock.time", SimpleNamespace(monotonic=time.monotonic, sleep=let_it_write))
    rlrun.run(out=OUT, **KEYS)
    may_write.set()
    report.join()
    assert has_read.is_set()
    assert pd.read_csv(OUT / "summary.csv").alpha.tolist() == [0.01, 0.02]
    assert "is unfinished" not in (OUT / "report.html").read_text(encoding="utf-8")
