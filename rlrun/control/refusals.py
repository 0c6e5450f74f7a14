"""The combinations that have no sound meaning, or that are too large, each with what to use in its place."""

from rlrun.control.agent import Design
from rlrun.control.memory import ring_length
from rlrun.errors import InputError
from rlrun.learners.contract import ActorTransition, Role
from rlrun.problem import RunOptions
from rlrun.values import Array

MOST_NUMBERS = 200_000_000  # in one agent's weights, and in its memory: 1.6 GB


def episodes_of(options: RunOptions) -> int:
    if options.episodes is None or options.steps is not None:
        raise InputError(
            "A control run is counted in episodes, not steps. Give episodes=N; task.max_steps caps the length of each."
        )
    if options.measure_every != 1:
        raise InputError("measure_every is for prediction. In control, use agent.evaluate_every.")
    if options.engine == "lanes":
        raise InputError("engine=lanes needs settings that share a trajectory, and agents do not. Use engine=auto.")
    return options.episodes


def check_design(design: Design) -> None:
    _check_learner(design)
    (_check_actor if design.is_actor else _check_value_agent)(design)
    _check_size(design)


def _check_learner(design: Design) -> None:
    rule, name = design.forms.rule, design.learner.name
    if rule.solves or Role.MATRIX in rule.roles.values() or rule.emphasis_field:
        raise InputError(f"learner={name} keeps a matrix or an emphasis, which is for prediction. Use td, gtd or tdrc.")
    acts = rule.transition_type is ActorTransition and rule.roles.get("theta") is Role.WEIGHTS
    if design.is_actor and not acts:
        raise InputError(f"As an actor, learner={name} needs `t: ActorTransition`, and `theta: Weights` in its state.")
    if not design.is_actor and rule.transition_type is ActorTransition:
        raise InputError(f"learner={name} takes an ActorTransition. Give it the modes of an actor in its YAML file.")


def _check_actor(design: Design) -> None:
    options, stage = design.options, design.setup.first
    if options.replay or options.target_period:
        raise InputError(
            "An actor learns from its current policy's own steps and its current critic. "
            "Use agent.replay=0 and agent.target_period=0, or learner=td."
        )
    if (policy := options.initial_policy) is None:
        return
    if len(stage.limits):
        raise InputError("agent.initial_policy is for discrete actions. Leave it out.")
    if len(policy) != len(stage.actions) or min(policy) == 0 or abs(sum(policy) - 1) > 1e-6:
        raise InputError(f"agent.initial_policy needs {len(stage.actions)} probabilities above 0 that sum to 1.")


def _check_value_agent(design: Design) -> None:
    options, target = design.options, design.target
    if options.initial_policy is not None:
        raise InputError("agent.initial_policy is for learner=actor_critic. For action values use agent.initial_value.")
    if options.replay and target.needs_next_action:
        raise InputError(
            "Sarsa bootstraps from the action that was taken next, and in replay that is an old policy's. "
            "Use agent.replay=0, or target=expected_sarsa or one_step_q."
        )
    # With w = 0 the bootstrap value is gone, so any use of x' that is left is another one.
    borrows_value = target.estimators > 1 or options.target_period
    if borrows_value and design.forms.program.given_zero({"s.w"}).reads("t.x_next"):
        culprit, cure = ("Double Q", "target=one_step_q")
        if target.estimators == 1:
            culprit, cure = "a target network", "agent.target_period=0"
        raise InputError(
            f"learner={design.learner.name} corrects for the gradient of its own bootstrap value, and with {culprit} "
            f"other weights give that value. Use learner=td, or {cure}."
        )


def _check_size(design: Design) -> None:
    stage = design.setup.first
    weights = design.states * design.forms.layout.state_size(stage.feature_count * len(stage.actions))
    if weights > MOST_NUMBERS:
        raise InputError(
            f"This agent would hold {weights:,} numbers, and the limit is {MOST_NUMBERS:,}. "
            "Use fewer features, tiles or heads."
        )
    per_step = 9 + design.exploration.heads // 8 + (4 * stage.tilings if stage.tilings > 1 else 0)
    if ring_length(design.kept_steps) * per_step > MOST_NUMBERS:
        raise InputError(f"The replay memory would pass {MOST_NUMBERS:,} numbers. Lower agent.replay_capacity.")


def check_settings(design: Design, settings: Array) -> None:
    learner, target, options = design.learner, design.target, design.options
    for applies, culprit, alternative in (
        (options.replay, "replay", "agent.replay=0"),
        (options.target_period, "a target network", "agent.target_period=0"),
        (target.n > 1, f"target.n={target.n}", "target.n=1"),
        (target.estimators > 1, "Double Q", "target=one_step_q"),
        (design.exploration.heads > 1, "several heads", "exploration.heads=1"),
        (design.exploration.mask_probability < 1, "masks", "exploration.mask_probability=1"),
    ):
        if applies:
            learner.refuse_traces(design.forms.program, settings, culprit, alternative)
    entropies = settings[:, [name == "entropy" for name in learner.parameters]]
    if len(design.setup.first.limits) and entropies.any():
        raise InputError("A Gaussian actor's entropy is set by exploration.noise, not learned. Use entropy=0.")
