"""A folder keeps every command, the user's code and its git commit, and can be repeated from those alone."""

import importlib
import json
import linecache
import shutil
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest

import rlrun
from rlrun.provenance import keep
from rlrun.results.manifest import Manifest
from rlrun.sweep.progress import Progress
from tests.helpers import REFERENCE, ROOT, assert_same_numbers, run, shell
from tests.provenance.test_evidence import ENVIRONMENT, LEARNERS, OWN, PAID, TASK, write

SAME = "has the same scores"
FILES = ROOT / "tests" / "release" / "files"


@pytest.fixture(autouse=True)
def project(in_empty_folder, monkeypatch):
    """The work is done in project/, which `alone` deletes."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setitem(sys.modules, "__main__", ModuleType("__main__"))
    write("project/reward.txt", "3")
    write("project/mine/payment.py", "REWARD = 2\n")
    write("project/mine/task/paid.yaml", "_target_: paid.py:paid\n")
    write("project/mine/learner/own.py", LEARNERS)
    write("project/mine/tools/prices.py", "HALF = 0.5\n")
    for name in ("first", "second"):
        write(f"project/mine/learner/{name}.yaml", f"update: own.py:{name}\nalpha: 0.01\n")
    monkeypatch.chdir("project")
    yield
    for name in ("payment", "once", "tools", "tools.prices", "learner", "learner.own"):
        sys.modules.pop(name, None)


@pytest.fixture
def alone(tmp_path, monkeypatch):
    """Move the results away, and delete all else."""

    def move():
        shutil.move("out", tmp_path / "moved")
        monkeypatch.chdir(tmp_path)
        shutil.rmtree("project")

    return move


@pytest.fixture
def repeats(alone, cli):
    def check():
        alone()
        assert SAME in cli("rerun", "moved", "out=again", "threads=1", "plots=false")
        assert_same_numbers(rlrun.load("moved"), rlrun.load("again"))

    return check


def commands(folder="out"):
    return Manifest.read(Path(folder)).commands


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def cell(text):
    """Run text as IPython does, which keeps the source of functions and not that of classes."""
    name = f"<cell {hash(text)}>"
    linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
    exec(compile(text, name, "exec"), vars(sys.modules["__main__"]))
    return sys.modules["__main__"]


def test_every_command_is_kept_and_shown_with_the_code_that_it_had(cli):
    words = ["-cd", "mine", "learner=first", "runs=2", "steps=50", "plots=false", "out=out"]
    cli(*words)
    write("mine/payment.py", "REWARD = 4  # <b>\n")
    cli(*words, "alpha=0.02")
    cli(*words, "seed=1", status=2)
    texts = [" ".join(["rlrun", *words, *more]) for more in ([], ["alpha=0.02"])]
    assert [command.text for command in commands()] == texts
    report = Path("out/report.html").read_text(encoding="utf-8")
    for text in (*texts, "REWARD = 2", "REWARD = 4  # &lt;b&gt;", "def first(", "update: own.py:first"):
        assert text in report
    assert len(list(Path("out/sources").glob("*/own.py"))) == 1
    assert SAME in cli("rerun", "out/superseded/1", "out=again", "plots=false")


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_the_commit_is_recorded_with_whether_it_was_dirty():
    def git(*words):
        identity = ["-c", "user.name=a", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"]
        return subprocess.run(["git", *identity, *words], check=True, capture_output=True, text=True).stdout.strip()

    def state():
        run(learner="first", out="out", **OWN)
        (found,) = [one for one in commands()[-1].repositories if Path(one.folder) == Path.cwd()]
        return found.commit, found.dirty

    git("init")
    git("add", "mine/learner", "reward.txt")
    git("commit", "-m", "All but payment.py")
    assert state() == (git("rev-parse", "HEAD"), True)
    git("add", "mine")
    git("commit", "-m", "All")
    assert state() == (git("rev-parse", "HEAD"), False)
    write("reward.txt", "4")
    assert state() == (git("rev-parse", "HEAD"), True)
    assert f"{git('rev-parse', 'HEAD')} (dirty" in Path("out/report.html").read_text(encoding="utf-8")


def test_a_folder_of_several_commands_is_repeated_in_a_new_process(alone):
    """The commands had two versions of payment.py, and the rows of both are in the tables."""
    reward = "payment.REWARD * float(Path('reward.txt').read_text())"
    write("mine/task/paid.py", TASK.format(top="import payment", reward=reward))
    write("mine/learner/heir.yaml", "defaults: [first, _self_]\nalpha: 0.02\n")
    rlrun.run(**PAID)
    write("mine/payment.py", "REWARD = 5\n")
    rlrun.run(learner=["heir", "td"], alpha=[0.01, 0.02], out="out", **OWN)
    assert set(rlrun.run(learner="first", out="out", **OWN).summary.task) == {"paid", "collision"}
    alone()
    before = contents("moved")
    write("payment.py", "raise SystemExit('this one is not the kept one')")
    done = shell("rerun", "moved", "out=again", "threads=1", "plots=false")
    assert done.returncode == 0, done.stderr
    assert "runs the code that moved keeps" in done.stderr
    assert SAME in done.stdout
    assert_same_numbers(rlrun.load("moved"), rlrun.load("again"))
    assert contents("moved") == before
    assert commands("again")[:-1] == commands("moved")


def test_a_rerun_can_be_rerun(repeats, cli):
    run(learner="first", out="out", **OWN)
    repeats()
    shutil.rmtree("moved")
    assert SAME in cli("rerun", "again", "out=third", "plots=false")


@pytest.mark.parametrize(
    "place", [lambda name: name, lambda name: f"../project/{name}", lambda name: Path(name).absolute()]
)
def test_input_files_are_kept(place, repeats):
    for name in ("task.yaml", "features.csv", "log.csv"):
        shutil.copy(FILES / name, name)
    files = {"task.path": "task.yaml", "task.features": "features.csv", "task.log": "log.csv"}
    run(task="file", learner="td", out="out", **{key: str(place(name)) for key, name in files.items()})
    repeats()


@pytest.mark.parametrize("reference", ["{folder}/mine/learner/own.py:first", "link.py:first", "learner.own:first"])
def test_any_way_to_name_a_function_is_followed(reference, repeats):
    if reference.startswith("link"):
        if sys.platform == "win32":
            pytest.skip("a link needs special rights on Windows")
        Path("mine/learner/link.py").symlink_to("own.py")
    write("mine/learner/first.yaml", f"update: {reference.format(folder=Path.cwd())}\nalpha: 0.01\n")
    run(learner="first", out="out", **OWN)
    repeats()


def test_ties_samples_and_a_study_are_repeated(repeats):
    study = {
        "shared": {"runs": 3, "steps": 50},
        "sweeps": [{"learner": "gemetd", "alpha": [0.01, 0.02], "gem_alpha": "${alpha}"}],
        "checks": [{"name": "low", "source": "exact", "where": {"alpha": 0.01}, "at_most": 9, "fresh_runs": 5}],
    }
    write("mine/experiment/own.yaml", json.dumps(study))
    rlrun.run("alpha=interval(0.01,0.1)", "samples=3", learner="td", out="out", **OWN)
    rlrun.run(experiment="own", config_dir="mine", plots=False, out="out")
    repeats()
    assert rlrun.load("again").scorecard.equals(rlrun.load("moved").scorecard)
    assert rlrun.load("again").scorecard.runs.item() == 5


def test_a_task_of_arrays_is_kept(repeats):
    half = np.full((3, 2), 0.5)
    task = rlrun.MDP(
        np.full((3, 2, 3), 1 / 3),
        np.arange(6).reshape(3, 2),
        gamma=0.5,
        start=[1, 0, 0],
        behavior_policy=half,
        target_policy=half,
        features=np.eye(3)[:, :2],
        states=["é", "b", "c"],
    )
    run(task=task, learner="td", runs=2, steps=50, out="out")
    repeats()


@pytest.mark.filterwarnings("ignore:.*Overriding")
@pytest.mark.parametrize("home", ["module", "imported module", "notebook"])
def test_an_environment_is_kept(home, repeats):
    import gymnasium

    sys.path.append(str(Path("mine").absolute()))
    write("mine/once.py", ENVIRONMENT)
    cell(ENVIRONMENT if home == "notebook" else "import once")
    keys = PAID | {"task": "gym", "task.id": "once:Once-v0" if home == "module" else "Once-v0"}
    assert run(**keys).summary.auc.item() == 5
    del gymnasium.registry["Once-v0"]
    repeats()


NOTEBOOK = """
from typing import NamedTuple
import numpy as np
import tools.prices
from payment import REWARD
from rlrun.learners import Parameters, Transition, Weights, td_error

