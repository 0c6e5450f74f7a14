"""The combinations that have no sound meaning, or that are too large, each with what to use in its place."""

from rlrun.compiler.graph.inputs import MAIN
from rlrun.compiler.graph.next_value import reads_reward_by_itself
from rlrun.errors import Conflict, InputError
from rlrun.exploration.given import actors_policy
from rlrun.job import RunOptions
from rlrun.learners.contract import ActorTransition, Role
from rlrun.modes import Mode
from rlrun.training.control.config import AgentConfig
from rlrun.training.control.continuing import check_continuing
from rlrun.training.control.setup import AnyWorld, ModelWorld, SimulatedWorld
from rlrun.training.crosscheck import check_exploration, check_learner, check_simulator, check_target
from rlrun.training.problem import Obstacle
from rlrun.values import Array

MAX_NUMBERS = 200_000_000  # in one agent's weights, and in its memory: 1.6 GB
_REPLAY_KEYS = ["agent.replay", "agent.batch", "agent.train_every"]
_DOUBLE_Q = Obstacle("Double Q", "target=one_step_q", ["target"])
_TARGET_NETWORK = Obstacle("a target network", "agent.target_period=0", ["agent.target_period"])


def length_of(options: RunOptions) -> int:
    """Return a run's length in episodes or steps, and refuse the run options that only prediction has."""
    length = options.steps if options.episodes is None else options.episodes
    if length is None:
        raise InputError("Give steps or episodes.")
    if options.measure_every != 1:
        raise InputError("measure_every is for prediction. In control, use agent.evaluate_every.")
    if options.engine == "lanes":
        raise InputError("engine=lanes needs settings that share a trajectory, and agents do not. Use engine=auto.")
    return length


def check_config(config: AgentConfig) -> None:
    """Refuse an agent that cannot run at any setting."""
    _check_learner(config)
    if config.setup.task.continuing:
        check_continuing(config)
    _check_exploration(config)
    if config.is_actor:
        _check_actor(config)
    else:
        _check_action_values(config)
    if config.batch > 1 and config.network is None:
        raise InputError("agent.batch is for networks. Use network=mlp, with 'network.hidden=[]' for linear values.")
    _check_size(config)
    _check_time_to_learn(config)


def idle_key_notices(config: AgentConfig) -> list[str]:
    """Return a notice for each key that has no effect.

    These are no refusals, since a task's defaults for replay stay when a command turns replay off.
    """
    options = config.options
    notices = []
    if not options.replay:
        if options.batch not in (None, 1) and not config.is_actor:
            notices.append("agent.batch has no effect with agent.replay=0.")
        if options.train_every not in (None, 1):
            notices.append("agent.train_every has no effect with agent.replay=0.")
    if not config.has_target_network:
        for name, twin in (("q_frozen", "q"), ("q_next_online", "q_next")):
            if name in config.target.reads:
                notices.append(
                    f"target={config.target.name} reads {name}, which with no target network is the same as {twin}. "
                    "Set agent.target_period."
                )
    return notices


def _check_learner(config: AgentConfig) -> None:
    update = config.backend.update
    name = config.learner.name
    if update.solves or Role.MATRIX in update.roles.values():
        raise InputError(f"learner={name} keeps a matrix, which is for prediction. Use td, gtd or tdrc.")
    if "n_step" in config.learner.refuses and config.target.n > 1:
        raise Conflict(f"learner={name} is defined for one-step targets.", "target.n=1", [["target.n"]])
    for number in ("exact_emphasis", "xi_zero", "xi_max"):
        if config.backend.reads_number(number):
            raise InputError(f"learner={name} reads t.{number}, which is known only in prediction.")
    can_be_actor = update.transition_type is ActorTransition and update.roles.get("theta") is Role.WEIGHTS
    if config.is_actor and not can_be_actor:
        raise InputError(f"As an actor, learner={name} needs `t: ActorTransition`, and `theta: Weights` in its state.")
    if not config.is_actor and update.transition_type is ActorTransition:
        raise InputError(f"learner={name} takes an ActorTransition. Give it the modes of an actor in its YAML file.")


