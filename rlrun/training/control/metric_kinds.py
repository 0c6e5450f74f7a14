"""The kinds of metric in control, and how each is read and scored. metrics.py lists the metrics."""

from collections.abc import Callable
from dataclasses import dataclass

from rlrun.training.control.config import AgentConfig
from rlrun.training.control.log import EpisodeValue
from rlrun.training.control.observers import Probe
from rlrun.training.control.trial import Trial
from rlrun.training.measures.scores import final_count
from rlrun.training.measures.scoring import Average, Scoring
from rlrun.values import Array

# Something that a metric needs. It returns the reason why an agent lacks it, or None if the agent has it.
Need = Callable[[AgentConfig], str | None]


@dataclass(frozen=True)
class EpisodeMetric:
    """A metric with a value for each training episode."""

    label: str  # for the plots
    value: EpisodeValue  # if it is an object that remembers earlier episodes, each run has a copy of its own
    higher_is_better: bool | None = False  # None where neither way is better
    needs: tuple[Need, ...] = ()
    cumulative: bool = False  # each value sums up the run so far, so values are not averaged over a stretch
    is_error: bool = False  # an error is never below 0, and can grow without bound

    def scoring(self, points: Array, by_step: bool, final_share: float) -> Scoring:
        """Return how it is scored in a run with these points."""
        length = int(points[-1])
        tail_start = length if self.cumulative else length - final_count(length, final_share)
        average = Average.STRETCHES if by_step else Average.VALUES
        return Scoring(points, average, shows_latest=self.cumulative, tail_start=tail_start)


@dataclass(frozen=True)
class RewardMetric:
    """The mean reward of the training steps since the point before, in the task's own units."""

    label: str  # for the plots
    higher_is_better: bool | None = True
    needs: tuple[Need, ...] = ()
    is_error: bool = False

    def scoring(self, points: Array, by_step: bool, final_share: float) -> Scoring:
        """Return how it is scored in a run with these points."""
        length = int(points[-1])
        return Scoring(points, Average.VALUES, shows_latest=False, tail_start=length - final_count(length, final_share))


@dataclass(frozen=True)
class ProbedMetric:
    """A metric that is taken of the agent itself, every `agent.evaluate_every` episodes or steps."""

    label: str  # for the plots
    make_probe: Callable[[Trial], Probe]
    higher_is_better: bool | None = True
    needs: tuple[Need, ...] = ()
    is_error: bool = False
    only_plays: bool = False  # its probe knows the world only by acting in it, so runs in other worlds can share it

    def scoring(self, points: Array, by_step: bool, final_share: float) -> Scoring:
        """Return how it is scored in a run with these points."""
        return Scoring(points, Average.POINTS, shows_latest=True, final_share=final_share)


@dataclass(frozen=True)
class WatchedMetric:
    """The mean of one of the learner's numbers, such as |δ|, over the updates since the evaluation before."""

    label: str  # for the plots
    higher_is_better: bool | None = False
    needs: tuple[Need, ...] = ()
    is_error: bool = False

    def scoring(self, points: Array, by_step: bool, final_share: float) -> Scoring:
        """Return how it is scored in a run with these points."""
        return Scoring(points, Average.POINTS, shows_latest=False, final_share=final_share)


ControlMetric = EpisodeMetric | RewardMetric | ProbedMetric | WatchedMetric