SCALES, UNUSED = np.array([0.5, 2.0]), "a secret"

class State(NamedTuple):
    w: Weights

def scaled(by):
    def direction(s, t):
        return by * float(SCALES[0]) * REWARD * tools.prices.HALF * td_error(s.w, t) * t.x
    return direction

direction = scaled(0.25)

def mine(s: State, t: Transition, p: Parameters) -> State:
    return State(s.w + p.alpha * t.rho * direction(s, t))
"""


def test_a_notebooks_function_is_kept_with_what_it_uses(repeats):
    sys.path.append(str(Path("mine").absolute()))
    notebook = cell(NOTEBOOK)
    write("mine/learner/first.yaml", "update: __main__.mine\nalpha: 0.01\n")
    run(learner="first", out="out", **OWN)
    assert "def mine(" in Path("out/report.html").read_text(encoding="utf-8")
    assert "a secret" not in Path("out/report.html").read_text(encoding="utf-8")
    del notebook.mine
    repeats()


FUNCTIONS = """
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple
import numpy as np
from rlrun.exploration import softmax_policy
from rlrun.learners import Parameters, Transition, Weights, td_error
from rlrun.targets import ActionReturn

class State(NamedTuple):
    w: Weights

@dataclass(frozen=True)
class Scales:
    step: float

