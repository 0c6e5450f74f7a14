"""Jobs on ARM beside the same on this machine. run.sh builds the Python that ARM_PYTHON names."""

import os
import subprocess

import numpy as np
import pytest

import rlrun

SMALL = "runs=2 fresh_runs=0"
# The tolerance of networks is that of float32.
JOBS = {
    "main job": ("learner=gemetd task=collision", 1e-9),
    "tabular control": (f"task=cliff {SMALL}", 1e-9),
    "tiles and traces": (f"task=mountain_car lmbda=0.9 episodes=10 {SMALL}", 1e-9),
    "network in prediction": (f"task=collision network=mlp steps=1000 {SMALL}", 1e-5),
    "DQN": (f"task=cartpole network=mlp steps=1000 metrics=[return,q_mean] {SMALL}", 1e-5),
}


def on_arm(*words):
    done = subprocess.run([os.environ["ARM_PYTHON"], *words], capture_output=True, text=True, timeout=1800)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_machine_is_arm():
    assert on_arm("-c", "import llvmlite.binding as llvm; print(llvm.get_process_triple())").startswith("aarch64")


@pytest.mark.parametrize("name", JOBS)
def test_a_job_gives_the_same_curves(name):
    command, tolerance = JOBS[name]
    on_arm("-m", "rlrun", *command.split(), "out=arm")
    arm, here = rlrun.load("arm").curves, rlrun.run(*command.split()).curves
    print(f"{name}: the curves differ by at most {np.abs(arm['mean'] - here['mean']).max():.1e}")
    assert arm.setting_id.equals(here.setting_id)
    np.testing.assert_allclose(arm["mean"], here["mean"], rtol=tolerance, atol=tolerance)
