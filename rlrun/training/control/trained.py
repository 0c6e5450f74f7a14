"""An agent that has finished learning, for a user to step. It holds only arrays and spaces, so it can be pickled."""

import copy

import numpy as np

from rlrun.approximators.frozen import frozen
from rlrun.compiler.graph.inputs import MAIN
from rlrun.errors import InputError
from rlrun.exploration.probabilities import greedy_policy
from rlrun.seeds import Purpose
from rlrun.tasks.features.observations import Observations
from rlrun.tasks.features.tiles import TileFeatures
from rlrun.tasks.gym.spaces import GymSpaces
from rlrun.tasks.simulator import Action
from rlrun.tasks.spaces import NumberedStates, PlainVectors, Spaces, read_action_mask
from rlrun.training.control.setup import ModelWorld
from rlrun.training.control.trial import Trial
from rlrun.values import Array, read_only, shown


class TrainedAgent:
    """What `rlrun.agent` returns. It learns no more.

    An observation is what the Gymnasium environment gives. On any other finite task it is a state's number, and on a
    simulator it is a vector. An `action_mask` is Gymnasium's `info["action_mask"]`, with a 1 for each action that may
    be taken. An agent that learned with masks on a stepped environment must be given one.
    """

    def __init__(self, trial: Trial, spaces: Spaces) -> None:
        """Copy the trial's agent as it is now."""
        world = trial.world
        features = world.features(slots=1)
        self._spaces = spaces
        self._features = features[MAIN]
        self._input_statistics = copy.deepcopy(trial.input_statistics)
        if self._input_statistics is not None:
            assert isinstance(self._features, Observations)
            self._features.standardize(self._input_statistics, first_counted=1)  # so its one slot does not count
        self._weights = frozen(trial.agent.estimates.approximator, features)
        self._value_unit = 1.0 if trial.config.is_actor else trial.agent.value_unit
        self._heads = trial.config.exploration.heads
        self._estimators = trial.config.target.estimators
        self._rng = trial.run.generator(Purpose.EVALUATION)
        self._allowed: Array | None = None  # which actions each state of a finite task has
        self._limits: Array | None = None  # of a continuous action
        self._needs_mask = False
        if isinstance(world, ModelWorld):
            self._allowed = world.model.allowed
        else:
            self._limits = world.simulator.limits
            self._needs_mask = world.simulator.has_mask

    def act(self, observation: object, action_mask: object = None) -> Action:
        """Return the greedy action, in the form that the environment's `step` takes.

        Several heads vote. A tie is broken at random, as in evaluation, by a generator that the run has seeded.
        A continuous actor takes its mean action.
        """
        values_by_head = self._values_by_head(observation, action_mask)
        if self._limits is not None:
            low, high = self._limits
            mean = (low + high) / 2 + values_by_head[0]
            return self._spaces.for_environment(np.clip(mean, low, high))

        if np.isneginf(values_by_head).all():
            raise InputError(f"The state {shown(observation)} has no actions.")
        votes = np.zeros(values_by_head.shape[1])
        for values in values_by_head:
            votes += greedy_policy(values)
        best = np.flatnonzero(votes == votes.max())
        action = best[0] if len(best) == 1 else self._rng.choice(best)
        return self._spaces.for_environment(int(action))

    def values(self, observation: object, action_mask: object = None) -> Array:
        """Return each action's value, as a mean over the heads and estimators, or −inf if the state lacks it.

        For an actor these are its outputs: the preferences, or how far the mean action is from the middle of its range.
        """
        return self._values_by_head(observation, action_mask).mean(axis=0) * self._value_unit

    @property
    def parameters(self) -> dict[str, Array]:
        """The weights behind `values`, as read-only arrays by their names.

        A linear agent has `weights`, as features × actions. A network has `weights_1`, as inputs × units, `biases_1`,
        and so on for each layer. A prior network has the same names after `prior_`.
        With several heads or with Double Q, each array has one more axis in front, for the sets of weights.
        With network.normalize, the network reads (observation − `input_mean`) / `input_sd`, but for discrete values.
        With agent.scale_rewards, action values are the outputs times `reward_sd`.
        """
        has_one_set = self._heads * self._estimators == 1
        parameters = {}
        for name, by_set in self._weights.parameters().items():
            parameters[name] = read_only(by_set[0] if has_one_set else by_set)
        if self._input_statistics is not None:
            parameters["input_mean"] = read_only(self._input_statistics.mean)
            parameters["input_sd"] = read_only(self._input_statistics.sd())
        if self._value_unit != 1:
            parameters["reward_sd"] = read_only(np.array(self._value_unit))
        return parameters

    def _values_by_head(self, observation: object, action_mask: object) -> Array:
        with np.errstate(all="ignore"):
            state = self._state_of(observation)
            values_by_set = self._weights.values(state)
        if not np.isfinite(values_by_set).all():
            raise InputError(f"The observation {shown(observation)} is so large that its values are not finite.")
        values = values_by_set.reshape(self._heads, self._estimators, -1).mean(axis=1)
        allowed = self._allowed_by(action_mask, actions=values.shape[1])
        if self._allowed is not None:
            allowed &= self._allowed[state]
        return np.where(allowed, values, -np.inf)

    def _allowed_by(self, action_mask: object, actions: int) -> Array:
        if action_mask is None:
            if self._needs_mask:
                raise InputError('This agent learned with task.action_mask, so give it info["action_mask"] too.')
            return np.ones(actions, bool)
        if self._limits is not None:
            raise InputError("This agent's actions are continuous, so it takes no action_mask.")
        return read_action_mask(action_mask, actions, "The action_mask")

    def _state_of(self, observation: object) -> int:
        """A finite task's state, or the one slot, which then holds a simulator's observation."""
        observed = self._spaces.read(observation)
        if isinstance(observed, int):
            return observed
        assert isinstance(self._features, TileFeatures | Observations)
        self._features.store(0, observed)
        return 0


def spaces_of(trial: Trial) -> Spaces:
    """Return the spaces that a trial's agent acts in. Refuse if no new environment can give its observations."""
    spaces = trial.config.setup.task.gym_spaces
    if isinstance(spaces, GymSpaces) and spaces.normalizing_wrapper:
        raise InputError(
            f"This agent learned from observations that {spaces.normalizing_wrapper} scaled by running statistics. "
            "Those are not kept, so it would act wrongly in a new environment. Train it with network.normalize=true, "
            "or with a fixed scaling such as RescaleObservation's. rlrun.replay still gives its weights."
        )
    if spaces is not None:
        return spaces
    if isinstance(trial.world, ModelWorld):
        return NumberedStates(trial.world.states)
    return PlainVectors(trial.world.simulator.observation_size)
