"""Whole commands, from start-up to the last figure."""

import os
import subprocess
import sys
import tempfile
from functools import partial

from tests.benchmarks.prediction import jax_study_seconds
from tests.benchmarks.timing import medians, timed

IMPORTS = "import hydra, matplotlib.pyplot, pandas"
# A child's peak memory starts from its parent's, so a small process stands between the benchmark and the command.
WATCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def command(*words):
    """Its wall time in seconds, and its peak memory in MB."""
    with tempfile.TemporaryDirectory() as folder:
        line = [sys.executable, "-c", WATCHER, sys.executable, "-m", "rlrun", *words, f"out={folder}"]
        seconds, peak = timed(lambda: subprocess.check_output(line))
    return seconds, int(peak) / (1e6 if sys.platform == "darwin" else 1e3)


def _row(name, *words, against=None):
    seconds, megabytes = command(*words)
    ratio = f"{seconds / against:.2f}" if against else ""
    return seconds, {"command": name, "seconds": f"{seconds:.1f}", "peak MB": f"{megabytes:.0f}", "ratio": ratio}


def start_up():
    """Against importing the libraries that such a tool is usually made of."""

    def python(*words, **environment):
        subprocess.run([sys.executable, *words], capture_output=True, check=True, env=os.environ | environment)

    def rlrun(*words, is_first=False):
        with tempfile.TemporaryDirectory() as folder:
            cache = {"RLRUN_CACHE_DIR": f"{folder}/cache"} if is_first else {}
            python("-m", "rlrun", *words, f"out={folder}/out", **cache)

    works = {
        "importing Hydra, pyplot and pandas": partial(python, "-c", IMPORTS),
        "the main command": partial(rlrun, "learner=gemetd", "task=collision"),
        "the same, on an empty cache": partial(rlrun, "learner=gemetd", "task=collision", is_first=True),
        "task=cliff": partial(rlrun, "task=cliff"),
        "the same, on an empty cache ": partial(rlrun, "task=cliff", is_first=True),
    }
    medians(*works.values(), rounds=1)
    seconds = medians(*works.values(), rounds=5)
    for name, own in zip(works, seconds, strict=True):
        yield {"command": name, "seconds": f"{own:.2f}", "ratio": f"{own / seconds[0]:.2f}"}


def sweeps():
    alphas, lambdas = (
        ",".join(f"{step * (index + 1):.4g}" for index in range(n)) for step, n in ((1e-4, 50), (0.025, 40))
    )
    lists = ("learner=td", f"alpha=[{alphas}]", f"lmbda=[{lambdas}]")
    command(*lists, "steps=10")
    seconds, row = _row("2,000 settings as lists", *lists)
    yield row
    yield _row("the same through -m", "-m", "learner=td", f"alpha={alphas}", f"lmbda={lambdas}", against=seconds)[1]
    yield _row("ten times the steps", *lists, "steps=200000", against=seconds)[1]
    yield _row("ten times the settings", "-m", *lists[::2], "alpha=range(0.00001,0.005005,0.00001)", against=seconds)[1]


def study():
    command("experiment=collision_study", "runs=2", "steps=200")
    jax = jax_study_seconds()
    yield {"command": "JAX on GTD's grid alone", "seconds": f"{jax:.1f}", "peak MB": "", "ratio": ""}
    yield _row("rlrun experiment=collision_study", "experiment=collision_study", against=jax)[1]
