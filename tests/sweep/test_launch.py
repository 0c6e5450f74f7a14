"""A launcher's jobs are never left running unseen, and status 0 means that their work is in the folder.

tests/slurm/ checks the same on a real Slurm.
"""

import errno
import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

import rlrun
from rlrun.processes import is_alive
from rlrun.results.store import Store
from rlrun.sweep import local
from rlrun.sweep.launchers import slurm
from rlrun.sweep.launchers.launch import Launch, LaunchInfo
from rlrun.sweep.launchers.launcher import Launcher
from tests.helpers import COMMAND
from tests.processes import KILLED, NEEDS_SIGNALS, is_running, wait_until

SMALL = ("learner=td", "steps=100", "runs=2", "fresh_runs=0", "plots=false", "out=out")
IN_THIS_PROCESS = "hydra/launcher=basic"
LONG = ("learner=td", "alpha=2**-12..2**-4", "steps=1000000", "runs=5000", "out=out")


def test_chunks_that_never_appear_are_a_failure(cli, monkeypatch):
    monkeypatch.setattr(Store, "put", lambda *arguments: None)
    text = cli(*SMALL, IN_THIS_PROCESS, status=1)
    assert "its results are not in the folder. Is out on a file system that all nodes share?" in text


def test_a_job_that_cannot_store_says_why(cli, monkeypatch):
    def put(*arguments):
        raise OSError(errno.EDQUOT, "Disk quota exceeded")

    monkeypatch.setattr(Store, "put", put)
    assert "Disk quota exceeded" in cli(*SMALL, IN_THIS_PROCESS, status=1)


def test_a_job_that_cannot_see_the_folder_says_so(cli, monkeypatch):
    monkeypatch.setattr(Launch, "is_wanted", False)
    assert f"does not see {Path('out').absolute()}" in cli(*SMALL, IN_THIS_PROCESS, status=1)


TRACEBACK = "Traceback (most recent call last):\n" + '  File "submission.py", line 9, in run\n    work()\n' * 20


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (
            f"Job 1 failed with trace:\n-----\n{TRACEBACK}ImportError: no gym\n\n-----\nSee the logs",
            "ImportError: no gym",
        ),
        ("sbatch: error:\n  invalid partition", "sbatch: error: invalid partition"),
    ],
    ids=["traceback", "plain"],
)
def test_a_launcher_that_fails_gives_the_cause(message, cause, cli, monkeypatch):
    def submit():
        raise RuntimeError(message)

    monkeypatch.setattr(Launcher, "prepare", lambda *arguments: submit)
    assert f"the launcher failed ({cause})" in cli(*SMALL, IN_THIS_PROCESS, status=1)


def test_submitit_is_refused_on_windows(cli, monkeypatch):
    monkeypatch.setattr("rlrun.sweep.launchers.launcher.sys", SimpleNamespace(platform="win32"))
    assert "Windows lacks. Use hydra/launcher=joblib" in cli(*SMALL, "hydra/launcher=submitit_local", status=2)
    assert not Path("out/launcher").exists()


@pytest.mark.parametrize("launcher", ["submitit_local", "slurm"])
def test_a_folder_that_submitit_would_rename_is_refused(launcher, cli, monkeypatch):
    words = ("learner=td", "steps=100", "runs=2", f"hydra/launcher={launcher}")
    assert "would replace the %t in" in cli(*words, "out=top10%test", status=2)
    assert not list(Path().iterdir())
    cli(*words, "out=top10%", "--cfg", "job")
    cli(*words, "out=top10%test", "hydra.launcher.submitit_folder=logs/%j", "--cfg", "job")

    Path("50%again").mkdir()
    monkeypatch.chdir("50%again")
    assert "would replace the %a in" in cli(*words, status=2)


@pytest.mark.parametrize("launcher", [(), (IN_THIS_PROCESS,)])
def test_a_failed_job_is_told_while_the_others_still_run(launcher, monkeypatch):
    said, told = [], threading.Event()

    class Terminal:
        def write(self, text):
            said.append(text)
            if "A job failed" in text:
                told.set()

        def flush(self):
            pass

    def fail_or_wait(chunk, problem, *arguments, compute=local.compute):
        if "emphasis_error" in problem.metrics:
            raise MemoryError("too large")
        assert told.wait(60)
        return compute(chunk, problem, *arguments)

    monkeypatch.setattr(local, "compute", fail_or_wait)
    monkeypatch.setattr(sys, "stderr", Terminal())
    with pytest.raises(rlrun.JobsFailed, match="1 of 2 jobs failed"):
        rlrun.run(*SMALL[1:], "learner=etd,td", *launcher)
    (line,) = (text for text in said if "A job failed" in text)
    assert "learner=etd" in line
    assert "MemoryError: too large" in line


