"""Commands that are killed at random moments, and repeated until they finish, must write the files of unbroken ones."""

import filecmp
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.benchmarks.timing import timed

KILLS = 20  # of each command
SIGNALS = (signal.SIGKILL, signal.SIGINT, signal.SIGTERM)
# The command line, with checkpoints so close together that a kill often meets one being written.
PROGRAM = [
    sys.executable,
    "-c",
    "from rlrun.sweep import checkpoints; from rlrun.cli import main\n"
    "checkpoints.CHECKPOINT_SECONDS = 0.3; main.main()",
]
COMMANDS = [
    "task=mountain_car alpha=[0.25,0.5] lmbda=0.5 steps=6000000 runs=2",
    "task=cartpole network=mlp steps=700000 runs=2",
    "task=rooms learner=gemetd network=mlp steps=1500000 measure_every=500 runs=2",
]


def _start(command, out):
    words = [*command.split(), f"out={out}", "plots=false"]
    return subprocess.Popen([*PROGRAM, *words], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def _finish(command, out):
    with _start(command, out) as process:
        said = process.stderr.read()
    assert process.returncode == 0, said


def _is_killed(command, out, seconds, ending):
    with _start(command, out) as process:
        try:
            _, said = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            process.send_signal(ending)
            process.communicate()
            return True
    assert process.returncode == 0, said
    return False


def _assert_same_files(first, second):
    """The tables byte by byte, and the stored weights, since a zip file holds the time at which it was made."""
    names = sorted(path.name for path in first.iterdir() if path.suffix in (".csv", ".tex"))
    _, different, missing = filecmp.cmpfiles(first, second, names, shallow=False)
    assert len(names) > 3
    assert not different + missing, different + missing
    for path in first.glob("store/*/detail-*"):
        with np.load(path) as one, np.load(second / path.relative_to(first)) as other:
            for name in one:
                np.testing.assert_array_equal(one[name], other[name])


def measure(command):
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        unbroken = Path(folder, "unbroken")
        seconds = timed(lambda: _finish(command, unbroken))[0]
        start_up = timed(lambda: _finish(command, unbroken))[0]
        kills = 0
        folders = 0
        while kills < KILLS:
            folders += 1
            out = Path(folder, str(folders))
            while kills < KILLS:
                moment = rng.uniform(start_up / 2, start_up + seconds / 5)
                if not _is_killed(command, out, moment, SIGNALS[kills % len(SIGNALS)]):
                    break
                kills += 1
            _finish(command, out)
            _assert_same_files(unbroken, out)
    return {"command": command, "seconds": f"{seconds:.0f}", "kills": str(kills), "folders, all the same": str(folders)}
