"""The metrics of control. To add one, give it an entry in `known_metrics`.

An `EpisodeMetric` is a function of each training `Episode`, whose attributes log.py lists:

    def _reward_per_step(episode):
        return episode.reward / episode.length

    "reward_per_step": EpisodeMetric("Reward per step", _reward_per_step, higher_is_better=True)

A `ProbedMetric` looks at the agent between its steps, with a *probe*: a function of the agent that returns a number.

    def _largest_weight(agent, halt):
        return agent.estimates.approximator.largest_weight()

    "largest_weight": ProbedMetric("Largest weight", lambda trial: _largest_weight, higher_is_better=False)

The lambda makes the probe for each `Trial`, so a probe can also be an object that holds something of the trial's task,
as those of probes.py do. Both kinds of function are compiled into the loop, so they are written with `def`, in the
Python of docs/compiled-python.md.

A metric that only some agents have lists its `needs`, such as `_finite_model`.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from rlrun.compiler.graph.update import TD_ERROR
from rlrun.errors import InputError
from rlrun.exploration.given import task_behavior
from rlrun.modes import Mode
from rlrun.tasks.exact import policy_action_values
from rlrun.tasks.rates import solve_policy
from rlrun.tasks.task import Measure, is_differential
from rlrun.training.chosen_metrics import ChosenMetrics, choose_metrics
from rlrun.training.control.config import AgentConfig
from rlrun.training.control.length import longer_is_better
from rlrun.training.control.log import Episode
from rlrun.training.control.metric_kinds import ControlMetric, EpisodeMetric, ProbedMetric, RewardMetric, WatchedMetric
from rlrun.training.control.observers import Probe
from rlrun.training.control.probes import ActionValueError, ActorValue, GreedyValue, TrainingValue
from rlrun.training.control.setup import ModelWorld, SimulatedWorld
from rlrun.training.control.trial import Trial
from rlrun.training.differential import NO_PLAIN_RMSVE, learned_scalars
from rlrun.training.measures.policy_value import PolicyValue
from rlrun.values import Array

_KEY_LABELS = {"epsilon": "ε", "temperature": "Temperature", "noise": "Noise"}


def known_metrics(config: AgentConfig) -> dict[str, ControlMetric]:
    """Return every metric by its name, whether or not this agent has what the metric needs."""
    true_values = "q_π" if config.target.policy == "task" else "q*"
    return {
        "reward_rate": RewardMetric("Reward per step"),  # a learner's field of this name takes its place
        **_learners_metrics(config),
        "return": EpisodeMetric("Return", _Field("reward"), higher_is_better=True),
        "length": EpisodeMetric("Steps per episode", _Field("length"), higher_is_better=None),
        **_explorations_metrics(config),
        "head": EpisodeMetric("Head in use", _Field("head")),
        "q_mean": _value_statistic("Mean action value", "q_mean"),
        "q_min": _value_statistic("Least action value", "q_min"),
        "q_max": _value_statistic("Greatest action value", "q_max"),
        "evaluation_return": ProbedMetric(
            "Evaluation return", _evaluation_return, needs=(_episodes, _second_environment), only_plays=True
        ),
        "rmsve": ProbedMetric(
            f"RMSVE against {true_values}",
            partial(_value_error, centered=False),
            higher_is_better=False,
            needs=(_finite_model, _action_values, _plain_values),
            is_error=True,
        ),
        "centered_rmsve": ProbedMetric(
            f"Centred RMSVE against {true_values}",
            partial(_value_error, centered=True),
            higher_is_better=False,
            needs=(_finite_model, _action_values, _true_values),
            is_error=True,
        ),
        "greedy_value": ProbedMetric(
            "Value of the greedy policy", _greedy_value, needs=(_finite_model, _finite_returns)
        ),
        "policy_value": ProbedMetric(
            "Value of the training policy", _training_value, needs=(_finite_model, _finite_returns, _pure_exploration)
        ),
        "objective": ProbedMetric("Objective J", _objective, needs=(_behavior_policy, _finite_returns)),
        **{name: _tasks_metric(measure) for name, measure in config.setup.task.measures.items()},
    }


def _learners_metrics(config: AgentConfig) -> dict[str, WatchedMetric]:
    """|δ|, and each scalar of the learner's state."""
    metrics = {}
    for name, label in config.backend.update.watchable.items():
        needs = (_state_critic,) if name == TD_ERROR else ()
        metrics[name] = WatchedMetric(label, needs=needs)
    return metrics


