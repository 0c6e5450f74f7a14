"""Nothing is lost, and however a sweep is split up, its numbers are the same."""

import errno
import subprocess
import time
from pathlib import Path

import pytest

import rlrun
from rlrun.results.folder import claimed, new_folder
from rlrun.results.store import Store
from rlrun.sweep.workers import usable_cores
from rlrun.training.prediction.problem import Prediction
from tests.helpers import COMMAND, assert_same_numbers, shell
from tests.processes import KILLED, NEEDS_SIGNALS, interruptible, press_ctrl_c

# Twelve chunks, so that a signal after the second comes well before the end.
LONG = ("learner=td", "alpha=2**-12..2**-4", "steps=500000", "runs=24", "fresh_runs=2", "plots=false")
SMALL = ("learner=td", "steps=300", "plots=false")


def chunks(folder="out"):
    return {path: path.stat().st_mtime_ns for path in Path(folder).glob("store/*/runs-*.npz")}


@pytest.fixture(scope="module")
def uninterrupted():
    return rlrun.run(*LONG)


@pytest.mark.parametrize(("ending", "status"), [(subprocess.Popen.kill, KILLED), (press_ctrl_c, 130)])
def test_a_killed_sweep_resumes_to_the_same_numbers(uninterrupted, ending, status):
    with interruptible([*COMMAND, *LONG, "threads=1", "out=out"], stderr=subprocess.PIPE, text=True) as process:
        while len(chunks()) < 2 and process.poll() is None:
            time.sleep(0.005)
        ending(process)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == status
    kept = chunks()
    assert_same_numbers(rlrun.run(*LONG, out="out"), uninterrupted)
    assert kept.items() < chunks().items()


def test_a_full_disk_stops_the_sweep_and_keeps_what_is_done(uninterrupted, cli, monkeypatch):
    def put_until_full(store, *arguments, put=Store.put):
        if len(chunks()) >= 2:
            raise OSError(errno.ENOSPC, "No space left on device")
        put(store, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Store, "put", put_until_full)
        assert "No space left on device. Finished work is kept" in cli(*LONG, "out=out", status=1)
    assert "Resuming" in cli(*LONG, "out=out")
    assert_same_numbers(rlrun.load("out"), uninterrupted)


def test_a_wider_grid_does_only_what_is_missing(cli):
    cli(*SMALL, "alpha=[0.01,0.02]", "runs=5", "out=out")
    assert "Resuming: 10 of 15 runs" in cli(*SMALL, "alpha=[0.01,0.02,0.04]", "runs=5", "out=out")
    assert_same_numbers(rlrun.load("out"), rlrun.run(*SMALL, alpha=[0.01, 0.02, 0.04], runs=5))


def test_runs_can_be_added():
    rlrun.run(*SMALL, runs=5, out="out")
    assert_same_numbers(rlrun.run(*SMALL, runs=251, out="out"), rlrun.run(*SMALL, runs=251))


@pytest.mark.parametrize(
    ("word", "message"), [("steps=200", "steps is 300 there and 200 here"), ("seed=1", "seed is 0")]
)
def test_an_incompatible_folder_is_left_alone(cli, word, message):
    cli(*SMALL, "runs=2", "out=out")
    before = {path: path.read_bytes() for path in Path("out").rglob("[!.]*.*")}
    assert message in cli(*SMALL, "runs=2", word, "out=out", status=2)
    assert before == {path: path.read_bytes() for path in Path("out").rglob("[!.]*.*")}


def test_a_folder_of_other_files_is_left_alone(cli):
    Path("summary.csv").write_text("mine")
    assert "not a results folder" in cli(*SMALL, "out=.", status=2)
    assert Path("summary.csv").read_text(encoding="utf-8") == "mine"


def test_two_commands_never_share_a_folder():
    assert len({new_folder("same") for _ in range(3)}) == 3
    with claimed(Path("out")):
        assert "Another rlrun command" in shell(*SMALL, "out=out").stderr


def test_failed_jobs_are_all_listed_and_do_not_stop_the_others(cli, monkeypatch):
    def run_or_fail(problem, *arguments, run=Prediction.start):
        if problem.learner.name != "td":
            raise MemoryError("too large")
        return run(problem, *arguments)

    monkeypatch.setattr(Prediction, "start", run_or_fail)
    text = cli("-m", "learner=gtd,td,etd", "steps=300", "runs=2", "plots=false", "out=out", status=1)
    assert "2 of 3 jobs failed" in text
    assert all(f"learner={name} " in text for name in ("gtd", "etd"))
    assert rlrun.load("out").summary.learner.tolist() == ["td"]


@pytest.mark.parametrize("launcher", ["joblib", pytest.param("submitit_local", marks=NEEDS_SIGNALS)])
def test_a_launcher_gives_the_local_numbers(launcher):
    words = ("learner=gtd", "alpha=2**-12..2**-3", "eta=2**-8..2**7", "runs=4", "steps=300")
    done = shell("-m", *words, f"hydra/launcher={launcher}", "shards=2", "plots=false", "out=out")
    assert done.returncode == 0, done.stderr
    assert len(chunks()) > 1
    assert_same_numbers(rlrun.load("out"), rlrun.run(*words))


def test_the_slurm_config_composes(cli):
    assert "Nothing was run" in cli("--dry-run", "hydra/launcher=slurm", "hydra.launcher.partition=cpu", "shards=4")


def test_threads_respect_a_slurm_allocation(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert usable_cores() == 1
