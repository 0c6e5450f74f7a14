"""A stepped environment as a simulator. Evaluation has a twin of it, which takes on the state of training each time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rlrun.notices import collected_notices, notify
from rlrun.tasks.features.observations import Observations as NetworkInputs
from rlrun.tasks.features.tiles import Tiles
from rlrun.tasks.global_state import GlobalState
from rlrun.tasks.gym.make import global_state_of, made
from rlrun.tasks.gym.spaces import Actions, Observations
from rlrun.tasks.gym.stepped import Stepped
from rlrun.tasks.simulator import Simulator

_TRIAL_STEPS = 16  # in each leg of a trial


class _Copying(NamedTuple):
    """What the trials found."""

    depth: int  # how many layers, from the outside in, the twin takes the state of
    notice: str | None = None
    is_separate: bool = True  # whether the twin can be stepped without changing the original


class _Trial(NamedTuple):
    training: list[Any]  # all that the training environment gave
    is_faithful: bool  # whether the twin gave what the training environment did from the same state
    uncopied: Sequence[str] = ()


class GymSimulator(Simulator):
    def __init__(
        self,
        id: str,
        kwargs: Mapping[str, Any],
        observations: Observations,
        actions: Actions,
        tiles: Callable[[], Tiles],
        layer_count: int,
    ) -> None:
        super().__init__(self._open, observations.size, tiles, actions.names, actions.limits, holds_gil=True)
        self._id, self._kwargs, self._observations, self._actions = id, kwargs, observations, actions
        self._layer_count = layer_count

    @contextmanager
    def _open(self, rng: np.random.Generator) -> Iterator[Stepped]:
        own = rng.spawn(1)[0]  # the caller may go on drawing from `rng`
        with made(self._id, self._kwargs, own) as environment:
            yield Stepped(environment, self._id, self._observations, self._actions, seed=int(own.integers(2**63)))

    def network_inputs(self, slots: int) -> NetworkInputs:
        return NetworkInputs(self.observation_size, slots, self._observations.discrete_values())

    def global_state(self) -> GlobalState:
        return global_state_of(self._id)

    def catch_up(self, twin: Stepped, training: Stepped, rng: np.random.Generator) -> None:
        depth = self._copying.depth
        if uncopied := twin.take_state_of(training, depth, rng):
            notify(self._uncopied_notice(uncopied))  # it may have gained such an attribute since the trial
        twin.freeze_statistics(depth)

    def _uncopied_notice(self, names: Sequence[str]) -> str:
        return (
            f"Some attributes of {self._id} cannot be copied: {', '.join(names)}. Evaluation has its own of those, "
            "and takes all the others from training."
        )

    def can_be_evaluated(self) -> bool:
        if self._copying.notice:
            notify(self._copying.notice)
        return self._copying.is_separate

    @cached_property
    def _copying(self) -> _Copying:
        """A copy can look whole and yet share a connection with its original, or lose a view. So it is tried."""
        everything, name = self._layer_count, self._id
        shared = _Copying(
            0,
            f"There is no evaluation_return, because two instances of {name} share their state, so evaluation would "
            "change training. Let its entry point make a new environment, which keeps its state in `self`.",
            is_separate=False,
        )
        undisturbed = self._try(depth=None)
        if undisturbed is None:  # the run itself will meet this error and report it, unless random actions caused it
            return _Copying(everything)
        whole = self._try(everything)
        if whole is not None and whole.is_faithful and whole.training == undisturbed.training:
            return _Copying(everything, self._uncopied_notice(whole.uncopied) if whole.uncopied else None)
        if self._is_one_object():
            return shared
        if self._try(depth=None) != undisturbed:
            return _Copying(
                everything,
                f"{name} does not repeat with the same seed, so rlrun cannot check that evaluation leaves training "
                "as it is. Let it draw from `self.np_random`, and keep its state in `self`.",
            )
        for depth in (everything - 1, 0):
            partial = self._try(depth)
            if partial is not None and partial.training == undisturbed.training:
                kept = " Only its wrappers take their state from training." if depth else ""
                return _Copying(
                    depth,
                    f"{name} cannot be copied: in a trial, its copy did not behave like a second one. So evaluation "
                    f"uses another instance, which has not been through training.{kept}",
                )
        return shared

    def _is_one_object(self) -> bool:
        rng = np.random.default_rng(0)
        with self.global_state().numbers_kept(), self._open(rng) as first, self._open(rng) as second:
            return first.layers[-1] is second.layers[-1]

    def _try(self, depth: int | None) -> _Trial | None:
        """Train at random, and in between evaluate on a twin, unless `depth` is None. None if that raises an error."""
        try:
            with collected_notices(), self.global_state().numbers_kept():  # a trial leaves no trace
                return self._trial(depth)
        except Exception:
            return None

    def _trial(self, depth: int | None) -> _Trial:
        with ExitStack() as stack:
            training = stack.enter_context(self._open(np.random.default_rng(0)))
            training.reset()
            seen = self._walk(training, _TRIAL_STEPS)
            if depth is None:
                seen += self._walk(training, _TRIAL_STEPS)
                return _Trial(seen + self._evaluate(training, _TRIAL_STEPS), is_faithful=True)

            with self.global_state().set_aside(np.random.default_rng(1)):
                twin = stack.enter_context(self._open(np.random.default_rng(1)))
            twin.take_state_of(training, depth, rng=None)
            self._evaluate(twin, _TRIAL_STEPS + 1)  # so that it does not stop just where training did
            seen += self._walk(training, _TRIAL_STEPS)  # its episode must go on as if nothing had happened

            uncopied = twin.take_state_of(training, depth, rng=None)
            by_twin = self._evaluate(twin, _TRIAL_STEPS)
            by_original = self._evaluate(training, _TRIAL_STEPS)
            return _Trial(seen + by_original, by_twin == by_original, uncopied)

    def _evaluate(self, stepped: Stepped, steps: int) -> list[Any]:
        with self.global_state().set_aside(np.random.default_rng(2)):
            stepped.reset()
            return self._walk(stepped, steps)

    def _walk(self, stepped: Stepped, steps: int) -> list[Any]:
        """What the environment gives for some random actions, which are always the same."""
        rng, seen = np.random.default_rng(3), []
        for _ in range(steps):
            action = self.random_action(rng)
            observation = stepped.observation.tolist()
            reward, terminated, truncated = stepped.step(action)
            seen.append((observation, reward, terminated, truncated))
            if terminated or truncated:
                stepped.reset()
        return seen
