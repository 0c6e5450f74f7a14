"""rlrun's linear agents beside JAX's. Their random numbers differ, so their means are compared."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from rlrun.seeds import Run
from rlrun.sweep.workers import usable_cores
from tests.benchmarks.one_core import OneCore
from tests.benchmarks.timing import engine_run, medians
from tests.helpers import planned


class Case(NamedTuple):
    name: str
    task: str
    episodes: int
    runs: int
    jax_steps: int  # about as many as those episodes have
    jax_runs: tuple  # the numbers that are tried under vmap


CASES = [
    Case("cliff, Q-learning", "cliff", 500, 2000, 10_000, (32, 64, 256)),
    Case("Mountain Car, Sarsa", "mountain_car", 200, 200, 35_000, (4, 16, 64)),
    Case("DeepSea 10, 20 heads, 8 replays", "deep_sea", 1000, 100, 10_000, (1, 8, 32)),
]
CHECKED_RUNS = 100


def _our_sums(case):
    """What JAX's agent sums, over the same number of steps."""
    part, sums = planned(task=case.task, steps=case.jax_steps, metrics=["length"]), []
    problem = part.problem
    for run in map(partial(Run, 0), range(CHECKED_RUNS)):
        with problem.trial(problem.config.setup.world(run), part.settings[0], run) as trial:
            trial.train(problem.points[-1:], (), np.zeros(1, bool))
        sums.append(trial.log.episodes if case.task == "mountain_car" else trial.log.entries["reward"].sum())
    return np.array(sums)


def timed_part(case):
    return planned(task=case.task, episodes=case.episodes, runs=case.runs, metrics=["length"])


def measure(case):
    part, cores = timed_part(case), usable_cores()
    steps = engine_run(part, cores, "length").sum() * case.episodes
    with OneCore() as core:
        jax = partial(core.timed, "jax_control", case.task, case.jax_steps)
        ours, theirs = _our_sums(case), jax(case.jax_runs[-1])[1]
        if abs(ours.mean() - theirs.mean()) > 4 * ours.std() * math.sqrt(1 / len(ours) + 1 / len(theirs)):
            raise AssertionError(f"{case.name}: a run's sum is {ours.mean():.2f} here, and {theirs.mean():.2f} there.")
        runs = min(case.jax_runs, key=lambda runs: jax(runs)[0] / runs)
        works = [partial(engine_run, part, threads, "length") for threads in (1, cores)]
        alone, together, their_seconds = medians(*works, partial(jax, runs), rounds=5)
    own, other = 1e9 * alone / steps, 1e9 * their_seconds / runs / case.jax_steps
    return {
        "work": case.name,
        "ns a step, one core": f"{own:,.0f}",
        "JAX": f"{other:,.0f}",
        "its runs": str(runs),
        "JAX / rlrun": f"{other / own:.2f}",
        f"{cores} threads / 1": f"{alone / together:.2f}",
    }


def stepped():
    """Gymnasium's Acrobot, whose many weights must not slow a step down."""
    usual = {"task": "gym", "task.id": "Acrobot-v1", "steps": 10_000, "runs": 4, "metrics": ["length"]}
    changes = [{}, {"lmbda": 0.9}, {"learner": "tdrc"}, {"agent.target_period": 1}]
    works = [partial(engine_run, planned(**usual, **change), 1, "length") for change in changes]
    for work in works:
        work()
    seconds = medians(*works)
    for change, own in zip(changes, seconds, strict=True):
        yield {
            "Acrobot-v1": " ".join(f"{key}={value}" for key, value in change.items()) or "the default",
            "µs a step": f"{1e6 * own / usual['steps'] / usual['runs']:.0f}",
            "over the default": f"{own / seconds[0]:.2f}",
        }
