"""Stream Q(λ) at its defaults beside JAX's, on CartPole. Their random numbers differ, so mean returns are compared."""

from functools import partial
from typing import NamedTuple

from rlrun.sweep.workers import usable_cores
from tests.benchmarks.jax_streaming import DECAY_SHARE
from tests.benchmarks.networks import cartpole_returns, check_same_learning
from tests.benchmarks.one_core import OneCore
from tests.benchmarks.timing import medians


class Case(NamedTuple):
    hidden: int
    steps: int  # enough to learn something
    runs: int  # enough to take seconds, so that planning is a small share
    jax_runs: int  # whose returns are checked


CASES = [Case(32, 100_000, 40, 32), Case(128, 40_000, 12, 12)]
JAX_SEEDS = (1, 4, 16)  # the numbers that are tried under vmap
JAX_STEPS = 10_000  # of each seed, when it is timed
JAX_RUNS = 16  # in one timing
LEARNED_RETURN = 50  # a random policy gets about 22


def our_returns(case, threads):
    keys = {"learner": "stream_td", "exploration.decay_steps": int(DECAY_SHARE * case.steps)}
    return cartpole_returns(case, threads, keys)


def jax_seconds(core, case, seeds):
    """The time of one call, for each of its seeds."""
    seconds, _ = core.timed("jax_streaming", case.hidden, seeds, JAX_STEPS)
    return seconds / seeds


def jax_runs(core, case, seeds):
    for _ in range(JAX_RUNS // seeds):
        core.timed("jax_streaming", case.hidden, seeds, JAX_STEPS)


def measure(case):
    name = f"Stream Q(λ), {case.hidden} units"
    cores = usable_cores()
    with OneCore() as core:
        seeds = min(JAX_SEEDS, key=lambda seeds: min(jax_seconds(core, case, seeds) for _ in range(2)))
        ours = our_returns(case, cores)
        theirs = core.result("jax_streaming", case.hidden, case.jax_runs, case.steps)
        check_same_learning(name, ours, theirs, LEARNED_RETURN)
        alone, their_seconds = medians(partial(our_returns, case, 1), partial(jax_runs, core, case, seeds))
    own = 1e6 * alone / case.runs / case.steps
    other = 1e6 * their_seconds / JAX_RUNS / JAX_STEPS
    return {
        "work": name,
        "µs a step, one core": f"{own:.2f}",
        "JAX": f"{other:.2f}",
        "its seeds": str(seeds),
        "JAX / rlrun": f"{other / own:.2f}",
        "mean return": f"{ours.mean():.1f}",
        "JAX's": f"{theirs.mean():.1f}",
    }
