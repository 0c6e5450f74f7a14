"""The combinations that have no sound meaning, or that are too large, each with what to use in its place."""

from rlrun.compiler.graph.update import MAIN
from rlrun.errors import Conflict, InputError
from rlrun.experience.step import step_type
from rlrun.exploration.given import actors_policy
from rlrun.job import RunOptions
from rlrun.learners.contract import ActorTransition, Role
from rlrun.modes import Mode
from rlrun.targets.action_values import double_dqn
from rlrun.training.control.config import AgentConfig
from rlrun.training.control.setup import ModelWorld
from rlrun.training.problem import Obstacle
from rlrun.values import Array

MAX_NUMBERS = 200_000_000  # in one agent's weights, and in its memory: 1.6 GB
_REPLAY_KEYS = ["agent.replay", "agent.batch", "agent.train_every"]


def length_of(options: RunOptions) -> int:
    if (length := options.episodes or options.steps) is None:
        raise InputError("Give steps or episodes.")
    if options.measure_every != 1:
        raise InputError("measure_every is for prediction. In control, use agent.evaluate_every.")
    if options.engine == "lanes":
        raise InputError("engine=lanes needs settings that share a trajectory, and agents do not. Use engine=auto.")
    return length


def check_config(config: AgentConfig) -> None:
    _check_learner(config)
    _check_exploration(config)
    if config.is_actor:
        _check_actor(config)
    else:
        _check_action_values(config)
    if config.batch > 1 and config.network is None:
        raise InputError("agent.batch is for networks. Use network=mlp, with 'network.hidden=[]' for linear values.")
    _check_size(config)
    _check_time_to_learn(config)


def idle_keys(config: AgentConfig) -> list[str]:
    """A task's defaults for replay stay when a command turns replay off, so these are notices."""
    options = config.options
    idle = {"batch": not config.is_actor and (options.batch or 1) > 1, "train_every": (options.train_every or 1) > 1}
    notices = [f"agent.{key} has no effect with agent.replay=0." for key in idle if idle[key] and not options.replay]
    if config.target.function is double_dqn and not options.target_period:
        notices.append("With no target network, target=double_dqn is Q-learning. Set agent.target_period.")
    return notices


def _check_learner(config: AgentConfig) -> None:
    update, name = config.backend.update, config.learner.name
    if update.solves or Role.MATRIX in update.roles.values():
        raise InputError(f"learner={name} keeps a matrix, which is for prediction. Use td, gtd or tdrc.")
    if "n_step" in config.learner.refuses and config.target.n > 1:
        raise Conflict(f"learner={name} is defined for one-step targets.", "target.n=1", [["target.n"]])
    acts = update.transition_type is ActorTransition and update.roles.get("theta") is Role.WEIGHTS
    if config.is_actor and not acts:
        raise InputError(f"As an actor, learner={name} needs `t: ActorTransition`, and `theta: Weights` in its state.")
    if not config.is_actor and update.transition_type is ActorTransition:
        raise InputError(f"learner={name} takes an ActorTransition. Give it the modes of an actor in its YAML file.")


def _check_exploration(config: AgentConfig) -> None:
    exploration, world = config.exploration, config.setup.first
    if exploration.needs_states and not isinstance(world, ModelWorld):
        raise InputError(f"exploration={exploration.name} reads the state's number, so it needs a finite task.")
    if "behavior" in exploration.reads and world.behavior is None:
        raise InputError(
            f"exploration={exploration.name} reads the task's behaviour policy, and this task has none. "
            "Use exploration=epsilon_greedy, or a task with a behavior_policy."
        )
    asker = None
    if exploration.evaluation == "sample":
        asker = "evaluation=sample"
    if "pi_next" in config.target.reads and config.target.policy == "behavior":
        asker = f"target={config.target.name}"
    if asker and config.mode is not Mode.CONTINUOUS_ACTOR and not exploration.is_pure:
        raise InputError(
            f"exploration={exploration.name} reads `rng` or `first`, or may change its memory, so it cannot be asked "
            f"about a state that the agent is not in, as {asker} does. "
            "Change the memory only in its `observe` method, or use target=sarsa."
        )


def _check_actor(config: AgentConfig) -> None:
    options, world, name = config.options, config.setup.first, config.learner.name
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
    if (policy := options.initial_policy) is None:
        return
    if world.dimensions:
        raise InputError("agent.initial_policy is for discrete actions. Leave it out.")
    if len(policy) != len(world.actions) or min(policy) == 0 or abs(sum(policy) - 1) > 1e-6:
        raise InputError(f"agent.initial_policy needs {len(world.actions)} probabilities above 0 that sum to 1.")


