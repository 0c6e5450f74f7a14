"""How much time and memory a command will take, from a sample of its own work."""

import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from rlrun.job import Job
from rlrun.problems.factory import ProblemFactory
from rlrun.provenance.watching import noting_imports
from rlrun.results.labels import counted
from rlrun.results.store import Store
from rlrun.sweep.amounts import duration_text, two_digits
from rlrun.sweep.chunks import Chunk, missing_runs
from rlrun.sweep.plan import Plan
from rlrun.sweep.progress import Failure
from rlrun.sweep.sample import Sample
from rlrun.sweep.size import one_for_each_winner
from rlrun.sweep.workers import can_fork, in_threads, usable_cores
from rlrun.values import Array

Result = TypeVar("Result")

LONG_SECONDS = 10  # a command that takes so long begins with an estimate
# Work that is short even at these generous seconds for each step is not worth a sample.
_LINEAR_STEP_SECONDS = 2e-6
_ANY_STEP_SECONDS = 5e-4  # with a network, or an environment in Python
_EPISODE_STEPS = 200  # a guess, for comparing the sizes of chunks

_LEARNING_SAMPLES = 12
_RERUN_SAMPLES = 4
# The largest pieces of all the samples together take this share of the command's time, and at most so many seconds.
_SHARE = 1 / 300
_MAX_SECONDS = 0.4
_PATIENCE_SECONDS = 20  # with one sample

# These were measured.
_LOADED_BYTES = 180e6  # Python, with rlrun and its libraries
_FIGURE_BYTES = 70e6  # what drawing the figures adds
_SCORE_BYTES = 40  # for ranking each score


class _NoEstimate(Exception):
    """No estimate can be made. The message says why."""


def estimate_text(plan: Plan, chunks: Sequence[Chunk], has_launcher: bool) -> str:
    """Return a sentence on what these chunks and the winners' reruns will take, or on why that is unknown."""
    if not chunks:
        return "All of its runs are done."
    try:
        with threadpool_limits(1):  # as in the work itself
            return _Estimate(plan, chunks, has_launcher).text()
    except _NoEstimate as reason:
        return f"There is no estimate of the time: {reason}"


def text_if_long(plan: Plan, chunks: Sequence[Chunk], has_launcher: bool) -> str | None:
    """Return the estimate if the work takes LONG_SECONDS or more, and otherwise None."""
    if sum(map(_generous_seconds, chunks)) < LONG_SECONDS:
        return None
    try:
        with threadpool_limits(1):
            # A short command should not wait for all the samples, so a few come first.
            jobs = len({chunk.job.key for chunk in chunks})
            if jobs < _LEARNING_SAMPLES / 2 and _Estimate(plan, chunks, has_launcher, jobs).is_surely_short:
                return None
            estimate = _Estimate(plan, chunks, has_launcher)
            return estimate.text() if estimate.is_long else None
    except _NoEstimate:  # the work itself reports what is wrong
        return None


