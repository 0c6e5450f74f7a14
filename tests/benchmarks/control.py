"""rlrun's linear agents beside JAX's. Their random numbers differ, so their means are compared."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from rlrun.seeds import Run
from rlrun.sweep.workers import usable_cores
from tests.benchmarks.one_core import OneCore
from tests.benchmarks.timing import engine_run, medians, quiet_run
from tests.helpers import finished, planned


class Case(NamedTuple):
    name: str
    task: str
    episodes: int
    runs: int  # enough to take seconds, so that planning is a small share
    steps: int  # about as many as those episodes have
    jax_runs: tuple  # the numbers that are tried under vmap


CASES = [
    Case("Cliff, Q-learning", "cliff", 500, 10_000, 10_000, (32, 64, 256)),
    Case("Mountain Car, Sarsa", "mountain_car", 200, 800, 35_000, (4, 16, 64)),
    Case("DeepSea 10, 20 heads, 8 replays", "deep_sea", 1000, 1200, 10_000, (1, 8, 32)),
]
CHECKED_RUNS = 100
JAX_SECONDS = 0.5  # of one timing


def _our_sums(case):
    """What JAX's agent sums, over the same number of steps."""
    part = planned(task=case.task, steps=case.steps, metrics=["return"])
    sums = []
    for number in range(CHECKED_RUNS):
        for training in finished(part.problem, part.settings, Run(0, number)):
            training.blocks[0].load(0)
            log = training.log
            readings = training.metrics["return"].readings
            unfinished = log.episode.reward if training.trial.environment.length else 0
            reward = readings.marks[readings.passed[0]].total + unfinished
            sums.append(log.episodes if case.task == "mountain_car" else reward)
    return np.array(sums)


def timed_part(case):
    return planned(task=case.task, episodes=case.episodes, runs=case.runs // 5, metrics=["length"])


def _ours(case, threads, **length):
    return quiet_run(task=case.task, runs=case.runs, metrics=["length"], threads=threads, **length)


def measure(case):
    cores = usable_cores()
    steps_in_episodes = _ours(case, cores, episodes=case.episodes).runs.auc.sum() * case.episodes
    with OneCore() as core:
        jax = partial(core.timed, "jax_control", case.task, case.steps)
        ours, theirs = _our_sums(case), jax(case.jax_runs[-1])[1]
        if abs(ours.mean() - theirs.mean()) > 4 * ours.std() * math.sqrt(1 / len(ours) + 1 / len(theirs)):
            raise AssertionError(f"{case.name}: a run's sum is {ours.mean():.2f} here, and {theirs.mean():.2f} there.")
        runs = min(case.jax_runs, key=lambda runs: min(jax(runs)[0] for _ in range(3)) / runs)
        calls = math.ceil(JAX_SECONDS / jax(runs)[0])
        _ours(case, cores, steps=case.steps)  # which compiles
        by_episodes, by_steps, together, their_seconds = medians(
            partial(_ours, case, 1, episodes=case.episodes),
            partial(_ours, case, 1, steps=case.steps),
            partial(_ours, case, cores, episodes=case.episodes),
            lambda: [jax(runs) for _ in range(calls)],
            rounds=5,
        )
    with_episodes = 1e9 * by_episodes / steps_in_episodes
    with_steps = 1e9 * by_steps / case.runs / case.steps
    other = 1e9 * their_seconds / calls / runs / case.steps
    return {
        "work": case.name,
        "ns a step, with episodes": f"{with_episodes:,.0f}",
        "with steps": f"{with_steps:,.0f}",
        "JAX": f"{other:,.0f}",
        "its runs": str(runs),
        "JAX / rlrun, with episodes": f"{other / with_episodes:.2f}",
        "JAX / rlrun, with steps": f"{other / with_steps:.2f}",
        f"{cores} threads / 1": f"{by_episodes / together:.2f}",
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
