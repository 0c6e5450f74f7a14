"""The metrics of control, and how a run's episodes become curves and scores."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rlrun.control.agent import Agent
from rlrun.control.exact import GREEDY, VALUES, start_value
from rlrun.control.setup import ModelStage
from rlrun.errors import InputError
from rlrun.problem import Scores
from rlrun.tasks.task import Measure
from rlrun.values import Array


class Logged(NamedTuple):
    """A metric with a value in each training episode."""

    label: str
    read: Callable[[Array], Array]
    higher_is_better: bool = False
    cumulative: bool = False

    def scores(self, log: Array, points: Array, final_count: int) -> tuple[Array, float, float]:
        values = self.read(log)
        if self.cumulative:
            return values[points - 1].astype(float), values.mean(), values[-1]
        starts = np.concatenate(([0], points[:-1]))
        return np.add.reduceat(values, starts) / (points - starts), values.mean(), values[-final_count:].mean()


class Probed(NamedTuple):
    """A metric that is taken between episodes, every `agent.evaluate_every` of them."""

    label: str
    read: Callable[[Agent], float]
    higher_is_better: bool = True


def _field(name: str) -> Callable[[Array], Array]:
    return lambda log: log[name]


def of_task(measure: Measure) -> Logged:
    return Logged(measure.label, lambda log: measure.from_marks(log["marked"]), cumulative=measure.cumulative)


def optimum(stage: ModelStage) -> Array:
    if stage.optimum is None:
        raise InputError("There is no rmsve here, as the optimal values are not finite. Use a task.gamma below 1.")
    return stage.optimum


def _rmsve(agent: Agent) -> float:
    stage = agent.stage
    assert isinstance(stage, ModelStage)
    errors = (agent.table(VALUES) - optimum(stage))[stage.reached][stage.model.allowed[stage.reached]]
    return float(np.sqrt(np.mean(errors**2)))


def _value(agent: Agent, head: int, cap: int) -> float:
    assert isinstance(agent.stage, ModelStage)
    return start_value(agent.stage.model.table, agent.table(head), agent.design.training.gamma, cap, agent.halt)


def _policy_value(agent: Agent) -> float:
    return float(np.mean([_value(agent, head, agent.design.caps[0]) for head in range(agent.design.exploration.heads)]))


MEASURES: dict[str, Logged | Probed] = {
    "return": Logged("Return", _field("reward"), higher_is_better=True),
    "length": Logged("Steps per episode", _field("length")),
    "epsilon": Logged("ε", _field("level")),
    "temperature": Logged("Temperature", _field("level")),
    "noise": Logged("Noise", _field("noise")),
    "head": Logged("Head in use", _field("head")),
    "q_mean": Logged("Mean action value", _field("q_mean"), higher_is_better=True),
    "q_min": Logged("Least action value", _field("q_min"), higher_is_better=True),
    "q_max": Logged("Greatest action value", _field("q_max"), higher_is_better=True),
    "evaluation_return": Probed(
        "Evaluation return", lambda agent: agent.evaluate(agent.design.options.evaluation_episodes)[0]
    ),
    "rmsve": Probed("RMSVE against q*", _rmsve, higher_is_better=False),
    "greedy_value": Probed("Value of the greedy policy", lambda agent: _value(agent, GREEDY, agent.design.caps[1])),
    "policy_value": Probed("Value of the training policy", _policy_value),
}
VALUE_STATISTICS = ("q_mean", "q_min", "q_max")
NEED_MODEL = ("rmsve", "greedy_value", "policy_value")


def points(episodes: int, every: int) -> Array:
    return np.append(np.arange(every, episodes, every), episodes)


def mark_diverged(scores: Scores, row: int, lost: Array, higher_is_better: bool) -> None:
    """Give the worst possible score to a run, and to the points of its curve from the divergence on."""
    scores.curve[row, lost] = scores.auc[row] = scores.final[row] = -np.inf if higher_is_better else np.inf