class _Estimate:
    """Samples the learning at once, and the reruns only if their time is asked for."""

    def __init__(
        self, plan: Plan, chunks: Sequence[Chunk], has_launcher: bool, samples: int = _LEARNING_SAMPLES
    ) -> None:
        if any(job.uses_numpy for job in plan.jobs):
            raise _NoEstimate("with engine=numpy, a sample would stop at your breakpoints.")
        self._plan = plan
        self._chunks = chunks
        self._has_launcher = has_launcher
        needs_forks = any(chunk.job.cost.holds_gil for chunk in chunks)
        if has_launcher or (needs_forks and not can_fork()):
            self._cores = 1
        else:
            self._cores = plan.output.threads or usable_cores()
        self._bytes_before = _held_bytes()
        self._learning = self._take_samples(chunks, samples)
        self._bytes_after = _held_bytes()

    @property
    def is_surely_short(self) -> bool:
        """Whether the learning is so short that the reruns need no sample."""
        size = self._plan.size
        if size.fresh_runs > size.runs:
            return False
        learning_and_reruns = 2 if size.fresh_runs else 1
        return learning_and_reruns * _processor_seconds(self._learning) < LONG_SECONDS * 2 / 3

    @property
    def is_long(self) -> bool:
        """Whether the work takes LONG_SECONDS or more."""
        return not self.is_surely_short and self.seconds >= LONG_SECONDS

    @cached_property
    def seconds(self) -> float:
        """The time by the clock, for the learning and then the reruns."""
        seconds = self._clock_seconds(self._learning)
        if reruns := _reruns(self._plan, self._chunks):
            seconds += self._clock_seconds(self._take_samples(reruns, _RERUN_SAMPLES))
        return seconds

    def text(self) -> str:
        """Return the estimate as it is shown."""
        duration = duration_text(self.seconds)
        per_thread = self._bytes_per_thread()
        if self._has_launcher:
            text = (
                f"Estimate: {duration} on one core of this machine, to be shared out, and {_amount(self._bytes_after)} "
                f"of memory for each job plus {_amount(per_thread)} for each of its threads."
            )
        else:
            cores = self._busy_cores(self._learning)
            afterwards = _FIGURE_BYTES + _SCORE_BYTES * self._plan.size.scores
            memory = self._bytes_after + max(cores * per_thread, afterwards)
            text = f"Estimate: {duration} of learning on {counted(cores, 'core')}, and {_amount(memory)} of memory."
        guessed = [sample for sample in self._learning if sample.guesses_episodes]
        if _processor_seconds(guessed) > _processor_seconds(self._learning) / 4:
            text += " That takes all episodes to be as long as the first ones."
        return text

    def _take_samples(self, chunks: Sequence[Chunk], count: int) -> list[Sample]:
        if all(chunk.job.cost.holds_gil for chunk in chunks):  # even their smallest pieces are slow
            count = max(1, count // 4)
        samples = _choose_samples(self._plan.factory, chunks, count)
        take = partial(Sample.take, share=_SHARE / self._cores, most_seconds=_MAX_SECONDS / len(samples))
        for sample in samples:
            _measured(sample, take)
        return samples

    def _clock_seconds(self, samples: Sequence[Sample]) -> float:
        return _processor_seconds(samples) / self._busy_cores(samples)

    def _busy_cores(self, samples: Sequence[Sample]) -> int:
        """How many cores the work can occupy. A chunk can be split by its settings, but not by its runs."""
        pieces = sum(sample.chunk.most_pieces * sample.stands_for for sample in samples)
        return max(1, min(self._cores, round(pieces)))

    def _bytes_per_thread(self) -> float:
        """The most that any job's largest sample holds as it runs."""
        by_size = sorted(self._learning, key=lambda sample: len(sample.chunk.settings))
        largest = {sample.job.key: sample for sample in by_size}
        return max(self._working_bytes(sample) for sample in largest.values())

    def _working_bytes(self, sample: Sample) -> float:
        if sample.job.cost.holds_gil:  # tracing would be slow, and miss what an environment holds outside Python
            return self._bytes_after - self._bytes_before
        return _measured(sample, Sample.working_bytes)


def _reruns(plan: Plan, learning: Sequence[Chunk]) -> list[Chunk]:
    """Chunks like those that follow the learning. The winners are not known yet, so a middle setting stands in."""
    empty_store = Store(None)
    keeping_detail = {chunk.job.key for chunk in learning if chunk.keeps_detail}
    chunks = []
    for job in one_for_each_winner(plan.jobs):
        middle = len(job.settings) // 2
        settings = job.settings[middle : middle + 1]
        chunks += missing_runs(job, settings, empty_store, fresh=True)
        if job.key not in keeping_detail:
            chunks.append(Chunk(job, settings, range(min(job.runs, job.cost.recorded_runs))))
    return chunks


def _choose_samples(factory: ProblemFactory, chunks: Sequence[Chunk], count: int) -> list[Sample]:
    """At most `count` chunks from all over the work, and from each job if those are few."""
    by_job: dict[str, list[Chunk]] = defaultdict(list)
    for chunk in chunks:
        by_job[chunk.job.key].append(chunk)
    groups = list(by_job.values()) if len(by_job) <= count else [list(chunks)]
    rng = np.random.default_rng(0)
    samples = []
    for group in groups:
        samples += _draw(factory, group, count // len(groups), rng)
    return samples


def _draw(factory: ProblemFactory, chunks: Sequence[Chunk], count: int, rng: np.random.Generator) -> list[Sample]:
    """Lay the chunks end to end, cut that line into `count` equal stretches, and take one at a random point of each.

    So a larger chunk is likelier to be taken, and stands for fewer others.
    """
    sizes = np.array([_rough_size(chunk) for chunk in chunks])
    stretch = sizes.sum() / count
    points = (np.arange(count) + rng.random(count)) * stretch
    times_taken = Counter(np.searchsorted(np.cumsum(sizes), points).tolist())
    samples = []
    for index, times in times_taken.items():
        samples.append(Sample(factory, chunks[index], stands_for=times * stretch / sizes[index]))
    return samples


def _steps(job: Job) -> int:
    """Roughly the steps of one run."""
    if job.unit == "episode":
        return job.cost.length * _EPISODE_STEPS
    return job.cost.length


def _generous_seconds(chunk: Chunk) -> float:
    job = chunk.job
    is_slow = job.cost.holds_gil or job.config.get("network", "none") != "none"
    return chunk.size * _steps(job) * (_ANY_STEP_SECONDS if is_slow else _LINEAR_STEP_SECONDS)


def _rough_size(chunk: Chunk) -> float:
    fullness = len(chunk.settings) / chunk.job.cost.settings_per_chunk
    # Where settings run side by side, one costs about as much as a few.
    return _steps(chunk.job) * len(chunk.runs) * max(0.1, fullness)


def _measured(sample: Sample, measure: Callable[[Sample, Array], Result]) -> Result:
    """Return `measure(sample, halt)`. It is called in another thread, so that Ctrl-C works."""
    results: list[Result] = []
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
    """The time on one core, of all the work that some samples stand for."""
    return sum(sample.seconds * sample.stands_for for sample in samples)


def _held_bytes() -> float:
    """The most memory that this process has held so far."""
    if sys.platform == "win32":
        return _LOADED_BYTES
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    if sys.platform == "darwin":
        return peak
    return peak * 1024  # Linux counts in kilobytes


def _amount(size: float) -> str:
    if size >= 1e9:
        return f"{two_digits(size / 1e9)} GB"
    megabytes = max(1, round(size / 1e6))
    return f"{two_digits(megabytes)} MB"