def _explorations_metrics(config: AgentConfig) -> dict[str, EpisodeMetric]:
    """The value of each scheduled key."""
    labels = {key: key for key in config.exploration.scheduled} | _KEY_LABELS
    metrics = {}
    for index, (key, label) in enumerate(labels.items()):  # the scheduled keys come first, in their order
        metrics[key] = EpisodeMetric(label, _ScheduledKey(index), needs=(partial(_scheduled_key, key),))
    return metrics


def _value_statistic(label: str, field: str) -> EpisodeMetric:
    return EpisodeMetric(label, _Field(field), higher_is_better=True, needs=(_action_values,))


def _tasks_metric(measure: Measure) -> EpisodeMetric:
    return EpisodeMetric(measure.label, _OfMarked(measure.from_marked), cumulative=measure.cumulative)


# Each of these gives an episode's value.


class _Field:
    def __init__(self, name: str) -> None:
        self.name = name

    def __call__(self, episode: Episode) -> float:
        return getattr(episode, self.name)


class _ScheduledKey:
    def __init__(self, index: int) -> None:
        self.index = index

    def __call__(self, episode: Episode) -> float:
        return episode.keys[self.index]


class _OfMarked:
    def __init__(self, from_marked: Callable[[bool], float]) -> None:
        self.from_marked = from_marked

    def __call__(self, episode: Episode) -> float:
        return self.from_marked(episode.marked)


# Each of these makes a metric's probe for one trial.


def _evaluation_return(trial: Trial) -> Probe:
    return trial.evaluation(trial.config.options.evaluation_episodes)


def _value_error(trial: Trial, centered: bool) -> Probe:
    return ActionValueError(trial.world.reached, true_action_values(trial.config, trial.model_world), centered)


def _greedy_value(trial: Trial) -> Probe:
    return GreedyValue(trial.world.reached, _value_from_start(trial, trial.config.evaluation_steps))


def _training_value(trial: Trial) -> Probe:
    return TrainingValue(trial.world.reached, _value_from_start(trial, trial.config.setup.max_steps))


def _objective(trial: Trial) -> Probe:
    """J = Σ d(s) i(s) v_π(s), where π is the actor's policy, or else the greedy one."""
    config = trial.config
    world = trial.model_world
    value = PolicyValue(world.model, world.objective_weights, config.setup.task.gamma, config.evaluation_steps)
    if config.is_actor:
        return ActorValue(world.reached, value)
    return GreedyValue(world.reached, value)


def _value_from_start(trial: Trial, max_steps: int) -> PolicyValue:
    model = trial.model_world.model
    return PolicyValue(model, model.start, trial.config.setup.task.gamma, max_steps)


def true_action_values(config: AgentConfig, world: ModelWorld) -> Array:
    """Return q*, or the action values of the task's target policy if the agent learns about that."""
    if is_differential(config.setup.task):
        return _differential_action_values(config, world)
    if config.target.policy == "task":
        assert world.target_policy is not None
        true = policy_action_values(world.model, config.setup.task.gamma, world.target_policy)
    else:
        true = world.optimum
    if true is None:
        raise InputError("The true values are not finite here, so no error can be measured. Use a task.gamma below 1.")
    return true


def _differential_action_values(config: AgentConfig, world: ModelWorld) -> Array:
    model = world.model
    if config.target.policy != "task":
        return world.differential_optimum
    assert world.target_policy is not None
    visited = model.visited(model.uniform_policy)
    return solve_policy(model, world.target_policy, visited, "target policy").action_values(model)


# Each of these is a need: it returns the reason why an agent lacks something, or None if the agent has it.


def _finite_model(config: AgentConfig) -> str | None:
    return None if isinstance(config.setup.first, ModelWorld) else "this task has no finite model"


def _episodes(config: AgentConfig) -> str | None:
    if config.setup.task.continuing:
        return "this task is continuing, so it has no episodes"
    return None