def _check_action_values(config: AgentConfig) -> None:
    options, target = config.options, config.target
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
        culprit, cure, key = "Double Q", "target=one_step_q", "target"
        if target.estimators == 1:
            culprit, cure, key = "a target network", "agent.target_period=0", "agent.target_period"
        raise Conflict(
            f"learner={config.learner.name} corrects for the gradient of its own bootstrap value, and with {culprit} "
            "other weights give that value.",
            f"learner=td, or {cure}",
            [[key]],
        )


def _check_time_to_learn(config: AgentConfig) -> None:
    """Episodes may be shorter than their cap. Then only the run can show this, and it gets no score."""
    options = config.options
    waits = {"agent.warmup": options.warmup}
    if config.is_actor:
        waits["agent.batch"] = config.batch
    elif options.replay and options.batch:  # it learns from replay alone
        waits["agent.train_every"] = options.train_every or 1
    first_update = max(sum(waits.values()), options.warmup + 1)
    most_steps = config.length if config.by_step else config.length * config.setup.max_steps
    if first_update > most_steps:
        keys = [key for key, steps in waits.items() if steps > 1] or ["agent.warmup"]
        raise Conflict(
            f"Nothing would be learned: the first update comes at step {first_update:,}, "
            f"and a run has at most {most_steps:,}.",
            f"a longer run, or a lower {' or '.join(keys)}",
            [keys],
        )


def _check_size(config: AgentConfig) -> None:
    world, shape = config.setup.first, config.shape
    features = world.features(slots=0)
    sizes = {name: features[name].size * shape.actions for name in config.backend.update.feature_sets}
    weights = shape.weight_sets * (2 if shape.has_targets else 1) * config.backend.layout(sizes).state_size
    if weights > MAX_NUMBERS and config.network is None:
        raise InputError(
            f"This agent would hold {weights:,} numbers, and the limit is {MAX_NUMBERS:,}. "
            "Use fewer features, tiles or heads."
        )
    tiles = 0 if isinstance(world, ModelWorld) else features[MAIN].width
    per_step = step_type(world.dimensions, config.masked_heads).itemsize // 8 + tiles
    if (config.target.n + config.remembered_steps) * per_step > MAX_NUMBERS:
        raise InputError(f"The replay memory would pass {MAX_NUMBERS:,} numbers. Lower agent.replay_capacity.")


def check_settings(config: AgentConfig, settings: Array) -> None:
    learner = config.learner
    if config.networks:
        config.networks.check(config.setup.first.features(slots=0), settings)
    learner.refuse_traces(config.backend.program, settings, _obstacles_to_traces(config))
    entropies = settings[:, [name == "entropy" for name in learner.parameters]]
    if config.mode is Mode.CONTINUOUS_ACTOR and entropies.any():
        raise InputError("A Gaussian actor's entropy is set by exploration.noise, not learned. Use entropy=0.")


def _obstacles_to_traces(config: AgentConfig) -> list[Obstacle]:
    target, options = config.target, config.options
    found = []
    if options.replay:
        found.append(Obstacle("replay", "agent.replay=0", _REPLAY_KEYS))
    if options.target_period:
        found.append(Obstacle("a target network", "agent.target_period=0", ["agent.target_period"]))
    if config.is_actor and config.batch > 1:
        found.append(Obstacle("batches", "agent.batch=1", ["agent.batch"]))
    if target.n > 1:
        found.append(Obstacle(f"target.n={target.n}", "target.n=1", ["target.n"]))
    if target.estimators > 1:
        found.append(Obstacle("Double Q", "target=one_step_q", ["target"]))
    if config.exploration.heads > 1:
        found.append(Obstacle("several heads", "exploration.heads=1", ["exploration"]))
    if config.masked_heads:
        found.append(Obstacle("masks", "exploration.mask_probability=1", ["exploration"]))
    is_corrected = config.backend.may_read("t.rho_in") or config.backend.may_read("t.pi_in")
    if target.policy in ("softmax", "task") and not is_corrected:
        name = f"target.policy={target.policy}, as it does not correct for the behaviour"
        found.append(Obstacle(name, "learner=tb or vtrace", ["target.policy"]))
    return found
