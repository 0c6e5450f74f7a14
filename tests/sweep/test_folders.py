"""A folder never mixes results of different code, data or variables, and never passes for finished when it is not."""

import itertools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rlrun
from tests.helpers import run, shell

pytestmark = pytest.mark.filterwarnings("ignore:.*Overriding")

ENVIRONMENTS = """
import functools
import importlib
import os
import tempfile
import threading
import time
from pathlib import Path

import gymnasium as gym

PAY_ON_IMPORT = os.environ.get("PAY", 1)

class OneStep(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, float(self.pay()), True, False, {}

@functools.cache
def read_once():
    return Path("mine/pay.txt").read_text(encoding="utf-8")

@functools.cache
def wait_once():
    time.sleep(1)

class LateFile(OneStep):
    def pay(self):
        return Path(__file__).with_name("pay.txt").read_text(encoding="utf-8")

class CachedFile(OneStep):
    def pay(self):
        return read_once()

class ComputedImport(OneStep):
    def pay(self):
        return importlib.import_module("level_" + "one").PAY

class Forked(OneStep):
    def pay(self):
        if os.getpid() != int(os.environ["COMMAND"]):
            return Path("mine/pay.txt").read_text(encoding="utf-8")
        if threading.current_thread() is not threading.main_thread():
            wait_once()
        return 1

class Scratch(OneStep):
    def pay(self):
        with tempfile.NamedTemporaryFile("w", dir=".", delete=False) as file:  # or Windows could not open it again
            file.write("1")
        pay = Path(file.name).read_text(encoding="utf-8")
        Path(file.name).unlink()
        return pay

class EditedMeanwhile(OneStep):
    def pay(self):
        pay = Path("mine/pay.txt").read_text(encoding="utf-8")
        Path("mine/next.txt").exists() and os.replace("mine/next.txt", "mine/pay.txt")
        return pay

class Variable(OneStep):
    def pay(self):
        return os.environ.get("PAY", 1)

class VariableOnImport(OneStep):
    def pay(self):
        return PAY_ON_IMPORT

for kind in OneStep.__subclasses__():
    gym.register(f"{kind.__name__}-v0", kind)
"""
LEARNER = """
from typing import NamedTuple
from rlrun.learners import Parameters, Transition, Weights, td_error

class State(NamedTuple):
    w: Weights

def own(s: State, t: Transition, p: Parameters) -> State:
    return State(s.w + 1 * p.alpha * t.rho * td_error(s.w, t) * t.x)
"""
EDITS = {
    "LateFile": ("mine/pay.txt", "100", "the file pay.txt"),
    "CachedFile": ("mine/pay.txt", "100", "the file pay.txt"),
    "ComputedImport": ("mine/level_one.py", "PAY = 9\n", "the module level_one"),
}
SAME = "has the same scores"
BRIEF = {"steps": 50, "runs": 2, "plots": False, "threads": 1, "out": "out"}


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def forget_modules():
    for name in ("paying", "level_one"):
        sys.modules.pop(name, None)


@pytest.fixture(autouse=True)
def project(in_empty_folder, monkeypatch, tmp_path):
    write("project/mine/paying.py", ENVIRONMENTS)
    write("project/mine/pay.txt", "1")
    write("project/mine/level_one.py", "PAY = 1\n")
    write("project/mine/learner/own.py", LEARNER)
    write("project/mine/learner/own.yaml", "update: own.py:own\nalpha: 0.01\n")
    monkeypatch.chdir("project")
    monkeypatch.syspath_prepend(tmp_path / "project" / "mine")
    yield
    forget_modules()


def paid(name, *overrides, **keys):
    """The mean return of an environment."""
    usual = {"episodes": 2, "runs": 2, "metrics": ["return"], "plots": False, "threads": 1, "out": "out"}
    return run(*overrides, task="gym", task__id=f"paying:{name}-v0", **usual | keys).summary.auc.mean()


def chunks(folder="out"):
    return {path: path.stat().st_mtime_ns for path in Path(folder).glob("store/*/*.npz")}


def notices(folder, text):
    return [notice for notice in rlrun.load(folder).notices if text in notice]


