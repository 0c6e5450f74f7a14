"""Finding out how much of an environment can be copied to its *twin*, the instance that evaluation steps.

A copy can look whole and yet share a connection with its original, or lose a view of an array. So it is tried: a short
training run with evaluations in between must see what it sees without them.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import NamedTuple

import numpy as np

from rlrun.notices import collected_notices
from rlrun.tasks.gym.stepped import Stepped
from rlrun.tasks.simulator import Simulator

_LEG_STEPS = 16  # a trial has several legs of about this length


class CopyPlan(NamedTuple):
    """What the trials found."""

    depth: int  # how many layers, from the outside in, the twin takes the state of
    notice: str | None = None
    is_separate: bool = True  # whether the twin can be stepped without changing the original


class _Step(NamedTuple):
    observation: list[float]  # before the action
    reward: float
    terminated: bool
    truncated: bool


class _Trial(NamedTuple):
    training: list[_Step]  # all that the training environment gave
    is_faithful: bool  # whether the twin gave what the training environment did from the same state
    uncopied: Sequence[str] = ()  # the names of the attributes that could not be copied


def uncopied_notice(id: str, names: Sequence[str]) -> str:
    """The notice that these attributes of an environment cannot be copied."""
    return (
        f"Some attributes of {id} cannot be copied: {', '.join(names)}. Evaluation has its own of those, "
        "and takes all the others from training."
    )


class CopyTrials:
    """Trials of the simulator of the environment `id`. `open` makes an instance of it."""

    def __init__(
        self, simulator: Simulator, open: Callable[[np.random.Generator], AbstractContextManager[Stepped]], id: str
    ) -> None:
        self._simulator = simulator
        self._open = open
        self._id = id

    def plan(self, layer_count: int) -> CopyPlan:
        """Choose to copy all layers, or else only the wrappers, or else nothing: the most that leaves training be."""
        undisturbed = self._try(depth=None)
        if undisturbed is None:  # the run itself will meet this error and report it, unless random actions caused it
            return CopyPlan(layer_count)

        whole = self._try(layer_count)
        if whole is not None and whole.is_faithful and whole.training == undisturbed.training:
            notice = uncopied_notice(self._id, whole.uncopied) if whole.uncopied else None
            return CopyPlan(layer_count, notice)
        if self._instances_are_one_object():
            return self._no_evaluation()
        if self._try(depth=None) != undisturbed:
            return CopyPlan(
                layer_count,
                f"{self._id} does not repeat with the same seed, so rlrun cannot check that evaluation leaves training "
                "as it is. Let it draw from `self.np_random`, and keep its state in `self`.",
            )

        for depth in (layer_count - 1, 0):
            trial = self._try(depth)
            if trial is not None and trial.training == undisturbed.training:
                return self._partial_copy(depth)
        return self._no_evaluation()

    def _partial_copy(self, depth: int) -> CopyPlan:
        notice = (
            f"{self._id} cannot be copied: in a trial, its copy did not behave like a second one. So evaluation "
            "uses another instance, which has not been through training."
        )
        if depth > 0:
            notice += " Only its wrappers take their state from training."
        return CopyPlan(depth, notice)

    def _no_evaluation(self) -> CopyPlan:
        notice = (
            f"There is no evaluation_return, because two instances of {self._id} share their state, so evaluation "
            "would change training. Let its entry point make a new environment, which keeps its state in `self`."
        )
        return CopyPlan(depth=0, notice=notice, is_separate=False)

    def _instances_are_one_object(self) -> bool:
        rng = np.random.default_rng(0)
        with self._simulator.global_state().numbers_kept(), self._open(rng) as first, self._open(rng) as second:
            return first.layers[-1] is second.layers[-1]

    def _try(self, depth: int | None) -> _Trial | None:
        """One trial, whose twin copies `depth` layers. At None there is no twin. An error makes the result None."""
        try:
            with collected_notices(), self._simulator.global_state().numbers_kept():  # a trial leaves no trace
                if depth is None:
                    return self._train_alone()
                return self._train_beside_twin(depth)
        except Exception:
            return None

    def _train_alone(self) -> _Trial:
        with self._open(np.random.default_rng(0)) as training:
            training.reset()
            seen = self._walk(training, _LEG_STEPS)
            seen += self._walk(training, _LEG_STEPS)
            seen += self._evaluate(training, _LEG_STEPS)
            return _Trial(seen, is_faithful=True)

    def _train_beside_twin(self, depth: int) -> _Trial:
        """The same three legs as `_train_alone`, with an evaluation on the twin after the first and the second."""
        with ExitStack() as instances:
            training = instances.enter_context(self._open(np.random.default_rng(0)))
            training.reset()
            seen = self._walk(training, _LEG_STEPS)

            with self._simulator.global_state().set_aside(np.random.default_rng(1)):
                twin = instances.enter_context(self._open(np.random.default_rng(1)))
            twin.take_state_of(training, depth, rng=None)
            self._evaluate(twin, _LEG_STEPS + 1)  # so that it does not stop just where training did
            seen += self._walk(training, _LEG_STEPS)  # its episode must go on as if nothing had happened

            uncopied = twin.take_state_of(training, depth, rng=None)
            by_twin = self._evaluate(twin, _LEG_STEPS)
            by_original = self._evaluate(training, _LEG_STEPS)
            return _Trial(seen + by_original, is_faithful=by_twin == by_original, uncopied=uncopied)

    def _evaluate(self, instance: Stepped, steps: int) -> list[_Step]:
        """Walk from a reset, with the global state set aside as it is in evaluation."""
        with self._simulator.global_state().set_aside(np.random.default_rng(2)):
            instance.reset()
            return self._walk(instance, steps)

    def _walk(self, instance: Stepped, steps: int) -> list[_Step]:
        """What an instance gives for some random actions, which are always the same."""
        rng = np.random.default_rng(3)
        seen = []
        for _ in range(steps):
            action = self._simulator.random_action(rng, instance.allowed)
            observation = instance.observation.tolist()
            reward, terminated, truncated = instance.step(action)
            seen.append(_Step(observation, reward, terminated, truncated))
            if terminated or truncated:
                instance.reset()
        return seen
