"""rlrun's networks beside JAX's, on CartPole."""

from functools import partial
from itertools import product

from rlrun.sweep.workers import usable_cores
from tests.benchmarks.jax_networks import LAYOUTS
from tests.benchmarks.one_core import OneCore
from tests.benchmarks.timing import engine_run, medians
from tests.helpers import planned

AGENTS = {
    "dqn": {"alpha": 1e-3, "steps": 12_800, "agent.warmup": 0},
    "online": {"alpha": 1e-4, "steps": 128_000, "target": "sarsa", "lmbda": 0.8, "step_rule": "constant"},
}
CASES = list(product(AGENTS, (32, 64)))
RUNS, JAX_SEEDS = 8, (1, 4, 8, 16, 64)


def measure(case):
    (work, hidden), cores = case, usable_cores()
    keys = AGENTS[work] | {"task": "cartpole", "network": "mlp", "network.hidden": [hidden, hidden]}
    part, steps = planned(runs=RUNS, metrics=["return"], **keys), keys["steps"]
    works = [partial(engine_run, part, threads, "return") for threads in (1, cores)]
    works[1]()
    with OneCore() as core:

        def jax(seeds, layout):
            """In all, as many steps as one of our runs has."""
            return core.timed("jax_networks", work, hidden, seeds, layout, steps // seeds)[0]

        seeds, layout = min(product(JAX_SEEDS, LAYOUTS), key=lambda way: jax(*way))
        alone, together, theirs = medians(*works, partial(jax, seeds, layout), rounds=5)
    own, other = 1e6 * alone / RUNS / steps, 1e6 * theirs / steps
    return {
        "work": f"{work}, {hidden} units",
        "µs a step, one core": f"{own:.2f}",
        "JAX": f"{other:.2f}",
        "its layout": f"{layout}, {seeds} seeds",
        "JAX / rlrun": f"{other / own:.2f}",
        f"{cores} threads / 1": f"{alone / together:.2f}",
    }