@pytest.mark.parametrize("name", EDITS)
def test_a_file_that_only_a_step_uses_is_checked_on_resume(name):
    file, text, label = EDITS[name]
    assert paid(name, out="earlier") == 1  # after this the process has the module, or the cached text
    assert paid(name) == 1
    before = chunks()
    assert paid(name) == 1
    write(file, text)
    for keys in ({"runs": 4}, {"learner": "tdrc"}):
        with pytest.raises(rlrun.InputError, match=rf"task=gym has changed \({label}\)"):
            paid(name, **keys)
    assert chunks() == before
    assert paid(name, out="new") == float(text.removeprefix("PAY ="))


@pytest.mark.parametrize("name", EDITS)
def test_such_a_file_is_kept_for_rerun_and_compared_by_merge(name, cli, tmp_path, monkeypatch):
    file, text, label = EDITS[name]
    paid(name, out=tmp_path / "a")
    write(file, text)
    paid(name, learner="tdrc", out=tmp_path / "b")
    monkeypatch.chdir(tmp_path)
    shutil.rmtree("project")
    assert label in cli("merge", "a", "b", "out=c", status=2)
    assert SAME in cli("rerun", "a", "out=again", "threads=1", "plots=false")
    assert rlrun.load("again").summary.auc.item() == 1


def test_a_copied_project_is_judged_by_its_own_files(tmp_path, monkeypatch):
    paid("LateFile")
    monkeypatch.chdir(shutil.copytree(".", tmp_path / "copy"))
    monkeypatch.syspath_prepend(tmp_path / "copy" / "mine")
    forget_modules()
    write("mine/pay.txt", "100")
    with pytest.raises(rlrun.InputError, match=r"the file pay\.txt"):
        paid("LateFile", runs=4)
    write("mine/pay.txt", "1")
    shutil.rmtree(tmp_path / "project")
    assert paid("LateFile", runs=4) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_a_file_that_only_a_forked_worker_reads_is_checked():
    """The command's own process does the first half second of the work."""
    code = "import os, sys, rlrun; os.environ['COMMAND'] = str(os.getpid()); rlrun.run(*sys.argv[1:])"
    words = ["task=gym", "task.id=paying:Forked-v0", "episodes=1", "metrics=[return]", "fresh_runs=0", "plots=false"]
    words += ["runs=1", "exploration.epsilon=[0.1,0.2,0.3,0.4,0.5,0.6]", "threads=2", "out=out"]
    subprocess.run([sys.executable, "-c", code, *words], env=os.environ | {"PYTHONPATH": "mine"}, check=True)
    assert list(Path("out/sources").glob("*/pay.txt"))
    write("mine/pay.txt", "100")
    with pytest.raises(rlrun.InputError, match=r"the file pay\.txt"):
        rlrun.run(*words)


def test_a_launchers_job_records_its_files_and_gets_the_variables():
    words = ["task=gym", "task.id=paying:ComputedImport-v0", "episodes=2", "runs=2", "metrics=[return]", "plots=false"]
    words += ["+hydra.job.env_set.PAY=10", "learner=[td,tdrc]", "fresh_runs=0", "out=out"]
    write("mine/level_one.py", "import os\nPAY = os.environ['PAY']\n")
    done = shell(
        *words, "hydra/launcher=joblib", "shards=2", env=os.environ | {"PYTHONPATH": str(Path("mine").absolute())}
    )
    assert done.returncode == 0, done.stderr
    assert rlrun.load("out").summary.auc.tolist() == [10, 10]
    assert list(Path("out/sources").glob("*/level_one.py"))
    write("mine/level_one.py", "PAY = 100\n")
    with pytest.raises(rlrun.InputError, match="the module level_one"):
        rlrun.run(*words)


def test_a_file_that_changes_during_the_sweep_stops_it():
    paid("EditedMeanwhile")
    before = chunks()
    write("mine/next.txt", "100")
    with pytest.raises(rlrun.JobsFailed, match=r"pay\.txt changed after the sweep began"):
        paid("EditedMeanwhile", runs=4)
    assert chunks() == before


