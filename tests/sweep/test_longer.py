"""The same folder with more steps or episodes ends as a new folder would, and loses nothing on the way."""

import itertools
import shutil
from pathlib import Path

import pandas as pd
import pytest

import rlrun
from rlrun.results.manifest import Manifest
from rlrun.results.store import Store, state_name
from rlrun.sweep import local
from tests.helpers import REFERENCE, assert_same_numbers

SWEEP = {"learner": ["td", "gtd"], "alpha": [0.01, 0.02], "runs": 2, "plots": False, "threads": 1}
CLIFF = {"task": "cliff", "alpha": [0.25, 0.5], "runs": 2, "metrics": ["return", "evaluation_return"], "plots": False}
LOG = {"learner": "td", "task.log": str(REFERENCE / "collision_log.csv"), "runs": 1, "plots": False}
LEARNER = """
from typing import NamedTuple
from rlrun.learners import Weights, td_error

class State(NamedTuple):
    w: Weights

def own(s: State, t, p) -> State:
    return State(s.w + 1 * p.alpha * t.rho * td_error(s.w, t) * t.x)
"""


def files(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("[!.]*.*")}


def stored_keys(folder="out"):
    return {path.name for path in Path(folder, "store").iterdir()}


def leave_a_state(job, folder="out"):
    """Of a run that no command asks for, so that nothing tries to go on from it."""
    settings = job.settings[:1]
    Store(Path(folder)).put(job.key, state_name(range(99, 100), False, settings), {"settings": settings})


@pytest.mark.parametrize(
    ("keys", "short", "long"),
    [
        (SWEEP, {"steps": 60}, {"steps": 100}),
        (SWEEP, {"steps": 60, "every": 10}, {"steps": 100, "every": 25}),
        (CLIFF, {"episodes": 6, "agent.evaluate_every": 2}, {"episodes": 12, "agent.evaluate_every": 4}),
        (LOG, {"steps": 20}, {"steps": 50}),
    ],
)
def test_it_ends_with_the_tables_of_a_new_folder_and_keeps_the_shorter_ones_aside(keys, short, long):
    before = rlrun.run(out="out", **keys, **short)
    tables = [before.summary, before.curves, before.runs, before.best]
    leave_a_state(before.manifest.jobs[0])
    rlrun.run(out="out", **keys, **long)
    rlrun.run(out="new", **keys, **long)
    for table in Path("new").glob("*.csv"):
        assert Path("out", table.name).read_bytes() == table.read_bytes()
    assert stored_keys() == stored_keys("new")

    aside = rlrun.load("out/superseded/1")
    for now, then in zip([aside.summary, aside.curves, aside.runs, aside.best], tables, strict=True):
        pd.testing.assert_frame_equal(now, then, check_exact=True)
    assert not list(Path("out/superseded").rglob("state-*"))


def test_the_folders_other_settings_are_made_longer_and_other_tasks_stay():
    rlrun.run(out="out", task=["collision", "random_walk"], steps=60, **SWEEP)
    results = rlrun.run(out="out", steps=100, **SWEEP | {"alpha": 0.04})
    expected = rlrun.run(steps=100, **SWEEP | {"alpha": [0.01, 0.02, 0.04]})
    on_collision = results.summary.query("task == 'collision'").reset_index(drop=True)
    pd.testing.assert_frame_equal(on_collision, expected.summary, check_exact=True)
    assert results.curves.groupby("task").step.max().to_dict() == {"collision": 100, "random_walk": 60}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"steps": 50}, r"steps is 60 there and 50 here \(runs can be made longer, but not shorter\)"),
        ({"steps": 100, "learner": "td"}, r"learner=gtd .* would be left at 60 steps \(learner is gtd there and td"),
        ({"steps": 100, "seed": 1}, "seed is 0 there and 1 here"),
        ({"episodes": 100}, "steps is 60 there and unset here"),
        ({"steps": 60, "every": 30}, "every is unset there and 30 here"),
    ],
)
def test_what_is_not_the_same_job_made_longer_is_refused(keys, message):
    rlrun.run(out="out", steps=60, **SWEEP)
    before = files("out")
    with pytest.raises(rlrun.InputError, match=message):
        rlrun.run(out="out", **SWEEP | keys)
    assert files("out") == before


def test_a_sweep_over_steps_keeps_the_lengths_that_it_names():
    rlrun.run(out="out", steps=[40, 60], **SWEEP)
    results = rlrun.run(out="out", steps=[40, 100], **SWEEP)
    assert_same_numbers(results, rlrun.run(steps=[40, 100], **SWEEP))
    assert rlrun.load("out/superseded/1").curves.step.max() == 60
    keys = {(job.config["learner"], job.length): job for job in results.manifest.jobs}
    assert keys["td", 100].continues == [keys["td", 40].key]
    assert keys["td", 40].continues == []


