"""rlrun's networks beside JAX's, on CartPole. Their random numbers differ, so their mean returns are compared."""

import math
from functools import partial
from typing import NamedTuple

from rlrun.sweep.workers import usable_cores
from tests.benchmarks.jax_networks import ALPHAS, LAYOUTS
from tests.benchmarks.one_core import OneCore
from tests.benchmarks.timing import medians, quiet_run


class Case(NamedTuple):
    agent: str
    hidden: int
    steps: int  # enough to learn something
    runs: int  # enough to take seconds, so that planning is a small share


AGENTS = {
    "dqn": {"agent.warmup": 0},
    "online": {"target": "sarsa", "lmbda": 0.8, "step_rule": "constant"},
}
CASES = [
    Case("dqn", 32, 12_800, 40),
    Case("dqn", 64, 12_800, 20),
    Case("online", 32, 128_000, 40),
    Case("online", 64, 128_000, 20),
]
JAX_SEEDS = (1, 4, 8, 16, 64)  # the numbers that are tried under vmap
JAX_CHECKED_RUNS = 16
JAX_CALLS = 4  # in one timing
LEARNED_RETURN = 15  # an untrained network gets about 10


def our_returns(case, threads):
    return cartpole_returns(case, threads, AGENTS[case.agent] | {"alpha": ALPHAS[case.agent]})


def cartpole_returns(case, threads, agent_keys):
    """Each run's mean return, over all the episodes that it ended."""
    keys = agent_keys | {"network.hidden": [case.hidden, case.hidden]}
    results = quiet_run(
        task="cartpole",
        network="mlp",
        steps=case.steps,
        runs=case.runs,
        metrics=["return"],
        final_share=1,
        threads=threads,
        **keys,
    )
    return results.runs["final"].to_numpy()


def check_same_learning(name, ours, theirs, learned_return):
    """Both sides must have learned, and their means must agree within four standard errors."""
    error = math.sqrt(ours.var(ddof=1) / len(ours) + theirs.var(ddof=1) / len(theirs))
    found = f"{name}: the mean return is {ours.mean():.1f} here and {theirs.mean():.1f} in JAX"
    if not abs(ours.mean() - theirs.mean()) <= 4 * error:  # a diverged run fails this too
        raise AssertionError(f"{found}, and their difference has a standard error of {error:.1f}.")
    if min(ours.mean(), theirs.mean()) < learned_return:
        raise AssertionError(f"{found}, so too little was learned to compare them.")


def jax_seconds(core, case, seeds, layout, steps, calls):
    """The time of each of some calls. In a call, the seeds share `steps` among them."""
    return [core.timed("jax_networks", case.agent, case.hidden, seeds, layout, steps // seeds)[0] for _ in range(calls)]


def fastest_way(core, case):
    """JAX's best number of seeds, and its best layout. That is chosen first and on few steps, as some are very slow."""
    layout = min(LAYOUTS, key=lambda layout: min(jax_seconds(core, case, 16, layout, case.steps // 8, calls=3)))
    seeds = min(JAX_SEEDS, key=lambda seeds: min(jax_seconds(core, case, seeds, layout, case.steps, calls=2)))
    return seeds, layout


def measure(case):
    name = f"{case.agent}, {case.hidden} units"
    cores = usable_cores()
    with OneCore() as core:
        seeds, layout = fastest_way(core, case)
        ours = our_returns(case, cores)
        theirs = core.result("jax_networks", case.agent, case.hidden, JAX_CHECKED_RUNS, layout, case.steps)
        check_same_learning(name, ours, theirs, LEARNED_RETURN)
        works = [partial(our_returns, case, threads) for threads in (1, cores)]
        works.append(partial(jax_seconds, core, case, seeds, layout, case.steps, JAX_CALLS))
        alone, together, their_seconds = medians(*works)
    own = 1e6 * alone / case.runs / case.steps
    other = 1e6 * their_seconds / JAX_CALLS / case.steps
    return {
        "work": name,
        "µs a step, one core": f"{own:.2f}",
        "JAX": f"{other:.2f}",
        "its layout": f"{layout}, {seeds} seeds",
        "JAX / rlrun": f"{other / own:.2f}",
        f"{cores} threads / 1": f"{alone / together:.2f}",
        "mean return": f"{ours.mean():.1f}",
        "JAX's": f"{theirs.mean():.1f}",
    }