def test_a_file_that_the_code_writes_itself_is_no_input():
    assert paid("Scratch") == paid("Scratch", runs=4) == 1


def test_a_metric_whose_file_has_changed_is_computed_anew():
    write(
        "mine/level_one.py",
        "def level(w):\n    with open('mine/pay.txt') as file:\n        return float(file.read())\n",
    )
    keys = BRIEF | {"learner": "td", "metrics": ["level_one.level"]}
    assert run(**keys).summary.auc.item() == 1
    write("mine/pay.txt", "100")
    assert run(**keys | {"runs": 4}).summary.auc.item() == 100
    assert rlrun.load("out/superseded/1").summary.auc.item() == 1


@pytest.mark.parametrize("name", ["Variable", "VariableOnImport"])
def test_a_variable_of_env_set_is_recorded(name, cli):
    assert paid(name, "+hydra.job.env_set.PAY=10") == 10
    assert "PAY" not in os.environ
    assert SAME in cli("rerun", "out", "out=again", "threads=1", "plots=false")
    assert rlrun.load("again").summary.auc.item() == 10
    for other in (["+hydra.job.env_set.PAY=100"], []):
        with pytest.raises(rlrun.InputError, match="the variable PAY"):
            paid(name, *other, runs=5)
    assert paid(name, "+hydra.job.env_set.PAY=10", runs=5) == 10
    assert paid(name, "+hydra.job.env_set.PAY=100", learner="tdrc", out="other") == 100
    assert "the variable PAY" in cli("merge", "out", "other", "out=both", status=2)


def test_a_copied_variable_is_recorded_without_its_value(monkeypatch):
    monkeypatch.setenv("PAY", "24681357")
    assert paid("Variable", "hydra.job.env_copy=[PAY]") == 24681357
    assert "24681357" not in Path("out/manifest.json").read_text(encoding="utf-8")
    monkeypatch.setenv("PAY", "2")
    with pytest.raises(rlrun.InputError, match="the variable PAY"):
        paid("Variable", "hydra.job.env_copy=[PAY]", runs=4)


def test_a_variable_costs_built_in_jobs_nothing():
    run(learner="td", **BRIEF)
    before = chunks()
    run("+hydra.job.env_set.PAY=10", learner="td", **BRIEF)
    assert chunks() == before


@pytest.mark.parametrize("override", ["hydra.job.env_set.PAY=1", "+hydra.job.env_set.PAY=${hydra.job.num}"])
def test_a_variable_that_cannot_be_set_is_refused(override):
    with pytest.raises(rlrun.InputError, match="one value for the whole command"):
        run(override, **BRIEF)


@pytest.mark.parametrize("config_dir", ["mine", ()])
def test_the_rows_of_an_edited_learner_leave_the_tables(config_dir):
    before = run(learner=["own", "td"], config_dir="mine", **BRIEF).summary
    assert set(run(learner="td", config_dir=config_dir, **BRIEF).best.learner) == {"own", "td"}
    write("mine/learner/own.py", LEARNER.replace("1 * p", "2 * p"))
    assert run(learner="td", config_dir=config_dir, **BRIEF).best.learner.tolist() == ["td"]
    assert rlrun.load("out").summary.learner.tolist() == ["td"]
    assert notices("out", "superseded")
    assert rlrun.load("out/superseded/1").summary.auc.item() == before.query("learner == 'own'").auc.item()


def kill_after(folder, kept, cli, monkeypatch, *words):
    """Run a command that is interrupted once it has stored some more chunks."""
    written = itertools.count()

    def replace(source, target, replace=Path.replace):
        has_scores = target.name.startswith(("runs-", "fresh-"))
        if has_scores and "superseded" not in target.parts and next(written) >= kept:
            raise KeyboardInterrupt
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace)
        cli(*words, f"out={folder}", status=130)


SWEEP = ["-m", "learner=td,etd,gtd", "alpha=0.01,0.02", "steps=50", "runs=2", "threads=1", "plots=false"]