def test_an_interruption_at_any_write_leaves_a_true_folder_that_goes_on(monkeypatch):
    keys = SWEEP | {"learner": "td"}
    short = rlrun.run(out="short", steps=60, **keys)
    (short_job,) = short.manifest.jobs
    leave_a_state(short_job, "short")
    long = rlrun.run(steps=100, **keys)
    computed = []

    def compute(chunk, *arguments, compute=local.compute, **keywords):
        computed.append((chunk.job.continues, len(Store(Path("out")).states(short_job.key))))
        return compute(chunk, *arguments, **keywords)

    monkeypatch.setattr(local, "compute", compute)
    for kept in itertools.count():
        shutil.rmtree("out", ignore_errors=True)
        shutil.copytree("short", "out")
        if not is_interrupted(kept, monkeypatch, steps=100, **keys):
            break
        results = rlrun.load("out")
        if Manifest.read(Path("out")).jobs[-1].length == 100 and not results.dataset.unfinished:
            assert_same_numbers(results, long)
            break
        assert set(short.summary.auc) <= set(results.summary.auc) <= {*short.summary.auc, *long.summary.auc}
        assert_same_numbers(rlrun.run(out="out", steps=100, **keys), long)
        assert_same_numbers(rlrun.load("out/superseded/1"), short)
    assert kept > 5
    assert computed
    assert all(seen == ([short_job.key], 1) for seen in computed)


def is_interrupted(kept, monkeypatch, **keys):
    """Run into `out`, with Ctrl-C once so many files have been written."""
    written = itertools.count()

    def replace(source, target, replace=Path.replace):
        if next(written) >= kept:
            raise KeyboardInterrupt
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace)
        try:
            rlrun.run(out="out", **keys)
        except KeyboardInterrupt:
            return True
    return False


def test_a_failure_keeps_the_shorter_job_for_the_next_command(monkeypatch):
    keys = SWEEP | {"learner": "td"}
    (short,) = rlrun.run(out="out", steps=60, **keys).manifest.jobs

    def compute(chunk, *arguments, compute=local.compute, **keywords):
        if chunk.fresh:
            raise MemoryError
        return compute(chunk, *arguments, **keywords)

    with monkeypatch.context() as patch:
        patch.setattr(local, "compute", compute)
        with pytest.raises(rlrun.JobsFailed):
            rlrun.run(out="out", steps=100, **keys)
    results = rlrun.load("out")
    assert results.summary.steps.tolist() == [60, 60, 100, 100]
    assert results.manifest.jobs[1].continues == [short.key]
    assert_same_numbers(rlrun.run(out="out", steps=150, **keys), rlrun.run(steps=150, **keys))
    assert len(stored_keys()) == 1


def test_an_edited_learner_goes_on_from_no_state(monkeypatch):
    Path("mine/learner").mkdir(parents=True)
    Path("mine/learner/own.py").write_text(LEARNER)
    Path("mine/learner/own.yaml").write_text("update: own.py:own\nalpha: 0.01\n")
    keys = SWEEP | {"learner": ["own", "td"], "config_dir": "mine"}
    _, short_td = rlrun.run(out="out", steps=60, **keys).manifest.jobs
    Path("mine/learner/own.py").write_text(LEARNER.replace("1 * p", "2 * p"))
    assert is_interrupted(8, monkeypatch, steps=100, **keys)
    continues = {job.config["learner"]: job.continues for job in Manifest.read(Path("out")).jobs if job.length == 100}
    assert continues == {"own": [], "td": [short_td.key]}
    assert_same_numbers(rlrun.run(out="out", steps=100, **keys), rlrun.run(steps=100, **keys))


def test_a_job_with_only_states_is_continued_and_never_stands_in_the_way(monkeypatch):
    keys = SWEEP | {"learner": "td"}
    assert is_interrupted(1, monkeypatch, steps=60, **keys)
    (short,) = Manifest.read(Path("out")).jobs
    leave_a_state(short)
    assert is_interrupted(1, monkeypatch, steps=10_000, **keys)
    _, mistyped = Manifest.read(Path("out")).jobs
    assert mistyped.continues == [short.key]
    leave_a_state(mistyped)
    assert_same_numbers(rlrun.run(out="out", steps=100, **keys), rlrun.run(steps=100, **keys))
    assert short.key not in stored_keys()
    assert not Path("out/superseded").exists()


def test_a_merge_copies_the_saved_states(cli):
    (job,) = rlrun.run(out="a", steps=60, **SWEEP | {"learner": "td"}).manifest.jobs
    rlrun.run(out="b", steps=60, **SWEEP | {"learner": "gtd"})
    leave_a_state(job, "a")
    cli("merge", "a", "b", "out=out", "plots=false")
    assert Store(Path("out")).states(job.key) == Store(Path("a")).states(job.key) != []
