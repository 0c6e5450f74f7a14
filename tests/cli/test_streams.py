"""The exit status says whether the work is done, whatever became of standard output and error."""

import os
import subprocess
from pathlib import Path

import pytest

import rlrun
from rlrun.cli import commands
from rlrun.cli.quoting import command_line
from tests.helpers import COMMAND
from tests.processes import ON_WINDOWS

NEEDS_SH = pytest.mark.skipif(ON_WINDOWS, reason="Windows has no sh to close a stream with")
NEEDS_FULL_DEVICE = pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no /dev/full")


def redirected(words, redirection, **options):
    line = f"{command_line(COMMAND)} {words} {redirection}"
    return subprocess.run(line, shell=True, text=True, timeout=300, **{"stderr": subprocess.PIPE} | options)


@pytest.fixture
def abandoned_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize("redirection", ["1>&2", pytest.param(">&-", marks=NEEDS_SH)])
def test_the_work_is_done_when_nobody_reads_the_notices(redirection, abandoned_pipe):
    words = "-m learner=td,lstd alpha=0.1 steps=50 runs=2 plots=false out=out"  # has a notice before the work
    assert redirected(words, redirection, stderr=abandoned_pipe).returncode == 0
    assert len(rlrun.load("out").summary) == 2
    assert Path("out/report.html").exists()


@pytest.mark.parametrize(
    ("words", "redirection", "cause"),
    [
        pytest.param("--dry-run", ">&-", "it is closed", marks=NEEDS_SH),
        pytest.param("--help", ">/dev/full", "No space left on device", marks=[NEEDS_SH, NEEDS_FULL_DEVICE]),
    ],
)
def test_a_command_that_only_prints_fails_if_it_cannot(words, redirection, cause):
    done = redirected(words, redirection)
    assert (done.returncode, done.stderr) == (1, f"rlrun: Standard output cannot be written: {cause}.\n")


def test_a_reader_may_leave_early(abandoned_pipe):
    done = redirected("--help", "", stdout=abandoned_pipe)
    assert (done.returncode, done.stderr) == (0, "")


@NEEDS_SH
def test_an_error_keeps_its_status_and_stays_out_of_the_output():
    done = redirected("--no-such-flag", "2>&-", stdout=subprocess.PIPE)
    assert (done.returncode, done.stdout) == (2, "")


def test_output_that_is_not_unicode_loses_only_the_letters_that_it_lacks():
    """On Windows, that is any output to a file or a pipe."""
    words = [*COMMAND, "learner=td", "steps=50", "runs=2", "plots=false", "out=λ"]
    done = subprocess.run(words, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert done.returncode == 0, done.stderr
    assert "±" in done.stdout.decode("cp1252")
    assert Path("λ/report.html").exists()


def test_any_other_broken_pipe_is_a_failure(cli, monkeypatch):
    def talk_to_a_dead_simulator(*arguments):
        raise BrokenPipeError("The simulator has left")

    monkeypatch.setattr(commands, "run", talk_to_a_dead_simulator)
    assert "The simulator has left" in cli("learner=td", status=1)
