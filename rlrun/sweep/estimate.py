"""How much time and memory a command will take, from a sample of its own work."""

import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from rlrun.job import Job
from rlrun.problems.factory import ProblemFactory
from rlrun.provenance.watching import noting_imports
from rlrun.results.labels import counted
from rlrun.results.store import Store
from rlrun.sweep.chunks import Chunk, missing_runs
from rlrun.sweep.plan import Plan
from rlrun.sweep.progress import Failure
from rlrun.sweep.sample import Sample
from rlrun.sweep.size import one_for_each_winner
from rlrun.sweep.workers import can_fork, in_threads, usable_cores
from rlrun.values import Array

LONG_SECONDS = 10
_MIN_LONG_STEPS = 20_000  # fewer are not worth a sample
_EPISODE_STEPS = 200
_CHUNKS, _RERUN_CHUNKS = 12, 4  # in the sample
_SHARE = 1 / 300  # of the command's time, that the largest pieces of the sample take together
_MAX_SECONDS = 0.4  # of the same
_PATIENCE_SECONDS = 20  # with one sample
# Measured: Python with rlrun and its libraries, what drawing the figures adds, and what ranking a score takes.
_LOADED_BYTES, _FIGURE_BYTES, _SCORE_BYTES = 180e6, 70e6, 40


class _NoEstimate(Exception):
    """Says why."""


def estimate_text(plan: Plan, chunks: Sequence[Chunk], has_launcher: bool) -> str:
    if not chunks:
        return "All of its runs are done."
    try:
        with threadpool_limits(1):  # as in the work itself
            return _Estimate(plan, chunks, has_launcher).text()
    except _NoEstimate as reason:
        return f"There is no estimate of the time: {reason}"


def text_if_long(plan: Plan, chunks: Sequence[Chunk], has_launcher: bool) -> str | None:
    if sum(chunk.size * _steps(chunk.job) for chunk in chunks) < _MIN_LONG_STEPS:
        return None
    try:
        with threadpool_limits(1):
            estimate = _Estimate(plan, chunks, has_launcher)
            return estimate.text() if estimate.is_long else None
    except _NoEstimate:  # the work itself reports what is wrong
        return None


class _Estimate:
    def __init__(self, plan: Plan, chunks: Sequence[Chunk], has_launcher: bool) -> None:
        if any(job.config["engine"] == "numpy" for job in plan.jobs):
            raise _NoEstimate("with engine=numpy, a sample would stop at your breakpoints.")
        self._plan, self._has_launcher = plan, has_launcher
        self._cores = 1 if has_launcher else plan.output.threads or usable_cores()
        if any(chunk.job.cost.holds_gil for chunk in chunks) and not can_fork():
            self._cores = 1
        self._held_before = _held_bytes()
        self._learning = self._taken(chunks, _CHUNKS)
        self._held = _held_bytes()

    def _taken(self, chunks: Sequence[Chunk], count: int) -> list[Sample]:
        if all(chunk.job.cost.holds_gil for chunk in chunks):  # even their smallest pieces are slow
            count //= 4
        samples = _samples(self._plan.factory, chunks, count)
        take = partial(Sample.take, share=_SHARE / self._cores, most_seconds=_MAX_SECONDS / len(samples))
        for sample in samples:
            _measured(sample, take)
        return samples

    @property
    def is_long(self) -> bool:
        size = self._plan.size
        if size.fresh_runs <= size.runs and _processor_seconds(self._learning) < LONG_SECONDS / 3:
            return False  # whatever the reruns take, so a short command need not wait for their sample
        return self.seconds >= LONG_SECONDS

    @cached_property
    def seconds(self) -> float:
        phases = (self._learning, self._taken(_reruns(self._plan), _RERUN_CHUNKS))
        return sum(_processor_seconds(samples) / self._busy_cores(samples) for samples in phases)

    def _busy_cores(self, samples: Sequence[Sample]) -> int:
        """A chunk can be split by its settings, but not by its runs."""
        pieces = sum(sample.chunk.most_pieces * sample.stands_for for sample in samples)
        return max(1, min(self._cores, round(pieces)))

    def _working_bytes(self, sample: Sample) -> float:
        if sample.chunk.job.cost.holds_gil:  # tracing would be slow, and miss what an environment holds outside Python
            return self._held - self._held_before
        return float(_measured(sample, Sample.working_bytes))

    def text(self) -> str:
        learning, size = self._learning, self._plan.size
        seconds = _duration(self.seconds)
        largest = {one.job.key: one for one in sorted(learning, key=lambda one: len(one.chunk.settings))}
        working = max(map(self._working_bytes, largest.values()))
        if self._has_launcher:
            text = (
                f"Estimate: {seconds} on one core of this machine, to be shared out, "
                f"and {_amount(self._held)} of memory for each job plus {_amount(working)} for each of its threads."
            )
        else:
            cores = self._busy_cores(learning)
            afterwards = _FIGURE_BYTES + _SCORE_BYTES * size.scores
            memory = self._held + max(cores * working, afterwards)
            text = f"Estimate: {seconds} of learning on {counted(cores, 'core')}, and {_amount(memory)} of memory."
        if _processor_seconds([one for one in learning if one.guesses_episodes]) > _processor_seconds(learning) / 4:
            text += " That takes all episodes to be as long as the first ones."
        return text


