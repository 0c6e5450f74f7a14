"""rlrun's engine beside JAX and NumPy. All three learn from the same transitions, and must give the same areas."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from rlrun.compiler.graph.inputs import MAIN
from rlrun.compiler.graph.symbols import walk
from rlrun.seeds import Run
from rlrun.sweep.workers import usable_cores
from tests.benchmarks import baselines
from tests.benchmarks.timing import engine_run, medians, timed
from tests.helpers import planned

ALPHAS = "2**-18..2**0"
LAMBDAS = [0, 0.1, 0.2, 0.3, 0.5, 0.75, 0.875, 0.9, 0.9375, 0.96875, 0.984375, 1]
GRIDS = {
    "td": {"alpha": ALPHAS, "lmbda": LAMBDAS},
    "gtd": {"alpha": ALPHAS, "lmbda": LAMBDAS, "eta": "2**-6..2**8"},
    "gemetd": {"alpha": ALPHAS, "gem_alpha": "2**-14..2**-2", "gem_beta": [0, 0.001, 0.01, 0.1]},
}
LARGE = {"task": "random_mdp", "task.states": 2000, "task.feature_count": 500, "measure_every": 100}


class Case(NamedTuple):
    name: str
    keys: dict
    numpy_runs: int  # NumPy is slow, and does only the first runs


def grid_cases():
    for task, runs in (("collision", 8), ("rooms", 4)):
        for learner, grid in GRIDS.items():
            keys = {"task": task, "learner": learner, "runs": runs * (6 if learner == "td" else 1), **grid}
            yield Case(f"{task}, {learner}", keys, 1)


def other_cases():
    yield Case("collision, gtd, one setting", {"task": "collision", "learner": "gtd", "runs": 1000, "lmbda": 0.9}, 0)
    yield Case("500 features, gtd", LARGE | {"learner": "gtd", "runs": 4, "alpha": "2**-9..2**-2", "lmbda": 0.5}, 1)


def _refuse_disagreement(name, ours, theirs):
    """Rounding errors grow along with the weights, so only the runs that stay tame can be compared closely."""
    tame = ours[: len(theirs)] < 10
    error = np.abs(theirs[tame] / ours[: len(theirs)][tame] - 1)
    if not (tame.mean() > 0.5 and np.quantile(error, 0.99) < 1e-9):
        raise AssertionError(f"{name} differs from rlrun by up to {error.max():.2g}.")


def _fastest_jax(name, inputs, settings, pool):
    """The seconds, the areas and the function."""
    return min(((*timed(way), way) for way in baselines.jax_ways(name, inputs, settings, pool)), key=itemgetter(0))


def _multiply_adds(problem):
    """The least work in a setting's step: a multiply-add for each vector product, and the triangle of the error."""
    run, program, total = Run(0, 0), problem.config.backend.program, 0
    streams = problem.setup.trajectory(run, problem.config.schedule, problem.config.backend.numbers).transitions()
    tables = problem.config.tables(run, problem.config.drops_unseen)
    sizes = np.concatenate([np.full(len(one), len(own.kept[MAIN])) for one, own in zip(streams, tables, strict=True)])
    rho_is_zero = np.concatenate([stream["rho_is_zero"] for stream in streams])
    for case, chosen in ((program, ~rho_is_zero), (program.given_zero(["t.rho"]), rho_is_zero)):
        varies, products = set(), 0
        for node in walk(case.changes.values()):
            if str(node.label).startswith(("s.", "p.")) or any(arg.key in varies for arg in node.args):
                varies.add(node.key)
                products += node.op == "dot" or (node.op == "multiply" and node.ndim == 1)
        n = sizes[chosen]
        total += (products * n + ("s.w" in case.changes) * n * (n + 3) / 2 / problem.config.schedule.stride).sum()
    return total / problem.updates


def timed_part(case):
    return planned(metrics=["rmsve"], **case.keys)


def measure(case, peak):
    part = timed_part(case)
    problem, settings, runs, cores = part.problem, part.settings, part.job.runs, usable_cores()
    steps, name = len(settings) * runs * problem.updates, case.keys["learner"]

    def ours(threads, early_stop):
        problem.config = replace(problem.config, early_stop=early_stop)
        return engine_run(part, threads, "rmsve")

    areas = ours(cores, True)
    inputs = [list(baselines.streams(problem, Run(0, number))) for number in range(runs)]
    with ThreadPoolExecutor(cores) as pool:
        _, jax_areas, theirs = _fastest_jax(name, inputs, settings, pool)
        jax, stopping, together, alone = medians(
            theirs, partial(ours, cores, True), partial(ours, cores, False), partial(ours, 1, False)
        )
    _refuse_disagreement("JAX", areas.T, jax_areas)
    numpy = np.nan
    if case.numpy_runs:
        numpy, numpy_areas = timed(lambda: baselines.numpy_runs(name, inputs[: case.numpy_runs], settings))
        _refuse_disagreement("NumPy", areas.T, numpy_areas)
    return {
        "work": case.name,
        "settings × runs": f"{len(settings):,} × {runs:,}",
        "ns a step, one core": f"{float(f'{alone / steps * 1e9:.3g}'):,g}",
        "share of peak": f"{_multiply_adds(problem) * steps / alone / peak:.0%}",
        f"{cores} threads / 1": f"{alone / together:.2f}",
        "JAX / rlrun": f"{jax / together:.1f}",
        "with early stop": f"{jax / stopping:.1f}",
        "NumPy / rlrun, one core": f"{numpy * runs / case.numpy_runs / alone:.1f}" if case.numpy_runs else "",
    }


def jax_study_seconds():
    """GTD's grid of the Collision study, at its full 50 runs."""
    part = planned(task="collision", learner="gtd", metrics=["rmsve"], **GRIDS["gtd"])
    inputs = [list(baselines.streams(part.problem, Run(0, number))) for number in range(part.job.runs)]
    with ThreadPoolExecutor(usable_cores()) as pool:
        return _fastest_jax("gtd", inputs, part.settings, pool)[0]
