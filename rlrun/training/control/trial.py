"""One setting in one run: builds what the closed loop takes."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, ExitStack
from typing import Any

import numpy as np

from rlrun.approximators.linear.sparse import Linear
from rlrun.approximators.network.approximator import Networks
from rlrun.compiler import compiled
from rlrun.compiler.graph.update import MAIN
from rlrun.compiler.python.uniforms import Uniforms
from rlrun.experience.step import step_type
from rlrun.experience.window import Window
from rlrun.exploration.behavior import Behavior
from rlrun.modes import Mode
from rlrun.seeds import Purpose, Run
from rlrun.tasks.environment import Environment
from rlrun.tasks.global_state import GlobalState
from rlrun.training.control import loop
from rlrun.training.control.action_values import ActionValues
from rlrun.training.control.actor import GaussianActor, SoftmaxActor
from rlrun.training.control.agent import Agent
from rlrun.training.control.config import AgentConfig
from rlrun.training.control.estimates import Estimates
from rlrun.training.control.evaluation import Evaluation, Interlude
from rlrun.training.control.log import EpisodeLog
from rlrun.training.control.setup import ModelWorld, SimulatedWorld
from rlrun.training.measures.scores import VALUE_LIMIT
from rlrun.values import Array

_METHODS = {Mode.ACTION_VALUES: ActionValues, Mode.DISCRETE_ACTOR: SoftmaxActor, Mode.CONTINUOUS_ACTOR: GaussianActor}


class Trial(ExitStack):
    """Use it in a `with`, which closes its environments."""

    def __init__(
        self, config: AgentConfig, world: ModelWorld | SimulatedWorld, setting: Array, run: Run, watches_values: bool
    ) -> None:
        super().__init__()
        self.config, self.world, self.run = config, world, run
        exploration, target, options = config.exploration, config.target, config.options
        self._steps = step_type(world.dimensions, config.masked_heads)
        window = Window(target.n, target.sliding, self._steps, config.remembered_steps)
        self._slots = 2 * (target.n + config.remembered_steps) + 3  # a step that ends an episode can fill two
        self._features = world.features(self._slots + 1)
        limit = VALUE_LIMIT * max(1.0, world.reward_scale, abs(options.initial_value), exploration.prior_scale)
        estimates = Estimates(self._approximator(setting), exploration.heads, target.estimators, world.available, limit)
        rng: Any = run.generator(Purpose.AGENT)
        if not config.backend.use_numpy and "rng" not in exploration.reads:
            rng = Uniforms(rng)
        behavior = Behavior(exploration, world.states, len(world.actions), rng)
        method = _METHODS[config.mode](config, world, estimates, behavior, window)
        self.agent = Agent(config, estimates, behavior, window, method)
        self.log = EpisodeLog(config.length, config.by_step, tuple(exploration.scheduled), world.marked, watches_values)
        self._python_simulator = None
        if isinstance(world, SimulatedWorld) and (world.holds_gil or config.backend.use_numpy):
            self._python_simulator = world.simulator
        self.environment = self._environment(
            run.generator(Purpose.TRAJECTORY), range(self._slots), config.setup.max_steps
        )
        if self._python_simulator is not None and not world.holds_gil:  # a Gymnasium environment has seeded them
            self.enter_context(GlobalState().seeded(run.generator(Purpose.GLOBALS)))

    def _environment(self, rng: np.random.Generator, slots: range, max_steps: int) -> Environment:
        opened: AbstractContextManager[Any] = self.world.open(self._features[MAIN], slots, rng)
        source = self.enter_context(opened)
        return Environment(source, self.config.setup.task.gamma, max_steps)

    def evaluation(self, episodes: int, recorded_steps: int = 0) -> Evaluation:
        config, rng = self.config, self.run.generator(Purpose.EVALUATION)
        slots, simulator = range(self._slots, self._slots + 1), self._python_simulator
        if simulator is None:
            environment = self._environment(rng, slots, config.evaluation_steps)
            return Evaluation(config, environment, rng, self._steps, episodes, recorded_steps, interlude=None)
        own_rng = rng.spawn(1)[0]
        with simulator.global_state().set_aside(own_rng):  # even making an environment may draw random numbers
            environment = self._environment(rng, slots, config.evaluation_steps)
        twin: Any = environment.world
        training: Any = self.environment.world
        interlude = Interlude(simulator, twin.dynamics, training.dynamics, own_rng)
        self.callback(interlude.end)  # in case an error cuts an evaluation short
        return Evaluation(config, environment, rng, self._steps, episodes, recorded_steps, interlude)

    def _approximator(self, setting: Array) -> Linear | Networks:
        config = self.config
        if config.networks is None:
            return Linear(config.backend, self._features, config.shape, setting, self._initial_weights())
        initial = self._initial_outputs() if config.networks.network.hidden else self._initial_weights()
        return Networks(config.networks, self._features, setting, self.run.generator(Purpose.WEIGHTS), initial)

    def _initial_outputs(self) -> Mapping[str, Array]:
        options = self.config.options
        return {"w": np.array(options.initial_value), "theta": np.log(options.initial_policy or 1)}

    def _initial_weights(self) -> Mapping[str, Array]:
        config, update, initial = self.config, self.config.backend.update, dict[str, Any]()
        options, actions = config.options, len(self.world.actions)
        w, theta = (self._features[update.features_of(name)] for name in ("w", "theta"))
        if start := config.setup.task.initial:
            own = start(w.size * actions, self.run.generator(Purpose.WEIGHTS))
            initial = {name: weights.reshape(-1, actions) for name, weights in own.items() if name in update.roles}
        if options.initial_value:
            initial["w"] = initial.get("w", 0) + options.initial_value * w.unit_weights(self.world.reached)[:, None]
        if options.initial_policy:
            initial["theta"] = np.outer(theta.unit_weights(self.world.reached), np.log(options.initial_policy))
        if config.exploration.prior_scale:
            # A fixed linear prior added to weights that start at 0 is the same function as weights that start at it.
            sd = config.exploration.prior_scale / np.sqrt(w.tilings)
            priors = self.run.generator(Purpose.WEIGHTS).normal(0, sd, (config.members, w.size, actions))
            initial["w"] = initial.get("w", 0) + priors
        return initial

    def train(self, points: Array, probes: tuple[tuple[loop.Probe, Array], ...], halt: Array) -> None:
        compiled(loop.run, self.config.backend.use_numpy)(self.agent, self.environment, self.log, points, probes, halt)
