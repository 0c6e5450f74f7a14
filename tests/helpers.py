"""Short ways to run rlrun. In a keyword, two underscores stand for the dot of a key."""

import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd

import rlrun
from rlrun.config.files import Catalog
from rlrun.config.options import Options
from rlrun.config.request import read_request
from rlrun.experience.transition import Numbers
from rlrun.seeds import Run
from rlrun.sweep.plan import make_plan
from rlrun.training.measures.scores import Scores
from rlrun.training.training import Watch

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "tests" / "reference"
LEARNERS = {one.name: one for one in Options(Catalog()).all("learner") if "prediction" in one.modes}
FIRST_RUN = Run(0, 0)
COMMAND = [sys.executable, "-m", "rlrun"]


def dotted(keys):
    return {key.replace("__", "."): value for key, value in keys.items()}


def run(*overrides, **keys):
    """Like rlrun.run, but with no fresh runs and no figures unless the keys ask for them."""
    defaults = {"fresh_runs": 0, "plots": False}
    return rlrun.run(*overrides, **defaults | dotted(keys))


def plan_of(*overrides, config_dir=None, **keys):
    catalog = Catalog([config_dir] if config_dir else [])
    return make_plan(read_request(catalog, overrides, dotted(keys)))


def planned(**keys):
    """A command's one job with its problem, checked and not run."""
    plan = plan_of(**keys)
    (job,) = plan.jobs
    problem = plan.factory.problem(job)
    return SimpleNamespace(
        job=job, settings=job.settings, problem=problem, notices=problem.notices, factory=plan.factory
    )


def finished(problem, settings, run=FIRST_RUN, **watch):
    """Each training of some settings in one run, once it is over. A row of a part is one of the settings."""
    with closing(problem.start(settings, [run], Watch(**watch), np.zeros(1, bool))) as trainings:
        for training in trainings:
            training.advance_to(training.course.length)
            yield training


def scores_in(problem, settings, run=FIRST_RUN):
    """Each metric's scores in one run, with a row for each setting."""
    scores = {name: Scores.blank(len(settings), len(metric.points)) for name, metric in problem.metrics.items()}
    for training in finished(problem, settings, run):
        rows = np.concatenate([part.rows for part in training.parts])
        for name in scores:
            for whole, own in zip(scores[name], training.scores(name), strict=True):
                whole[rows] = own
    return scores


def scores_of(**keys):
    """Each metric's scores in the first run of a command's one job. It is faster than `run`."""
    part = planned(**keys)
    return scores_in(part.problem, part.settings)


def weights_of(approximator, field="w"):
    return approximator.memory[approximator.weight_places(field)].astype(float)


def transitions(problem, run=0):
    """What a prediction problem gives a learner that reads every number, with a field for each."""
    setup = problem.setup
    trajectory = setup.trajectory(Run(0, run), problem.config.schedule, Numbers._fields)
    (found,) = trajectory.transitions()
    columns = [found["state"], found["next_state"], *found["numbers"].T]
    return np.rec.fromarrays(columns, names=["state", "next_state", *Numbers._fields])


def curve(metric=None, **keys):
    """The mean curves of a metric, by default the first, with a row for each setting."""
    curves = run(**keys).curves
    curves = curves[curves.metric == (metric or curves.metric[0])]
    return curves["mean"].to_numpy().reshape(curves.setting_id.nunique(), -1)


def detail(**keys):
    results = run(**keys)
    return results.detail(results.best.setting_id[0])


def shell(*words, **options):
    return subprocess.run([*COMMAND, *map(str, words)], capture_output=True, text=True, timeout=300, **options)


def assert_same_numbers(first, second):
    for table in ("summary", "curves", "runs", "best"):
        pd.testing.assert_frame_equal(getattr(first, table), getattr(second, table), check_exact=True)


def assert_near(scores, expected, source_runs=np.inf, precision=0.0):
    """Within four standard errors, counting those of a source with as much spread as ours."""
    error = np.std(scores, ddof=1) * np.sqrt(1 / len(scores) + 1 / source_runs)
    assert abs(np.mean(scores) - expected) <= 4 * error + precision
