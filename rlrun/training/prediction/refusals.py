"""The combinations that have no sound meaning in prediction, or that are too large, each with what to use instead."""

from rlrun.compiler.graph.inputs import MAIN
from rlrun.compiler.graph.lanes import MAX_FEATURES
from rlrun.compiler.graph.learner import TARGET_N
from rlrun.errors import Conflict, InputError
from rlrun.learners.contract import ActorTransition
from rlrun.modes import Mode
from rlrun.tasks.task import is_differential
from rlrun.training.crosscheck import check_exploration, check_learner, check_simulator, check_target
from rlrun.training.differential import refuse_lack_of_rate
from rlrun.training.prediction.config import PredictionConfig
from rlrun.training.prediction.metrics import NO_EXACT_EMPHASIS
from rlrun.training.prediction.series import SeriesSetup
from rlrun.training.prediction.setup import Setup
from rlrun.training.prediction.simulated import SimulatedSetup
from rlrun.training.problem import Obstacle
from rlrun.values import Array

_MAX_MATRIX_FEATURES = 2_000


def check_config(config: PredictionConfig) -> None:
    """Refuse a problem that cannot run at any setting."""
    _check_learner_is_defined(config)
    refuse_lack_of_rate(config.setup.task, config.learner.name, config.backend.update)
    _check_what_learner_reads(config)
    if isinstance(config.setup, SeriesSetup) and config.networks and config.networks.network.normalize is False:
        raise InputError("A series' inputs are always standardised. Leave out network.normalize=false.")
    if config.scales_rewards:
        _check_scaled_rewards(config)
    if config.has_matrix:
        _check_matrix_size(config)
    if config.options.engine == "lanes" and not config.in_lanes:
        raise InputError(
            f"engine=lanes needs a linear learner with no matrix and at most {MAX_FEATURES} features. Use engine=auto."
        )


def _check_learner_is_defined(config: PredictionConfig) -> None:
    setup = config.setup
    learner = config.learner
    update = config.backend.update
    if update.transition_type is ActorTransition or update.features_of("w") != MAIN:
        raise InputError(f"In prediction, learner={learner.name} must take a Transition, and keep w on task.features.")
    has_several_policies = isinstance(setup, Setup) and len(setup.task.target_policies) > 1
    if "several_policies" in learner.refuses and has_several_policies:
        raise InputError(
            f"learner={learner.name} is defined for one target policy, and this task has several. Use learner=gemetd."
        )
    if isinstance(setup, SeriesSetup) and config.rate_field and setup.n > 1:
        raise InputError(
            f"On a series, learner={learner.name} predicts w·x + {config.rate_field}/(1 − γ), which holds for "
            "one-step targets. Use target=one_step."
        )
    if "n_step" in learner.refuses and setup.n > 1:
        raise Conflict(
            f"learner={learner.name} is defined for one-step targets.",
            "target=one_step" if is_differential(setup.task) else "target=one_step, or learner=gemetd",
            [["target", "target.n"]],
        )


def _check_what_learner_reads(config: PredictionConfig) -> None:
    setup = config.setup
    name = config.learner.name
    backend = config.backend
    if setup.d is None and backend.reads_number("exact_emphasis"):
        raise InputError(f"learner={name} cannot run here: {NO_EXACT_EMPHASIS}.")
    knows_mu = isinstance(setup, Setup) and len(setup.behavior_policies) > 0
    if isinstance(setup, SeriesSetup):
        knows_mu = True  # it is always 1
    if not knows_mu and (backend.reads_number("xi_zero") or backend.reads_number("xi_max")):
        raise InputError(f"learner={name} needs the behaviour's probabilities in all states, which are not known here.")


def _check_scaled_rewards(config: PredictionConfig) -> None:
    if config.networks is None or isinstance(config.setup, Setup) or config.setup.n > 1:
        raise Conflict(
            "In prediction, agent.scale_rewards is for one-step targets on a network, with a simulator or a series.",
            "agent.scale_rewards=false",
            [["agent.scale_rewards"]],
        )


def _check_matrix_size(config: PredictionConfig) -> None:
    setup = config.setup
    count = None
    if isinstance(setup, Setup):
        count = setup.features.count
    elif isinstance(setup, SeriesSetup):
        count = setup.feature_count
    if count is None or count > _MAX_MATRIX_FEATURES:
        raise InputError(
            f"learner={config.learner.name} keeps a matrix, so it takes a finite task or a series, "
            f"with at most {_MAX_MATRIX_FEATURES:,} features."
        )


def check_settings(config: PredictionConfig, settings: Array) -> None:
    """Refuse settings that have no sound meaning, and users' code that does something else when it is compiled."""
    if config.networks:
        config.networks.check(config.sample_network_inputs(), settings)
    n = config.setup.n
    if n > 1 and TARGET_N not in config.learner.lengths:  # a learner whose state follows n is made for it
        cure = "target=one_step, or a learner with no trace: gemetd, or td or a gradient learner at lmbda=0"
        obstacle = Obstacle(f"target.n={n}", cure, ["target", "target.n"])
        config.learner.refuse_traces(config.backend.program, settings, [obstacle])
    check_learner(config.backend, settings)
    if not config.backend.use_numpy:
        _check_users_choices(config)


def _check_users_choices(config: PredictionConfig) -> None:
    setup = config.setup
    states, actions = setup.task.shape
    allowed = None
    if isinstance(setup, Setup):
        allowed = setup.task.model.allowed
    elif isinstance(setup, SimulatedSetup):
        check_simulator(setup.task.simulator, [setup.task.target_policy, setup.task.behavior_policy])
    check_exploration(setup.exploration, Mode.PREDICTION, states, actions, allowed)
    check_target(setup.target, actions)