def product(a, b):
    return a * b

SCALES, halved = Scales(0.5), partial(product, b=0.5)

def variant(k):
    def update(s: State, t: Transition, p: Parameters) -> State:
        return State(s.w + halved(k * SCALES.step * p.alpha) * td_error(s.w, t) * t.x)
    update.__name__ = f"times_{k}"
    return update

class Visits:
    def __init__(self, states, actions):
        self.counts = np.ones((states, actions))

    def observe(self, step):
        self.counts[step.state, step.action] += 1

def curious(q, state, memory: Visits, c: float = 1.0):
    return softmax_policy(q + c / memory.counts[state], 0.5)

def hopeful(rewards, discounts, q_next) -> ActionReturn:
    return ActionReturn(rewards[0] + 0.5, discounts[0], action=q_next[0].argmax(), steps=1)
"""


def test_functions_that_were_passed_to_run_are_kept(repeats):
    notebook = cell(FUNCTIONS)
    functions = {"exploration": notebook.curious, "target": notebook.hopeful}
    keys = {"task": "cliff", "task.max_steps": 30, "runs": 1, "episodes": 3, "metrics": ["q_mean"], "alpha": 0.5}
    results = run(learner=[notebook.variant(1), notebook.variant(2)], out="out", **functions, **keys)
    assert results.summary.auc.nunique() == 2
    assert all(
        text in Path("out/report.html").read_text(encoding="utf-8")
        for text in ("def update(", "class Visits", "def hopeful(")
    )
    vars(notebook).clear()
    repeats()


def test_a_file_that_was_edited_after_its_import_is_not_taken_for_the_code_that_ran(cli):
    sys.path.append(str(Path("mine").absolute()))
    second = importlib.import_module("learner.own").second
    run(learner=second, alpha=0.1, out="before", **OWN)
    assert not commands("before")[0].left_out
    write("mine/learner/own.py", LEARNERS.replace("+ p.alpha", "+ 0.5 * p.alpha"))
    run(learner=second, alpha=0.1, out="out", **OWN)
    assert "edited after Python had imported it" in Path("out/report.html").read_text(encoding="utf-8")
    text = cli("rerun", "out", "out=again", "plots=false")
    assert "DIFFER from those there. learner=second is not as it was (arithmetic). The code that ran from" in text


def test_what_cannot_be_kept_is_named(alone, cli):
    sys.path.append(str(Path("mine").absolute()))
    cell(NOTEBOOK.replace("scaled(0.25)", "lambda s, t: t.x"))
    write("mine/learner/first.yaml", "update: __main__.mine\nalpha: 0.01\n")
    run(learner="first", out="out", **OWN)
    assert "it is a lambda" in Path("out/report.html").read_text(encoding="utf-8")
    alone()
    assert "it is a lambda" in cli("rerun", "moved", "out=again", status=2)


@pytest.mark.parametrize(("name", "megabytes", "reason"), [(".reward", 1, "secrets"), ("big.txt", 0.001, "over")])
def test_a_file_that_is_left_out_is_read_where_it_was(name, megabytes, reason, monkeypatch, alone, cli):
    monkeypatch.setattr(keep, "MAX_KEPT_MEGABYTES", megabytes)
    write(name, "7" + " " * 2000)
    write("mine/task/paid.py", TASK.format(top="", reward=f"float(Path('{name}').read_text())"))
    run(**PAID)
    assert not list(Path("out/sources").glob(f"*/{name}"))
    assert SAME in cli("rerun", "out", "out=again", "plots=false")
    alone()
    assert reason in cli("rerun", "moved", "out=again", status=2)


def test_a_task_that_rests_on_something_else_is_refused(monkeypatch, cli):
    write("mine/task/paid.py", TASK.format(top="import os", reward="float(os.environ['PAY'])"))
    monkeypatch.setenv("PAY", "1")
    run(**PAID)
    monkeypatch.setenv("PAY", "2")
    assert "task=paid does not come out as it was" in cli("rerun", "out", "out=again", status=2)
    assert not Path("again").exists()


def test_other_scores_are_reported(monkeypatch, cli):
    write("mine/payment.py", "import os\nREWARD = float(os.environ['PAY'])\n")
    monkeypatch.setenv("PAY", "1")
    run(learner=["first", "second"], metrics=["rmsve"], out="out", **OWN)
    monkeypatch.setenv("PAY", "2")
    assert "1 of the 2 rows of summary.csv DIFFER" in cli("rerun", "out", "out=again", "plots=false")


def test_only_rerun_runs_the_kept_code(alone, tmp_path, cli):
    mark = tmp_path / "ran"
    write("mine/learner/own.py", f"{LEARNERS}\nopen({str(mark)!r}, 'w').close()\n")
    run(learner="first", out="out", **OWN)
    alone()
    mark.unlink()
    assert len(rlrun.load("moved").summary)
    cli("report", "moved")
    cli("merge", "moved", "moved", "out=merged", "plots=false")
    assert "own.py" in cli("rerun", "moved", "out=again", "--dry-run")
    assert not mark.exists()
    assert SAME in cli("rerun", "merged", "out=again", "plots=false")
    assert mark.exists()


def test_kept_code_that_was_edited_or_lost_is_refused(cli):
    run(learner="first", out="out", **OWN)
    (path,) = Path("out/sources").glob("*/payment.py")
    path.write_text("REWARD = 9\n")
    assert "payment.py is missing, or has been changed" in cli("rerun", "out", "out=again", status=2)
    shutil.rmtree("out/sources")
    cli("report", "out")
    assert "payment.py is missing" in Path("out/report.html").read_text(encoding="utf-8")


def test_an_interrupted_rerun_goes_on(monkeypatch, cli):
    def interrupt(*arguments):
        if any(Path("again").glob("store/*/runs-*.npz")):  # on a slow machine, a chunk reports progress before that
            raise KeyboardInterrupt

    run(learner=["first", "second"], out="out", **OWN)
    with monkeypatch.context() as patch:
        patch.setattr(Progress, "advance", interrupt)
        cli("rerun", "out", "out=again", "threads=1", status=130)
    assert "unfinished" in rlrun.load("again").notices[0]
    assert SAME in cli("rerun", "out", "out=again", "plots=false")


FAILING_METRIC = """
import os

