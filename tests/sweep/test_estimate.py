"""The estimate of time and memory. A clock that counts work stands in for the real one."""

import re
from types import SimpleNamespace

import numpy as np
import pytest

from rlrun.sweep import sample
from tests.helpers import run

SWEEP = ["learner=td", "alpha=[0.01,0.02]", "runs=40", "threads=1"]


@pytest.fixture
def work(monkeypatch):
    """A run takes 10 ms to set up, and 10 µs and 100 bytes for each step of each setting. Nothing is learned."""
    done = SimpleNamespace(seconds=0.0)

    def compute(chunk, problem, halt):
        steps = problem.points[-1] * len(chunk.settings)
        done.seconds += len(chunk.runs) * (0.01 + 1e-5 * steps)
        return {"held": np.empty(100 * steps, np.uint8)}

    monkeypatch.setattr(sample, "compute", compute)
    clocks = SimpleNamespace(thread_time=lambda: done.seconds, perf_counter=lambda: done.seconds)
    monkeypatch.setattr(sample, "time", clocks)
    return done


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (["steps=10000"], "about 17 s of learning on 1 core"),  # 40 × 0.21 s, and 80 × 0.11 s for the best
        (["steps=1000000"], "about 20 minutes"),  # 40 × 20 s, and 41 × 10 s
        (["steps=1000000", "threads=4", "fresh_runs=0"], "about 4 minutes of learning on 4 cores"),  # 800 / 4 + 10 s
        (["steps=1000000", "hydra/launcher=joblib"], "about 20 minutes on one core of this machine"),
        (["steps=1000000", f"seed={list(range(30))}"], "about 10 hours"),
    ],
)
def test_a_dry_run_gives_the_time_from_a_small_part_of_the_work(work, cli, keys, expected):
    assert expected in cli("--dry-run", *SWEEP, *keys)
    assert work.seconds < 6


def test_one_long_job_among_many_is_not_missed(work, cli):
    text = cli("--dry-run", *SWEEP, "fresh_runs=0", f"steps={[*range(200, 230), 10_000_000]}")
    assert "about 2 hours" in text  # 40 × 200 s


def test_memory_counts_each_thread(work, cli, monkeypatch):
    monkeypatch.setattr("rlrun.sweep.estimate._held_bytes", lambda: 2e9)  # the real one depends on earlier tests
    texts = [cli("--dry-run", *SWEEP, "steps=50000000", f"threads={threads}") for threads in (1, 3)]
    one, three = (float(re.search(r"(\d+) GB of memory", text)[1]) for text in texts)
    assert (one, three) == (12, 32)


def test_only_a_long_command_begins_with_an_estimate_and_its_numbers_stay(monkeypatch, capsys):
    keys = {"learner": "td", "runs": 8, "steps": 4000}
    short = run(**keys)
    assert "Estimate" not in capsys.readouterr().err
    monkeypatch.setattr("rlrun.sweep.estimate.LONG_SECONDS", 0)
    assert run(**keys).runs.equals(short.runs)
    assert "Estimate: under a second" in capsys.readouterr().err


def test_work_as_short_as_the_main_command_takes_no_sample(monkeypatch):
    sampled = []
    monkeypatch.setattr(sample, "compute", lambda *arguments: sampled.append(arguments))
    run(learner="td", task="collision")
    assert not sampled


def test_finished_work_is_not_counted(cli):
    run(learner="td", runs=2, steps=100, out="out")
    assert "All of its runs are done" in cli("--dry-run", "learner=td", "runs=2", "steps=100", "out=out")


def test_a_sample_that_fails_is_reported(cli, monkeypatch):
    monkeypatch.setattr(sample, "compute", lambda *_: 1 / 0)
    assert re.search(r"failed: .*ZeroDivisionError", cli("--dry-run", "learner=td"))
