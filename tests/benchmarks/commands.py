"""Whole commands, from start-up to the last figure."""

import subprocess
import sys
import tempfile

from tests.benchmarks.prediction import jax_study_seconds
from tests.benchmarks.timing import timed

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


def sweeps():
    command()
    yield _row("the default command")[1]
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
