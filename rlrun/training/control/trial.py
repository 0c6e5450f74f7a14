"""One setting in one run: builds what the closed loop takes."""

from contextlib import AbstractContextManager, ExitStack

import numpy as np

from rlrun.approximators.linear.sparse import Linear
from rlrun.approximators.network.approximator import Networks
from rlrun.compiler.graph.inputs import MAIN
from rlrun.experience.window import Window
from rlrun.exploration.behavior import Behavior
from rlrun.modes import Mode
from rlrun.seeds import Purpose, Run
from rlrun.tasks.environment import EncodedSimulator, Environment, StepSource
from rlrun.tasks.features.observations import Observations
from rlrun.tasks.features.running import RunningStatistics
from rlrun.tasks.global_state import GlobalState
from rlrun.tasks.simulator import Dynamics, Simulator
from rlrun.training.control.action_values import ActionValues
from rlrun.training.control.actor import GaussianActor, SoftmaxActor
from rlrun.training.control.agent import Agent, Method
from rlrun.training.control.config import AgentConfig
from rlrun.training.control.estimates import Estimates
from rlrun.training.control.evaluation import Evaluation, Isolation
from rlrun.training.control.setup import AnyWorld, ModelWorld, SimulatedWorld
from rlrun.training.control.start import Start
from rlrun.training.measures.scores import VALUE_LIMIT
from rlrun.values import Array

_METHODS: dict[Mode, type[Method]] = {
    Mode.ACTION_VALUES: ActionValues,
    Mode.DISCRETE_ACTOR: SoftmaxActor,
    Mode.CONTINUOUS_ACTOR: GaussianActor,
}
_EVALUATION_SLOTS = range(1)  # they come first, so that a longer run only adds slots at the end


class Trial(ExitStack):
    """A new `agent`, with its `environment`. Use it in a `with`, which closes its environments."""

    def __init__(self, config: AgentConfig, world: AnyWorld, setting: Array, run: Run) -> None:
        super().__init__()
        self.config = config
        self.world = world
        self.setting = setting
        self.run = run
        self.generators: list[tuple[Purpose, np.random.Generator]] = []  # those that its loop draws from

        # A simulator has no numbered states, so each observation is kept in a numbered *slot* while its step is needed.
        # An episode's last step fills two slots, and a few spare ones keep the newest from overwriting the oldest.
        slots = 2 * (config.target.n + config.remembered_steps) + 3
        training_slots = range(_EVALUATION_SLOTS.stop, _EVALUATION_SLOTS.stop + slots)
        self._features = world.features(training_slots.stop)
        self.input_statistics: RunningStatistics | None = None
        if config.network is not None and config.network.normalize:
            inputs = self._features[MAIN]
            assert isinstance(inputs, Observations)
            self.input_statistics = RunningStatistics(inputs.width)
            inputs.standardize(self.input_statistics, first_counted=training_slots.start)
        self._facts = world.facts(training_slots.stop, config.exploration)

        self.agent = self._new_agent()
        self.environment = self._open(self._generator(Purpose.TRAJECTORY), training_slots, config.setup.max_steps)
        if self._python_simulator() is not None and not world.holds_gil:  # a Gymnasium environment has seeded them
            self.enter_context(GlobalState().seeded(run.generator(Purpose.GLOBALS)))

    @property
    def model_world(self) -> ModelWorld:
        """The world, for code that only a finite task reaches."""
        assert isinstance(self.world, ModelWorld)
        return self.world

    def start_copy(self, memory: Array, run: Run, world: AnyWorld) -> None:
        """Give a copy of the agent's new memory the starting weights of another run, which has this world."""
        config = self.config
        approximator = self.agent.estimates.approximator
        if isinstance(approximator, Networks):
            memory[:] = self._new_approximator(run, world).memory
        elif config.exploration.prior_scale or config.setup.task.initial or world is not self.world:
            approximator.set_weights(memory, Start(config, world, self._features, run).weights())

    def evaluation(self, episodes: int, recorded_steps: int = 0) -> Evaluation:
        """Return a probe that plays so many episodes in a second environment, which this opens."""
        config = self.config
        rng = self._generator(Purpose.EVALUATION)
        simulator = self._python_simulator()
        if simulator is None:
            environment = self._open(rng, _EVALUATION_SLOTS, config.evaluation_steps)
            return Evaluation(config, environment, rng, episodes, recorded_steps, isolation=None)

        global_rng = rng.spawn(1)[0]
        with simulator.global_state().set_aside(global_rng):  # even making an environment may draw random numbers
            environment = self._open(rng, _EVALUATION_SLOTS, config.evaluation_steps)
        isolation = Isolation(simulator, _dynamics_of(environment), _dynamics_of(self.environment), global_rng)
        self.callback(isolation.end)  # in case an error cuts an evaluation short
        return Evaluation(config, environment, rng, episodes, recorded_steps, isolation)

    def _generator(self, purpose: Purpose) -> np.random.Generator:
        rng = self.run.generator(purpose)
        self.generators.append((purpose, rng))
        return rng

    def _python_simulator(self) -> Simulator | None:
        """The simulator, if it runs as Python and so can draw from the global generators."""
        if isinstance(self.world, SimulatedWorld) and (self.world.holds_gil or self.config.backend.use_numpy):
            return self.world.simulator
        return None

    def _open(self, rng: np.random.Generator, slots: range, max_steps: int) -> Environment:
        opened: AbstractContextManager[StepSource] = self.world.open(self._features[MAIN], self._facts, slots, rng)
        return Environment(self.enter_context(opened), self.config.setup.task.gamma, max_steps)

    def _new_agent(self) -> Agent:
        config = self.config
        world = self.world
        exploration = config.exploration
        target = config.target
        scale = max(1.0, world.reward_scale, abs(config.options.initial_value), exploration.prior_scale)
        approximator = self._new_approximator(self.run, world)
        estimates = Estimates(approximator, exploration.heads, target.estimators, self._facts, VALUE_LIMIT * scale)
        behavior = Behavior(exploration, world.states, len(world.actions), self._generator(Purpose.AGENT))
        window = Window(target.n, target.sliding, config.step_type, config.remembered_steps, config.most_steps)
        method = _METHODS[config.mode](config, world, estimates, behavior, window)
        return Agent(config, estimates, behavior, window, method)

    def _new_approximator(self, run: Run, world: AnyWorld) -> Linear | Networks:
        config = self.config
        start = Start(config, world, self._features, run)
        if config.networks is None:
            return Linear(config.backend, self._features, config.shape, self.setting, start.weights())
        initial = start.outputs() if config.networks.network.hidden else start.weights()
        return Networks(config.networks, self._features, self.setting, run.generator(Purpose.WEIGHTS), initial)


def _dynamics_of(environment: Environment) -> Dynamics:
    assert isinstance(environment.world, EncodedSimulator)
    return environment.world.dynamics
