"""Prediction problems built without the command line, for tests and benchmarks."""

from importlib import import_module
from pathlib import Path

import numpy as np
import yaml

from rlrun.exploration.rules import behavior
from rlrun.prediction.problem import Prediction
from rlrun.prediction.setup import Setup
from rlrun.problem import Learner, RunOptions
from rlrun.seeds import Run
from rlrun.targets.rules import n_step
from rlrun.tasks.task import TaskOptions
from rlrun.values import checked

CONFIGS = {
    path.stem: yaml.safe_load(path.read_text(encoding="utf-8"))
    for path in sorted((Path(__file__).parents[1] / "conf" / "learner").glob("*.yaml"))
}
LEARNERS = [name for name, config in CONFIGS.items() if "prediction" in config.get("modes", ["prediction"])]
OPTIONS = {
    "seed": 0,
    "steps": None,
    "episodes": None,
    "every": None,
    "measure_every": 1,
    "final_share": 0.01,
    "metrics": None,
    "step_rule": "constant",
    "engine": "auto",
}


def defaults(name):
    described = ("update", "label", "color", "modes", "step_sizes", "ranges", "refuses")
    return {key: checked(key, value, float) for key, value in CONFIGS[name].items() if key not in described}


def problem(task, name, *, exploration=None, n=1, early_stop=True, features=None, log=None, **options):
    config = CONFIGS[name]
    module, function = config["update"].rsplit(".", 1)
    update, step_sizes = getattr(import_module(module), function), config.get("step_sizes", {"w": ["alpha"]})
    learner = Learner(name, update, tuple(defaults(name)), step_sizes, tuple(config.get("refuses", ())))
    task_options = TaskOptions(features, log, options.pop("weighting", "visits"))
    setup = Setup(task, task_options, exploration or behavior(), n_step(n))
    return Prediction(setup, learner, RunOptions(**OPTIONS | options), early_stop)


def grid(name, **values):
    """A row for each combination of the values, with the learner's defaults for its other parameters."""
    axes = [np.atleast_1d(value) for value in (defaults(name) | values).values()]
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes)).astype(float)


def outcomes(problem, settings, runs=1):
    return list(problem.run(settings, [Run(0, number) for number in range(runs)], np.zeros(1, bool)))


def scores(problem, runs=1, metric="rmsve", **values):
    """The curve, auc and final of a metric, each with an axis for the runs and one for the settings."""
    each = [outcome.scores[metric] for outcome in outcomes(problem, grid(problem.learner.name, **values), runs)]
    return each[0]._make(map(np.array, zip(*each, strict=True)))
