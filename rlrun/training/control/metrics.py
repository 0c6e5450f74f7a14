"""The metrics of control, and which of them an agent has."""

from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple

from rlrun.compiler.graph.update import TD_ERROR
from rlrun.errors import InputError
from rlrun.exploration.given import task_behavior
from rlrun.modes import Mode
from rlrun.tasks.exact import policy_action_values
from rlrun.training.control.config import AgentConfig
from rlrun.training.control.length import longer_is_better
from rlrun.training.control.loop import Probe
from rlrun.training.control.probes import ActionValueError, ActorValue, GreedyValue, MeanOverUpdates, TrainingValue
from rlrun.training.control.setup import ModelWorld, SimulatedWorld
from rlrun.training.control.trial import Trial
from rlrun.training.measures.episodes import EpisodeMetric
from rlrun.training.measures.policy_value import PolicyValue
from rlrun.values import Array

VALUE_STATISTICS = ("q_mean", "q_min", "q_max")
_USUAL_KEYS = {"epsilon": "ε", "temperature": "Temperature", "noise": "Noise"}
_LENGTH = EpisodeMetric("Steps per episode", "length", higher_is_better=None)


class ProbedMetric(NamedTuple):
    """A metric that is taken every `agent.evaluate_every` episodes or steps."""

    label: str
    probe: Callable[[Trial], Probe]
    higher_is_better: bool = True


class WatchedMetric(ProbedMetric):
    """The mean of one of the learner's numbers, over the updates since the point before."""


def _mean_over_updates(name: str, trial: Trial) -> Probe:
    return MeanOverUpdates(name, trial.agent.estimates.approximator)


def true_action_values(config: AgentConfig, world: ModelWorld) -> Array:
    if config.target.policy == "task":
        assert world.target_policy is not None
        true = policy_action_values(world.model, config.setup.task.gamma, world.target_policy)
    else:
        true = world.optimum
    if true is None:
        raise InputError("There is no rmsve here, as the true values are not finite. Use a task.gamma below 1.")
    return true


def _value_error(trial: Trial) -> Probe:
    assert isinstance(trial.world, ModelWorld)
    return ActionValueError(trial.world.reached, true_action_values(trial.config, trial.world))


def _from_start(trial: Trial, max_steps: int) -> PolicyValue:
    assert isinstance(trial.world, ModelWorld)
    return PolicyValue(trial.world.model, trial.world.model.start, trial.config.setup.task.gamma, max_steps)


def _objective(trial: Trial) -> Probe:
    """J = Σ d(s) i(s) v_π(s), where π is the actor's policy, or else the greedy one."""
    config, world = trial.config, trial.world
    assert isinstance(world, ModelWorld)
    value = PolicyValue(world.model, world.objective_weights, config.setup.task.gamma, config.evaluation_steps)
    return (ActorValue if config.is_actor else GreedyValue)(world.reached, value)


def length_metric(world: ModelWorld | SimulatedWorld, is_asked: bool) -> EpisodeMetric:
    """Among the default metrics it does not rank, so no environment is stepped just to find its direction."""
    if isinstance(world, SimulatedWorld) and not is_asked:
        return _LENGTH
    return _LENGTH._replace(higher_is_better=longer_is_better(world))


def default_metrics(config: AgentConfig) -> list[str]:
    if config.exploration.function is task_behavior:  # then the return says nothing of what was learned
        return ["rmsve"] if config.target.policy == "task" else ["objective", "evaluation_return"]
    return ["return", "length", *config.setup.task.measures, "evaluation_return"]


def known_metrics(config: AgentConfig) -> dict[str, EpisodeMetric | ProbedMetric]:
    keys = {name: name for name in config.exploration.scheduled} | _USUAL_KEYS
    own = {
        name: EpisodeMetric(measure.label, "marked", transform=measure.from_marked, cumulative=measure.cumulative)
        for name, measure in config.setup.task.measures.items()
    }
    watched = {
        name: WatchedMetric(label, partial(_mean_over_updates, name), higher_is_better=False)
        for name, label in config.backend.update.watchable.items()
    }
    return {
        **watched,
        "return": EpisodeMetric("Return", "reward", higher_is_better=True),
        "length": _LENGTH,
        **{name: EpisodeMetric(label, f"key {name}") for name, label in keys.items()},
        "head": EpisodeMetric("Head in use", "head"),
        "q_mean": EpisodeMetric("Mean action value", "q_mean", higher_is_better=True),
        "q_min": EpisodeMetric("Least action value", "q_min", higher_is_better=True),
        "q_max": EpisodeMetric("Greatest action value", "q_max", higher_is_better=True),
        "evaluation_return": ProbedMetric(
            "Evaluation return", lambda trial: trial.evaluation(config.options.evaluation_episodes)
        ),
        "rmsve": ProbedMetric(
            "RMSVE against q_π" if config.target.policy == "task" else "RMSVE against q*",
            _value_error,
            higher_is_better=False,
        ),
        "greedy_value": ProbedMetric(
            "Value of the greedy policy",
            lambda trial: GreedyValue(trial.world.reached, _from_start(trial, config.evaluation_steps)),
        ),
        "policy_value": ProbedMetric(
            "Value of the training policy",
            lambda trial: TrainingValue(trial.world.reached, _from_start(trial, config.setup.max_steps)),
        ),
        "objective": ProbedMetric("Objective J", _objective),
        **own,
    }


def absent_metrics(config: AgentConfig, asked: Collection[str]) -> dict[str, str]:
    """Each with the reason."""
    absent = {name: "this exploration has none" for name in _USUAL_KEYS if name not in config.exploration.scheduled}
    if config.mode is not Mode.CONTINUOUS_ACTOR and "noise" in absent:
        absent["noise"] = "the actions are discrete"
    if config.is_actor:
        absent |= dict.fromkeys((*VALUE_STATISTICS, "rmsve"), "an actor has no action values")
    if config.is_actor and TD_ERROR in asked and config.backend.program.reads("t.y"):
        absent[TD_ERROR] = f"the critic of learner={config.learner.name} has action values"
    if not config.exploration.is_pure:
        absent["policy_value"] = "this exploration's probabilities depend on more than the state and its memory"
    if config.setup.first.behavior is None:
        absent["objective"] = "this task has no behaviour policy to weight the states by"
    if not isinstance(config.setup.first, ModelWorld):
        absent |= dict.fromkeys(("rmsve", "greedy_value", "policy_value"), "this task has no finite model")
        is_evaluated = "evaluation_return" in (asked or default_metrics(config))
        if is_evaluated and not config.setup.first.simulator.can_be_evaluated():
            absent["evaluation_return"] = "two instances of this environment share their state"
    return absent
