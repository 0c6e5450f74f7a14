"""What an agent cannot do on a continuing task, which has no episodes."""

from rlrun.errors import Conflict, InputError
from rlrun.tasks.environment import NO_LIMIT
from rlrun.tasks.task import is_differential
from rlrun.training.control.config import AgentConfig
from rlrun.training.control.options import AgentOptions
from rlrun.training.differential import refuse_lack_of_rate


def check_continuing(config: AgentConfig) -> None:
    """Refuse all that counts episodes, and with no discount all that would grow without bound."""
    task = config.setup.task
    refuse_lack_of_rate(task, config.learner.name, config.backend.update)
    if not config.by_step:
        raise Conflict("This task is continuing, so it has no episodes to count.", "steps", [["episodes"]])
    if config.setup.max_steps != NO_LIMIT:
        raise InputError("This task is continuing, so it is never cut off. Leave out task.max_steps.")
    if "reward_rate" in config.backend.update.own_roles:
        raise InputError(
            f"learner={config.learner.name} has a field reward_rate, which is also the metric of the rewards that it "
            "earns. Use another name for the field, such as average_reward."
        )
    _check_exploration(config)
    _check_no_evaluation(config)
    if config.options.scale_rewards and is_differential(task):
        raise Conflict(
            "Rewards are scaled by the sd of their discounted sum, which grows without bound on this task.",
            "agent.scale_rewards=false, or a gamma below 1",
            [["agent.scale_rewards"]],
        )


def _check_exploration(config: AgentConfig) -> None:
    exploration = config.exploration
    for key, schedule in exploration.schedules.items():
        if schedule.by_episode:
            raise InputError(
                f"This task is continuing, so the schedule of {key} cannot count episodes. "
                "Use exploration.decay_steps in place of decay_episodes, or exploration.knot_unit=step."
            )
    if exploration.heads > 1:
        raise InputError(
            f"exploration={exploration.name} draws one of its heads for each episode, and this task is continuing. "
            "Use exploration=epsilon_greedy, or exploration.heads=1."
        )


def _check_no_evaluation(config: AgentConfig) -> None:
    is_set = {
        "agent.evaluation_episodes": config.options.evaluation_episodes != AgentOptions.evaluation_episodes,
        "agent.evaluation_steps": config.options.evaluation_steps is not None,
        "exploration.evaluation_epsilon": config.exploration.evaluation_epsilon > 0,
        "exploration.evaluation": config.exploration.evaluation == "sample",
    }
    for key in is_set:
        if is_set[key]:
            raise InputError(f"This task is continuing, so it has no evaluation episodes. Leave out {key}.")
