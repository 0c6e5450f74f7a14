"""What is recorded from the release and compared with it, as plain data. Only public names are used."""

import gzip
import inspect
import json
import shutil
from importlib import import_module
from pathlib import Path

import numpy as np

import rlrun
from tests.release.commands import COMPARED_RUNS

HERE = Path(__file__).parent
RECORDING = HERE / "recorded.json.gz"
CONTROL_RECORDING = HERE / "control.json.gz"
TABLES = ("summary", "curves", "runs", "best", "comparisons")
MODULES = ("rlrun", "rlrun.learners", "rlrun.plots", "rlrun.targets")
MAX_ENTRIES = 150  # of one array of a winner's detail


def read(path):
    return json.loads(gzip.decompress(path.read_bytes()))


def write(path, recording):
    path.write_bytes(gzip.compress(json.dumps(recording).encode(), mtime=0))


def copy_files():
    shutil.copytree(HERE / "files", Path.cwd(), dirs_exist_ok=True)


def run(command, **keys):
    return rlrun.run(*command.split(), config_dir="mine", **keys)


def tables_of(results):
    tables = {name: getattr(results, name) for name in TABLES}
    return {name: table.astype(object).where(table.notna(), None).to_dict("list") for name, table in tables.items()}


def details_of(results):
    """For each winner and array: its shape, and its entries, or for a large one, sums that every entry is part of."""
    details = {}
    for setting_id in results.best.setting_id:
        for name, array in results.detail(setting_id).items():
            entries = array.ravel()
            if array.dtype.kind == "f" and array.size > MAX_ENTRIES:
                sizes = np.abs(np.nan_to_num(entries))
                signed = np.nan_to_num(entries) + sizes / 2
                entries = np.array([signed[first::7].sum() for first in range(7)] + [sizes @ np.arange(array.size)])
            details[f"{setting_id} {name}"] = {"shape": list(array.shape), "entries": entries.tolist()}
    return details


def many_runs_of(command):
    """The areas of each setting and metric over many runs, as their mean, their variance and their count."""
    words = [word for word in command.split() if not word.startswith(("runs=", "fresh_runs="))]
    runs = run(" ".join(words).replace("engine=arrays,numpy", ""), runs=COMPARED_RUNS, fresh_runs=0).runs
    areas = runs[np.isfinite(runs.auc)].groupby(["setting_id", "metric"]).auc
    return {" ".join(key): [one.mean(), one.var(), len(one)] for key, one in areas}


def arrays_task():
    transitions = np.zeros((3, 2, 3))
    transitions[0, 0, 1] = transitions[0, 1, 2] = transitions[1, 0, 2] = 1
    transitions[1, 1] = [0.5, 0.25, 0.25]
    task = rlrun.MDP(
        transitions,
        [[0, 0.5], [1, -0.25], [0, 0]],
        0.9,
        [1, 0, 0],
        terminal=[2],
        behavior_policy=np.full((3, 2), 0.5),
        target_policy=np.tile([0.75, 0.25], (3, 1)),
    )
    return rlrun.run(task=task, learner="td", alpha=[0.1, 0.5], runs=2, episodes=6)


def returns():
    """What each function of rlrun.targets gives on one trajectory."""
    targets = import_module("rlrun.targets")
    rewards, discounts = [1, -2, 0.5, 3, 1], [0.9, 0.9, 0, 0.5, 0.5]
    q, other = np.cos(np.arange(15.0)).reshape(5, 3), np.sin(np.arange(15.0)).reshape(5, 3)
    found = {
        "one_step_q": targets.one_step_q(rewards, discounts, q),
        "expected_sarsa": targets.expected_sarsa(rewards, discounts, q, np.tile([0.5, 0.2, 0.3], (5, 1))),
        "double_q": targets.double_q(rewards, discounts, q, other),
        "n_step_q": targets.n_step_q(rewards, discounts, q),
    }
    for window in ("rollout", "sliding"):
        found[f"sarsa {window}"] = targets.sarsa(rewards, discounts, q, [0, 2, 1, 1, 0], n=2, window=window)
        found[f"n_step_q {window}"] = targets.n_step_q(rewards, discounts, q, n=2, window=window)
        found[f"advantage {window}"] = targets.advantage(rewards, discounts, q[:, 0], q[:, 1], n=2, window=window)
    return {name: values.tolist() for name, values in found.items()}


def public_names():
    """Each public name, with its parameters if users call it."""
    names = {}
    for module in map(import_module, MODULES):
        for name in module.__all__:
            value = getattr(module, name)
            is_ours = getattr(value, "__module__", "").startswith("rlrun")
            names[f"{module.__name__}.{name}"] = _parameters(value) if is_ours and name != "Results" else None
            for member in dir(value) if is_ours and inspect.isclass(value) else ():
                if not member.startswith("_") and not hasattr(Exception, member):
                    names[f"{module.__name__}.{name}.{member}"] = _parameters(getattr(value, member))
    return names


def _parameters(value):
    function = value.__init__ if inspect.isclass(value) else value
    if not inspect.isfunction(function):
        return None
    return [
        {"name": one.name, "kind": one.kind.name, "default": None if one.default is one.empty else repr(one.default)}
        for one in inspect.signature(function).parameters.values()
    ]
