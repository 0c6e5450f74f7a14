"""A terminal or a notebook gets a bar that moves within a run, and a log gets plain lines."""

import io
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from rlrun.compiler.machine import package_digest
from rlrun.results.store import Store, state_name
from rlrun.sweep import progress
from rlrun.sweep.chunks import missing_work
from rlrun.sweep.launchers.launch import Launch, LaunchInfo, Report
from rlrun.sweep.launchers.shard_work import ShardWork
from rlrun.sweep.launchers.shards import saved_runs
from rlrun.sweep.launchers.supervise import Supervisor
from rlrun.sweep.progress import Progress
from tests.helpers import plan_of


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Cell(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr("tqdm.std.time", lambda: clock.now)
    return clock


def one_long_run(clock, stream, monkeypatch, saved=0.0):
    """The whole run takes 64 s. Return all that is shown."""
    monkeypatch.setattr(sys, "stderr", stream)
    with Progress("Learning", 1, lambda line: print(line, file=stream)) as listener:
        listener.advance(saved)
        for _ in range(round(256 * (1 - saved))):
            clock.now += 0.25
            listener.advance(1 / 256)
    return stream.getvalue()


def test_a_log_gets_a_plain_line_every_ten_seconds(clock, monkeypatch):
    text = one_long_run(clock, io.StringIO(), monkeypatch)
    lines = [f"Learning: {100 * seconds // 64}%, about {64 - seconds} s left\n" for seconds in range(10, 64, 10)]
    assert text == "".join(lines)


def test_a_saved_state_does_not_shorten_the_time_left(clock, monkeypatch):
    text = one_long_run(clock, io.StringIO(), monkeypatch, saved=0.75)
    assert text == "Learning: 90%, about 6 s left\n"


@pytest.mark.parametrize("stream", [Terminal, Cell])
def test_a_bar_moves_within_a_run(stream, clock, monkeypatch):
    text = one_long_run(clock, stream(), monkeypatch)
    shown = [float(number) for number in re.findall(r"\rLearning: +([\d.]+)%", text)]
    assert len(set(shown)) > 100
    assert shown == sorted(shown)
    assert re.search(r" 50\.0%\|.*\| 00:32, about 32 s left", text)
    assert "\n" not in text


def test_a_launch_counts_saved_states_until_its_shards_report_more(clock):
    (job,) = plan_of(learner="td", alpha=[0.1, 0.2], runs=2, steps=100).jobs
    store = Store(None)
    chunks = missing_work([job], store)
    for runs, fresh, settings, time in [
        (range(2), False, job.settings[:1], 50),
        (range(1), False, job.settings, 25),  # one of its two runs has got further in the other state
        (range(2), True, job.settings, 90),
    ]:
        store.put(job.key, state_name(runs, fresh, settings), {"settings": settings, "time": np.array(time)})
    assert saved_runs(chunks, store) == 1.25

    launch = Launch(Path("launch"))
    launch.begin(LaunchInfo(shards=3, runs=10, slurm_name=None))
    launch.write_report(0, Report(runs=0.0))
    launch.write_report(1, Report(runs=2.75))
    lines = []
    with Progress("Learning", 10, lines.append) as listener:
        clock.now = 10
        Supervisor(launch, listener, saved=[1.25, 0.5, 1]).follow()
    assert lines == ["Learning: 50%"]


@pytest.mark.parametrize("has_logs", [True, False])
def test_a_shard_writes_its_progress_only_to_a_log_of_its_own(has_logs, monkeypatch, capsys):
    monkeypatch.setattr(progress, "LINE_SECONDS", 0)
    chunks = missing_work(plan_of(learner=["td", "gtd"], runs=1, steps=20).jobs, Store(None))
    launch = Launch(Path("launch"))
    launch.begin(LaunchInfo(shards=1, runs=2, slurm_name=None))
    work = ShardWork(launch, [chunks], {}, [], Path.cwd(), {}, {}, package_digest(), Path("out"), 1, None, has_logs)
    work(SimpleNamespace(shard=0))
    text = capsys.readouterr().err
    assert ("Shard 0: 50%" in text) == has_logs
    assert text.replace("\n", "").isprintable()