def level(w):
    if "FAIL" in os.environ:
        print("What it prints must not reach the caller as an answer.")
        {failure}
    return 1
"""


@pytest.mark.parametrize(
    ("failure", "message", "status"), [("1 / 0", "division by zero", 2), ("os._exit(7)", "ended with status 7", 1)]
)
def test_a_job_that_fails_in_a_rerun_is_an_error(failure, message, status, monkeypatch, cli):
    write("mine/payment.py", FAILING_METRIC.format(failure=failure))
    run(learner="td", metrics=["payment.level"], out="out", **OWN)
    monkeypatch.setenv("FAIL", "1")
    assert message in cli("rerun", "out", "out=again", status=status)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["out"], "rerun takes one"),
        (["out", "out=out"], "would change"),
        (["out", "out=out/inner"], "would change"),
        (["out", "out=copy"], "holds other results"),
        (["out", "out=new", "alpha=1"], "alpha has no effect"),
        (["out", "out=new", "threads=many"], "threads"),
        (["mine", "out=new"], "not a results folder"),
    ],
)
def test_a_wrong_rerun_is_refused(words, message, cli):
    run(learner="td", out="out", **OWN)
    shutil.copytree("out", "copy")
    assert message in cli("rerun", *words, status=2)


def test_a_folder_of_format_1_is_repeated_and_keeps_its_command(cli):
    shutil.copytree(REFERENCE / "format_1", "out")
    text = json.loads(Path("out/manifest.json").read_bytes())["command"]
    said = cli("rerun", "out", "out=again", "threads=1", "plots=false")
    assert "1 of the 7 rows of summary.csv DIFFER" in said  # the one of control
    assert "drew other random numbers in control" in said
    then, now = (rlrun.load(folder).summary.query("task == 'collision'") for folder in ("out", "again"))
    assert now.auc.tolist() == pytest.approx(then.auc.tolist(), rel=1e-9)
    run(task="rooms", learner="td", runs=1, steps=10, out="out")
    assert commands()[0].text == commands("again")[0].text == text
    assert len(commands()) == 2


def test_each_of_many_commands_is_repeated_with_its_own_code(cli):
    """They are more than the processes that a rerun keeps at once."""
    write("mine/task/paid.py", TASK.format(top="import payment", reward="payment.REWARD"))
    for reward in range(1, 6):
        write("mine/payment.py", f"REWARD = {reward}\n")
        write(f"mine/task/pays_{reward}.yaml", "_target_: paid.py:paid\n")
        run(**PAID | {"task": f"pays_{reward}"})
    assert SAME in cli("rerun", "out", "out=again", "plots=false")
    assert rlrun.load("again").summary.auc.tolist() == [1, 2, 3, 4, 5]