def _finite_returns(config: AgentConfig) -> str | None:
    if is_differential(config.setup.task):
        return "this task is continuing with gamma 1, so a policy's rewards add up without end"
    return None


def _plain_values(config: AgentConfig) -> str | None:
    return NO_PLAIN_RMSVE if is_differential(config.setup.task) else None


def _true_values(config: AgentConfig) -> str | None:
    assert isinstance(config.setup.first, ModelWorld)
    try:
        true_action_values(config, config.setup.first)
    except InputError as error:
        return str(error).removesuffix(".")
    return None


def _action_values(config: AgentConfig) -> str | None:
    return "an actor has no action values" if config.is_actor else None


def _behavior_policy(config: AgentConfig) -> str | None:
    if config.setup.first.behavior is None:
        return "this task has no behaviour policy to weight the states by"
    return None


def _pure_exploration(config: AgentConfig) -> str | None:
    if not config.exploration.is_pure:
        return "this exploration's probabilities depend on more than the state and its memory"
    return None


def _second_environment(config: AgentConfig) -> str | None:
    world = config.setup.first
    if isinstance(world, SimulatedWorld) and not world.simulator.can_be_evaluated():
        return "two instances of this environment share their state"
    return None


def _state_critic(config: AgentConfig) -> str | None:
    if config.is_actor and config.backend.program.reads("t.y"):
        return f"the critic of learner={config.learner.name} has action values"
    return None


def _scheduled_key(key: str, config: AgentConfig) -> str | None:
    if key in config.exploration.scheduled:
        return None
    if key == "noise" and config.mode is not Mode.CONTINUOUS_ACTOR:
        return "the actions are discrete"
    return "this exploration has none"


# Choosing among the metrics.


def choose_control_metrics(
    config: AgentConfig, asked: Sequence[str] | None
) -> tuple[dict[str, ControlMetric], ChosenMetrics]:
    """Return the metrics that this agent has of those that are asked for, and what to say about the others."""
    known = known_metrics(config)
    default = _default_metrics(config)
    absent = {}
    for name in dict.fromkeys(asked or default):
        reason = _why_absent(known[name], config) if name in known else None
        if reason is not None:
            absent[name] = reason
    chosen = choose_metrics(asked, default, list(known), absent)
    metrics = {name: known[name] for name in chosen.names}

    world = config.setup.first
    if isinstance(world, ModelWorld):  # these two can fail, which should happen before any work
        if "rmsve" in metrics:
            true_action_values(config, world)
        if "objective" in metrics:
            _ = world.objective_weights
    # Among the default metrics, the length does not rank settings. So no simulator is stepped to find its direction.
    if "length" in metrics and (isinstance(world, ModelWorld) or asked is not None):
        metrics["length"] = replace(metrics["length"], higher_is_better=longer_is_better(world))
    return metrics, chosen


def why_no_true_values(config: AgentConfig) -> str | None:
    """Return the reason why a user's metric cannot read this agent's values and the true ones, if there is one."""
    return _finite_model(config) or _action_values(config)


def _default_metrics(config: AgentConfig) -> list[str]:
    if config.setup.task.continuing:
        return _default_continuing_metrics(config)
    if config.exploration.function is not task_behavior:
        return ["return", "length", *config.setup.task.measures, "evaluation_return"]
    # The task's own behaviour earns the return, which then says nothing of what was learned.
    if config.target.policy == "task":
        return ["rmsve"]
    return ["objective", "evaluation_return"]


def _default_continuing_metrics(config: AgentConfig) -> list[str]:
    if config.exploration.function is not task_behavior:
        return ["reward_rate", *learned_scalars(config.backend.update), "centered_rmsve"]
    # The task's own behaviour earns the rewards, which then say nothing of what was learned.
    if config.target.policy == "task":
        return ["centered_rmsve"]
    return ["objective", "centered_rmsve"]


def _why_absent(metric: ControlMetric, config: AgentConfig) -> str | None:
    needs = metric.needs
    if isinstance(metric, EpisodeMetric):
        needs = (_episodes, *needs)
    for need in needs:
        reason = need(config)
        if reason is not None:
            return reason
    return None
