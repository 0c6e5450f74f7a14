"""The kinds of metric in control, and how each gets its curve and its scores. metrics.py lists the metrics."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rlrun.training.control.config import AgentConfig
from rlrun.training.control.log import EpisodeLog
from rlrun.training.control.loop import Probe
from rlrun.training.control.trial import Trial
from rlrun.training.measures.episodes import scores_by_episode, scores_by_step, with_means
from rlrun.training.measures.scores import SettingScores
from rlrun.values import Array

# Something that a metric needs. It returns the reason why an agent lacks it, or None if the agent has it.
Need = Callable[[AgentConfig], str | None]


@dataclass(frozen=True)
class EpisodeMetric:
    """A metric with a value for each training episode."""

    label: str  # for the plots
    values: Callable[[Array], Array]  # from the episodes, with the fields that log.py lists, to a value for each
    higher_is_better: bool | None = False  # None where neither way is better
    needs: tuple[Need, ...] = ()
    cumulative: bool = False  # each value sums up the run so far, so values are not averaged
    is_error: bool = False  # an error is never below 0, and can grow without bound

    def scores(self, log: EpisodeLog, points: Array, final_share: float) -> SettingScores:
        """Return the curve and the scores of a run's log."""
        episodes = log.finished
        if not log.by_step:
            return scores_by_episode(self.values(episodes), points, final_share, self.cumulative)
        if len(episodes) == 0:
            return SettingScores(np.full(len(points), np.nan), np.nan, np.nan)
        return scores_by_step(self.values(episodes), episodes["length"], points, final_share, self.cumulative)


@dataclass(frozen=True)
class ProbedMetric:
    """A metric that is taken of the agent itself, every `agent.evaluate_every` episodes or steps."""

    label: str  # for the plots
    make_probe: Callable[[Trial], Probe]  # it is called once for each setting in each run
    higher_is_better: bool | None = True
    needs: tuple[Need, ...] = ()
    is_error: bool = False

    def scores(self, curve: Array, final_share: float) -> SettingScores:
        """Return the scores of the curve that its probe has filled in."""
        return with_means(curve, curve, final_share)


class WatchedMetric(ProbedMetric):
    """The mean of one of the learner's numbers, such as |δ|, over the updates since the point before."""

    def scores(self, curve: Array, final_share: float) -> SettingScores:
        # Where nothing was learned, as in a warm-up, there is no mean over the updates.
        return with_means(curve, curve[~np.isnan(curve)], final_share)


ControlMetric = EpisodeMetric | ProbedMetric