def _reruns(plan: Plan) -> list[Chunk]:
    """The winners are not known yet, so a setting from the middle stands for each. Inspecting one is about a chunk."""
    chunks = []
    for job in one_for_each_winner(plan.jobs):
        setting = job.settings[len(job.settings) // 2][None]
        chunks += missing_runs(job, setting, Store(None), fresh=True)
        chunks += missing_runs(job, setting, Store(None))[:1]
    return chunks


def _samples(factory: ProblemFactory, chunks: Sequence[Chunk], count: int) -> list[Sample]:
    """Chunks from all over the work, and from each job if those are few. A larger one is likelier to be taken."""
    by_job: dict[str, list[Chunk]] = defaultdict(list)
    for chunk in chunks:
        by_job[chunk.job.key].append(chunk)
    groups = list(by_job.values()) if len(by_job) <= count else [list(chunks)]
    rng, samples = np.random.default_rng(0), []
    for group in groups:
        sizes = np.array([_rough_size(chunk) for chunk in group])
        draws = count // len(groups)
        spacing = sizes.sum() / draws
        picks = np.searchsorted(np.cumsum(sizes), (np.arange(draws) + rng.random(draws)) * spacing)
        for pick, times in Counter(picks.tolist()).items():
            samples.append(Sample(factory, group[pick], stands_for=times * spacing / sizes[pick]))
    return samples


def _steps(job: Job) -> int:
    return job.cost.length * (_EPISODE_STEPS if job.unit == "episode" else 1)


def _rough_size(chunk: Chunk) -> float:
    """Where settings run side by side, one costs about as much as a few."""
    return _steps(chunk.job) * len(chunk.runs) * max(0.1, len(chunk.settings) / chunk.job.cost.settings_per_chunk)


def _measured(sample: Sample, measure: Callable[[Sample, Array], Any]) -> Any:
    """In another thread, so that Ctrl-C works."""
    results: list[Any] = []
    deadline = time.monotonic() + _PATIENCE_SECONDS

    def is_late() -> bool:
        return time.monotonic() > deadline

    try:
        with noting_imports():
            in_threads(measure, [sample], 1, lambda _, result: results.append(result), is_late)
    except Exception as error:
        raise _NoEstimate(f"a sample of {sample.job} failed: {Failure.of(error).message}") from error
    if is_late():
        raise _NoEstimate(f"even a sample takes over {_PATIENCE_SECONDS} s.")
    return results[0]


def _processor_seconds(samples: Sequence[Sample]) -> float:
    return sum(sample.seconds * sample.stands_for for sample in samples)


def _held_bytes() -> float:
    """By this process, with its tasks built and its code compiled."""
    if sys.platform == "win32":
        return _LOADED_BYTES
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _duration(seconds: float) -> str:
    if seconds < 1:
        return "under a second"
    units = [(2 * 86400, 86400, "days"), (2 * 3600, 3600, "hours"), (120, 60, "minutes"), (0, 1, "s")]
    count, unit = next((seconds / size, name) for least, size, name in units if seconds >= least)
    return f"about {_two_digits(round(count))} {unit}"


def _amount(size: float) -> str:
    return f"{_two_digits(size / 1e9)} GB" if size >= 1e9 else f"{_two_digits(max(1, round(size / 1e6)))} MB"


def _two_digits(number: float) -> str:
    return f"{float(f'{number:.2g}'):,.12g}"
