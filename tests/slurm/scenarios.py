"""Sweeps that are interrupted, cancelled and resumed on a real Slurm. run.sh brings one up, and runs this."""

import os
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

import rlrun
from rlrun.sweep.launchers.launch import Launch
from tests.helpers import COMMAND, ROOT, assert_same_numbers
from tests.processes import wait_until

SWEEP = ("learner=td", "alpha=2**-12..2**-4", "steps=500000", "runs=180", "fresh_runs=2")
ONE_LONG_RUN = ("task=mountain_car", "lmbda=0.9", "runs=1", "steps=20000000", "plots=false")
# Two jobs run, and the third waits in the queue.
SLURM = (
    "hydra/launcher=slurm",
    "hydra.launcher.cpus_per_task=1",
    "hydra.launcher.mem_gb=1",
    "hydra.launcher.array_parallelism=2",
    "shards=3",
)


def ask(*words):
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout.split()


def queue(*filters):
    return ask("squeue", "--noheader", "--array", "--format=%i", *filters)


def chunks():
    return {path: path.stat().st_mtime_ns for path in Path("out").glob("store/*/runs-*.npz")}


def said():
    return " ".join(Path("said.txt").read_text(encoding="utf-8").split())


@contextmanager
def sweep(*more, keys=SWEEP):
    with (
        Path("said.txt").open("w") as file,
        subprocess.Popen([*COMMAND, *keys, *SLURM, *more, "out=out"], stderr=file) as command,
    ):
        try:
            yield command
        finally:
            command.kill()
            print(said())
    assert "Traceback" not in said()


@pytest.fixture(scope="module")
def local():
    return rlrun.run(*SWEEP)


@pytest.fixture(autouse=True)
def no_job_is_left():
    yield
    wait_until(lambda: not queue(), seconds=30)


def assert_resumes(local):
    kept = chunks()
    with sweep() as command:
        assert command.wait(600) == 0
    assert not queue()
    assert_same_numbers(rlrun.load("out"), local)
    assert kept.items() < chunks().items()
    assert not Path("out/launcher").exists()


@pytest.mark.parametrize(("sign", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)], ids=["Ctrl-C", "SIGTERM"])
def test_a_signal_cancels_the_jobs(local, sign, status):
    with sweep() as command:
        wait_until(chunks)
        assert len(queue()) == 3
        command.send_signal(sign)
        assert command.wait(30) == status
    assert "Slurm's jobs were cancelled" in said()
    assert not queue("--states=PENDING,RUNNING")
    assert_resumes(local)


def test_scancel_ends_the_command(local):
    with sweep() as command:
        wait_until(chunks)
        array = queue()[0].partition("_")[0]
        ask("scancel", array)
        assert command.wait(60) == 1
    assert f"Slurm has them as job {array}" in said()
    assert "(CANCELLED)" in said()
    assert not queue()
    assert_resumes(local)


def test_one_cancelled_job_is_told_at_once_and_the_others_finish(local):
    with sweep() as command:
        wait_until(chunks)
        (waiting,) = queue("--states=PENDING")
        ask("scancel", waiting)
        wait_until(lambda: f"Slurm job {waiting} ended early" in said(), seconds=30)
        assert queue()
        assert command.wait(600) == 1
    assert not queue()
    assert_resumes(local)


def test_a_killed_command_is_rejoined_and_nothing_is_submitted_twice(local):
    with sweep():
        wait_until(chunks)
    array = queue()[0].partition("_")[0]
    assert_resumes(local)
    assert f"Slurm job {array} of an earlier command is still queued or running" in said()
    assert "Resuming: 1,620 of 1,620 runs" in said()
    assert "the launcher gets" not in said().partition("Rerunning the best")[0]


def reach_a_time_limit():
    running = queue("--states=RUNNING")[0]
    ask("scancel", "--signal=USR2", running)  # as Slurm does before a time limit
    wait_until(lambda: running in queue("--states=PENDING"))
    ask("scontrol", "update", f"JobId={running}", "StartTime=now")


def test_a_job_that_is_queued_again_goes_on(local):
    with sweep() as command:
        wait_until(chunks)
        reach_a_time_limit()
        assert command.wait(600) == 0
    assert "ended early" not in said()
    assert_same_numbers(rlrun.load("out"), local)


def is_within_its_run():
    for launch in Launch.all_in(Path("out")):
        return any(0.05 < report.runs < 1 for report in launch.reports().values())
    return False


def test_a_job_that_is_queued_again_goes_on_within_a_run():
    with sweep("hydra.launcher.submitit_folder=logs/%j", keys=ONE_LONG_RUN) as command:
        wait_until(is_within_its_run)
        reach_a_time_limit()
        assert command.wait(600) == 0
    logs = [path.read_text(encoding="utf-8") for path in Path("logs").glob("*/*.err")]
    assert "goes on from its saved runs" in "".join(logs)
    assert_same_numbers(rlrun.load("out"), rlrun.run(*ONE_LONG_RUN))


def test_the_installed_command_runs_from_the_clone():
    for name in ("rlrun", "conf"):
        shutil.copytree(ROOT / name, name)
    Path("rlrun/version.py").write_text("VERSION = 'newer'")  # so a job that imported the clone would refuse to work
    installed = os.environ["RLRUN_INSTALLED"]
    keys = ("learner=td,gemetd", "steps=1000", "runs=4", "plots=false")
    command = [f"{installed}/bin/rlrun", *keys, "-m", *SLURM, "out=out"]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": installed}, check=True, timeout=300)
    assert_same_numbers(rlrun.load("out"), rlrun.run(*keys))


def test_a_refused_submission_fails_with_slurms_reason():
    with sweep("hydra.launcher.partition=nowhere") as command:
        assert command.wait(120) == 1
    assert "invalid partition" in said().lower()


def test_jobs_that_never_reach_the_folder_fail():
    with sweep("hydra.launcher.setup=['exit 3']") as command:
        assert command.wait(120) == 1
    assert "(FAILED). It wrote nothing." in said()