def _check_exploration(config: AgentConfig) -> None:
    exploration = config.exploration
    world = config.setup.first
    if exploration.needs_states and not isinstance(world, ModelWorld):
        raise InputError(f"exploration={exploration.name} reads the state's number, so it needs a finite task.")
    if "behavior" in exploration.reads and world.behavior is None:
        raise InputError(
            f"exploration={exploration.name} reads the task's behaviour policy, and this task has none. "
            "Use exploration=epsilon_greedy, or a task with a behavior_policy."
        )
    asker = _who_asks_about_other_states(config)
    if asker and config.mode is not Mode.CONTINUOUS_ACTOR and not exploration.is_pure:
        raise InputError(
            f"exploration={exploration.name} reads `rng` or `first`, or may change its memory, so it cannot be asked "
            f"about a state that the agent is not in, as {asker} does. "
            "Change the memory only in its `observe` method, or use target=sarsa."
        )


def _who_asks_about_other_states(config: AgentConfig) -> str | None:
    """The key, if there is one, that needs the exploration's probabilities away from the agent's own steps."""
    if "pi_next" in config.target.reads and config.target.policy == "behavior":
        return f"target={config.target.name}"
    if config.exploration.evaluation == "sample":
        return "evaluation=sample"
    return None


def _check_actor(config: AgentConfig) -> None:
    options = config.options
    world = config.setup.first
    name = config.learner.name
    if options.replay or options.target_period:
        raise Conflict(
            "An actor learns from its current policy's own steps and its current critic.",
            "agent.replay=0 and agent.target_period=0, or learner=td",
            [["agent.replay", "agent.target_period"]],
        )
    if config.masked_heads or config.exploration.prior_scale:
        raise InputError("Masks and priors are for action values. Leave them out.")
    is_off_policy = config.mode is Mode.DISCRETE_ACTOR and config.exploration.function is not actors_policy
    if is_off_policy and not config.backend.may_read("t.rho"):
        raise InputError(
            f"learner={name} does not read t.rho, so it must follow its own policy, and not "
            f"exploration={config.exploration.name}. Use exploration=policy, or an off-policy actor."
        )
    if world.dimensions and not config.backend.use_numpy and config.has_action_critic:
        raise InputError(f"learner={name} has a critic of action values, so it needs discrete actions.")
    if options.initial_policy is not None:
        _check_initial_policy(options.initial_policy, world)


def _check_initial_policy(policy: list[float], world: AnyWorld) -> None:
    if world.dimensions:
        raise InputError("agent.initial_policy is for discrete actions. Leave it out.")
    if len(policy) != len(world.actions) or min(policy) == 0 or abs(sum(policy) - 1) > 1e-6:
        raise InputError(f"agent.initial_policy needs {len(world.actions)} probabilities above 0 that sum to 1.")


def _check_action_values(config: AgentConfig) -> None:
    options = config.options
    target = config.target
    if options.initial_policy is not None:
        raise InputError("agent.initial_policy is for an actor. For action values use agent.initial_value.")
    if target.policy == "task" and config.setup.first.target_policy is None:
        raise InputError("target.policy=task needs a task with a target_policy, and this one has none.")
    if options.replay and "next_action" in target.reads:
        raise Conflict(
            f"target={target.name} bootstraps from the action that was taken next, and in replay that is an old "
            "policy's.",
            "agent.replay=0, or target=expected_sarsa or one_step_q",
            [_REPLAY_KEYS, ["target"]],
        )
    if config.keeps_x_next and config.backend.program.moves_along("w", "t.x_next"):
        culprit = _lender_of_values(config)
        raise Conflict(
            f"learner={config.learner.name} corrects for the gradient of its own bootstrap value, and with "
            f"{culprit.name} other weights give that value.",
            f"learner=td, or {culprit.cure}",
            [[*culprit.keys]],
        )


def _lender_of_values(config: AgentConfig) -> Obstacle:
    return _DOUBLE_Q if config.target.estimators > 1 else _TARGET_NETWORK


def _check_borrowed_values(config: AgentConfig, settings: Array) -> None:
    """A value that other weights give reaches the learner as a part of its reward."""
    for zeros in {config.backend.update.zeros(setting) for setting in settings}:
        if reads_reward_by_itself(config.backend.given_zero(zeros)):
            culprit = _lender_of_values(config)
            raise Conflict(
                f"learner={config.learner.name} reads t.reward outside the sum r + γ' w·x', and with {culprit.name} "
                "t.reward holds the next state's value too.",
                culprit.cure,
                [[*culprit.keys]],
            )