def test_an_unfinished_sweep_says_how_much_is_missing(cli, monkeypatch):
    kill_after("out", 1, cli, monkeypatch, *SWEEP)
    missing = "unfinished: 4 of its 6 settings"
    text = cli("report", "out")
    assert missing in text
    assert "Widen the grid" not in text
    for file in ("report.html", "best.tex"):
        assert missing in Path("out", file).read_text(encoding="utf-8")
    assert missing in cli("rerun", "out", "out=again", "threads=1", "plots=false")
    assert missing in cli("merge", "out", "out", "out=merged", "plots=false")
    text = cli(*SWEEP, "out=out")
    assert "is unfinished" not in text + Path("out/report.html").read_text(encoding="utf-8")
    assert "Widen the grid" in text


@pytest.mark.parametrize(
    ("words", "message"),
    [(["runs=4"], "4 of its 6 settings"), (["alpha=0.04"], "2 of its 9 settings"), (["fresh_runs=4"], "last command")],
)
def test_an_unfinished_addition_is_told_too(words, message, cli, monkeypatch):
    cli(*SWEEP, "out=out")
    kill_after("out", 1, cli, monkeypatch, *SWEEP, *words)
    (notice,) = notices("out", "unfinished")
    assert message in notice


@pytest.mark.parametrize(
    "words",
    [["alpha=0.01,0.02,0.04", "gem_alpha=${alpha}"], ["alpha=interval(0,1)", "gem_alpha=interval(0,1)", "samples=3"]],
)
def test_settings_that_are_no_product_are_counted(words, cli, monkeypatch):
    words = [
        "-m",
        "learner=gemetd",
        "task=collision,random_walk",
        "steps=50",
        "runs=2",
        "threads=1",
        "plots=false",
        *words,
    ]
    kill_after("out", 1, cli, monkeypatch, *words)
    assert notices("out", "3 of its 6 settings")
    assert "unfinished" not in cli(*words, "out=out")


def test_old_rows_never_meet_new_ones_in_an_unfinished_folder(cli, monkeypatch):
    words = ["-cd", "mine", "-m", "steps=50", "runs=2", "threads=1", "plots=false"]
    cli(*words, "learner=own", "out=out")
    write("mine/learner/own.py", LEARNER.replace("1 * p", "2 * p"))
    kill_after("out", 1, cli, monkeypatch, *words, "learner=td,own")
    assert rlrun.load("out").summary.learner.tolist() == ["td"]
    assert notices("out", "1 of its 2 settings")


def test_damaged_side_files_stop_nothing_or_are_named(cli):
    words = ["-cd", "mine", "learner=own", "steps=50", "runs=2", "threads=1", "plots=false", "out=out"]
    cli(*words)
    shutil.copytree("out", "sound")
    (source,) = Path("out/sources").glob("*/own.py")
    source.write_text("damaged")
    write("out/plots/.drawn.json", "")
    write(next(Path("out/store").iterdir()) / "._runs-0-2-left-by-macos.npz", "no archive")
    cli("report", "out")
    assert list(Path("out/plots").glob("*.png"))
    assert "own.py is missing, or has been changed" in Path("out/report.html").read_text(encoding="utf-8")
    cli("merge", "sound", "out", "out=merged", "plots=false")
    assert next(Path("merged/sources").glob("*/own.py")).read_text(encoding="utf-8") == LEARNER

    write("out/launcher/1/launch.json", "")
    assert "launch.json is damaged" in cli(*words, status=2)
    shutil.rmtree("out/launcher")
    cli(*words)
    assert source.read_text(encoding="utf-8") == LEARNER

    manifest = json.loads(Path("out/manifest.json").read_bytes())
    for damage in ({"config": {}}, {"commands": []}, {"commands": [1]}):
        write("out/manifest.json", json.dumps(manifest | damage))
        assert "manifest.json is damaged" in cli("report", "out", status=2)


def test_an_edit_shows_even_if_the_learner_no_longer_takes_the_stored_setting():
    run(learner=["own", "td"], config_dir="mine", **BRIEF)
    write("mine/learner/own.yaml", "update: own.py:own\nalpha: 0.5\nbeta: 1\nranges: {alpha: [0.1, 1]}\n")
    assert run(learner="td", config_dir="mine", **BRIEF).summary.learner.tolist() == ["td"]