# Python runs a module of this name as it starts, so each process that a command starts leaves its id.
SITECUSTOMIZE = "import os; open(os.path.join(os.path.dirname(__file__), f'{os.getpid()}.pid'), 'w').close()"


def processes_here():
    return [int(path.stem) for path in Path("started").glob("*.pid") if is_running(int(path.stem))]


@pytest.mark.parametrize(
    ("launcher", "ending", "status"),
    [
        ("joblib", subprocess.Popen.kill, KILLED),
        pytest.param("submitit_local", subprocess.Popen.terminate, 143, marks=NEEDS_SIGNALS),
    ],
)
def test_local_jobs_end_with_their_command(launcher, ending, status, monkeypatch):
    Path("started").mkdir()
    Path("started/sitecustomize.py").write_text(SITECUSTOMIZE)
    monkeypatch.setenv("PYTHONPATH", str(Path("started").absolute()), prepend=os.pathsep)
    more = ["hydra.launcher.n_jobs=2"] if launcher == "joblib" else []
    try:
        with subprocess.Popen([*COMMAND, *LONG, f"hydra/launcher={launcher}", "shards=2", *more]) as command:
            try:
                wait_until(lambda: len(list(Path("out").glob("launcher/*/report-*"))) == 2)
                assert len(processes_here()) >= 3
            finally:
                ending(command)
        assert command.returncode == status
        wait_until(lambda: not processes_here(), seconds=30)
    finally:
        for pid in processes_here():
            os.kill(pid, 9)


def test_a_process_is_alive_until_it_ends():
    with subprocess.Popen([sys.executable, "-S", "-c", "input()"], stdin=subprocess.PIPE) as process:
        assert is_alive(process.pid)
        process.communicate(b"\n")
    assert not is_alive(process.pid)


@pytest.fixture
def earlier_launch(monkeypatch):
    """A folder whose command was killed while Slurm had its jobs. Its chunks are put aside."""
    rlrun.run(*SMALL)
    Path("out/store").rename("finished")
    Launch(Path("out/launcher/1a2b")).begin(LaunchInfo(shards=1, runs=2, slurm_name="rlrun-1a2b"))
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    monkeypatch.setattr(slurm, "last_state", lambda job_id: "COMPLETED")


def test_a_repeat_waits_for_the_jobs_on_the_cluster_and_does_not_redo_their_work(earlier_launch, cli, monkeypatch):
    looks = []

    def jobs(name):
        looks.append(name)
        if len(looks) < 4:
            return [slurm.SlurmJob("77", "RUNNING")]
        Path("finished").rename("out/store")
        return []

    monkeypatch.setattr(slurm, "jobs", jobs)
    monkeypatch.setattr(local, "compute", None)
    text = cli(*SMALL)
    assert "Slurm job 77 of an earlier command is still queued or running" in text
    assert "Resuming: 2 of 2 runs" in text
    assert set(looks) == {"rlrun-1a2b"}
    assert not Launch.all_in(Path("out"))


def test_ctrl_c_cancels_the_jobs_that_were_rejoined(earlier_launch, cli, monkeypatch):
    def interrupt(seconds):
        raise KeyboardInterrupt

    cancelled = []
    monkeypatch.setattr(slurm, "jobs", lambda name: [slurm.SlurmJob("77", "PENDING")])
    monkeypatch.setattr(slurm, "cancel", cancelled.append)
    monkeypatch.setattr(time, "sleep", interrupt)
    assert "Slurm's jobs were cancelled" in cli(*SMALL, status=130)
    assert cancelled == ["rlrun-1a2b"]


def test_nothing_is_submitted_while_slurm_cannot_say_what_it_has(earlier_launch, cli, monkeypatch):
    def jobs(name):
        raise slurm.SlurmError("squeue failed: Unable to contact slurm controller")

    monkeypatch.setattr(slurm, "jobs", jobs)
    assert "Unable to contact slurm controller" in cli(*SMALL, status=2)
    assert not Path("out/store").exists()