def _check_time_to_learn(config: AgentConfig) -> None:
    """Episodes may be shorter than their cap. Then only the run can show this, and it gets no score."""
    options = config.options
    waits = {"agent.warmup": options.warmup}
    if config.is_actor:
        waits["agent.batch"] = config.batch
    elif config.only_replays:
        waits["agent.train_every"] = options.train_every or 1
    first_update = max(sum(waits.values()), options.warmup + 1)
    if first_update <= config.most_steps:
        return
    keys = [key for key, steps in waits.items() if steps > 1]
    if not keys:
        keys = ["agent.warmup"]
    raise Conflict(
        f"Nothing would be learned: the first update comes at step {first_update:,}, "
        f"and a run has at most {config.most_steps:,}.",
        f"a longer run, or a lower {' or '.join(keys)}",
        [keys],
    )


def _check_size(config: AgentConfig) -> None:
    world = config.setup.first
    shape = config.shape
    features = world.features(slots=0)
    sizes = {name: features[name].size * shape.actions for name in config.backend.update.feature_sets}
    copies = 2 if shape.has_targets else 1
    weights = copies * shape.weight_sets * config.backend.layout(sizes).state_size
    if weights > MAX_NUMBERS and config.network is None:
        raise InputError(
            f"This agent would hold {weights:,} numbers, and the limit is {MAX_NUMBERS:,}. "
            "Use fewer features, tiles or heads."
        )
    tiles = 0 if isinstance(world, ModelWorld) else features[MAIN].width
    observed = config.exploration.observation_size if "observation" in config.exploration.reads else 0
    numbers_per_step = config.step_type.itemsize // 8 + tiles + observed
    if (config.target.n + config.remembered_steps) * numbers_per_step > MAX_NUMBERS:
        raise InputError(f"The replay memory would pass {MAX_NUMBERS:,} numbers. Lower agent.replay_capacity.")


def check_settings(config: AgentConfig, settings: Array) -> None:
    """Refuse settings that have no sound meaning, and users' code that does something else when it is compiled."""
    learner = config.learner
    learner.refuse_traces(config.backend.program, settings, _obstacles_to_traces(config))
    if config.borrows_values:
        _check_borrowed_values(config, settings)
    if config.networks:  # only now, since a default batch may have given way to a trace
        config.networks.check(config.setup.first.features(slots=0), settings)
    if config.mode is Mode.CONTINUOUS_ACTOR and "entropy" in learner.parameters:
        entropies = settings[:, learner.parameters.index("entropy")]
        if entropies.any():
            raise InputError("A Gaussian actor's entropy is set by exploration.noise, not learned. Use entropy=0.")
    check_learner(config.backend, settings)
    if not config.backend.use_numpy:
        _check_users_choices(config)


def _check_users_choices(config: AgentConfig) -> None:
    world = config.setup.first
    allowed = world.model.allowed if isinstance(world, ModelWorld) else None
    check_exploration(config.exploration, config.mode, world.states, len(world.actions), allowed)
    check_target(config.target, len(world.actions))
    if isinstance(world, SimulatedWorld):
        check_simulator(world.simulator)


def _obstacles_to_traces(config: AgentConfig) -> list[Obstacle]:
    target = config.target
    found = []
    if config.options.replay:
        found.append(Obstacle("replay", "agent.replay=0", _REPLAY_KEYS))
    if config.has_target_network:
        found.append(_TARGET_NETWORK)
    if config.is_actor and config.batch > 1:
        found.append(Obstacle("batches", "agent.batch=1", ["agent.batch"]))
    if target.n > 1:
        found.append(Obstacle(f"target.n={target.n}", "target.n=1", ["target.n"]))
    if target.estimators > 1:
        found.append(_DOUBLE_Q)
    if config.exploration.heads > 1:
        found.append(Obstacle("several heads", "exploration.heads=1", ["exploration"]))
    if config.masked_heads:
        found.append(Obstacle("masks", "exploration.mask_probability=1", ["exploration"]))
    is_corrected = config.backend.may_read("t.rho_in") or config.backend.may_read("t.pi_in")
    if target.policy in ("softmax", "task") and not is_corrected:
        name = f"target.policy={target.policy}, as it does not correct for the behaviour"
        found.append(Obstacle(name, "learner=tb or vtrace", ["target.policy"]))
    return found
