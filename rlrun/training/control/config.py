"""Everything about an agent but its learner's setting and its run."""

import pickle
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rlrun.approximators.backend import Backend
from rlrun.approximators.network.backend import NetworkBackend
from rlrun.approximators.network.options import Network
from rlrun.approximators.shape import Shape
from rlrun.compiler.graph.next_value import needs_only_next_value, reads_reward_by_itself
from rlrun.compiler.graph.program import Program
from rlrun.experience.step import step_type
from rlrun.exploration.contract import Exploration
from rlrun.modes import Mode
from rlrun.targets.contract import Target
from rlrun.training.control.options import AgentOptions
from rlrun.training.control.setup import Setup
from rlrun.training.problem import Learner

_ACTORS_MIXTURES = ("score", "entropy_gradient", "toward_action", "y_next")


@dataclass(frozen=True, eq=False)
class AgentConfig:
    """The parts of a control problem, and what follows from them."""

    setup: Setup
    exploration: Exploration
    target: Target
    learner: Learner
    backend: Backend
    options: AgentOptions
    mode: Mode
    length: int  # of a run
    by_step: bool  # whether that counts steps, and not episodes
    network: Network | None = None

    @property
    def is_actor(self) -> bool:
        """Whether the agent acts by a learned policy, and not by action values."""
        return self.mode is not Mode.ACTION_VALUES

    @property
    def weight_sets(self) -> int:
        """The number of weight sets that learn: one for each estimator of each head."""
        return self.exploration.heads * self.target.estimators

    @property
    def masked_heads(self) -> int:
        """The length of a step's mask, which says which heads learn from it. It is 0 if all always do."""
        return self.exploration.heads if self.exploration.mask_probability < 1 else 0

    @property
    def has_target_network(self) -> bool:
        """Whether a frozen copy of the weights gives the values to bootstrap from."""
        return self.options.target_period > 0

    @property
    def only_replays(self) -> bool:
        """Whether it learns from replayed batches alone, and not from each step as that closes."""
        return self.options.replay > 0 and self.options.batch is not None

    @property
    def batch(self) -> int:
        """The number of transitions in one update. An actor's are its latest, since it cannot replay."""
        if self.options.batch is not None and (self.options.replay or self.is_actor):
            return self.options.batch
        return 1

    @property
    def most_steps(self) -> int:
        """The most steps that a run can take."""
        return self.length if self.by_step else self.length * self.setup.max_steps

    @property
    def remembered_steps(self) -> int:
        """The number of closed steps that are kept, for replay or for an actor's batch."""
        if self.is_actor and self.batch > 1:
            return self.batch + 1
        if self.options.replay:
            return min(self.options.replay_capacity, self.most_steps)
        return 0

    @property
    def evaluation_steps(self) -> int:
        """The most steps of an evaluation episode."""
        return self.options.evaluation_steps or self.setup.max_steps

    @cached_property
    def step_type(self) -> np.dtype[np.void]:
        """The NumPy type of this agent's steps."""
        return step_type(self.setup.first.dimensions, self.masked_heads, self.exploration.observed_in_steps)

    @property
    def borrows_values(self) -> bool:
        """Whether other weights than the learner's own give the value that it bootstraps from."""
        return self.target.estimators > 1 or self.has_target_network

    @cached_property
    def keeps_x_next(self) -> bool:
        """Whether the learner borrows its bootstrap value, and still needs x' or γ' for something else."""
        return self.borrows_values and _reads_more_than_next_value(self.backend.program)

    @cached_property
    def refuses_targets_values(self) -> bool:
        """Whether it is an error if a user's target gives `values`, which the learner gets as a part of its reward."""
        program = self.backend.program_if_possible
        if self.borrows_values or not self.target.is_users or program is None:
            return False
        return _reads_more_than_next_value(program) or reads_reward_by_itself(program)

    @cached_property
    def has_x_next(self) -> bool:
        """Whether the learner gets x'. If not, the value that it bootstraps from is part of its reward."""
        if self.borrows_values:
            return self.keeps_x_next
        if self.backend.use_numpy or self.network is not None:  # a debugger should show the transition as it is
            return True
        return not needs_only_next_value(self.backend.program)

    @cached_property
    def has_random_memory(self) -> bool:
        """Whether a user's memory starts differently each time, so that each run must make its own, and not a copy."""
        if not self.exploration.is_users or self.exploration.memory_type is None:
            return False
        world = self.setup.first
        memories = [self.exploration.new_memory(world.states, len(world.actions)) for _ in range(2)]
        try:
            first, second = (pickle.dumps(vars(memory)) for memory in memories)
        except (pickle.PicklingError, TypeError, AttributeError):  # then there is no telling
            return True
        return first != second

    @cached_property
    def has_action_critic(self) -> bool:
        """Whether an actor's critic may learn action values, and not state values."""
        return self.backend.may_read("t.y") or self.backend.may_read("t.y_next")

    @cached_property
    def shape(self) -> Shape:
        """What the agent asks of its approximator."""
        actions = len(self.setup.first.actions)
        if self.is_actor:
            return Shape(actions, acting="theta", mixtures=_ACTORS_MIXTURES)
        may_mix_actions = "pi_next" in self.target.reads or self.target.is_users
        return Shape(
            actions,
            self.weight_sets,
            has_targets=self.has_target_network,
            has_x_next=self.has_x_next,
            mixtures=("x_next",) if may_mix_actions else (),
        )

    @cached_property
    def networks(self) -> NetworkBackend | None:
        """The learner on its networks, or None if the values are linear."""
        if self.network is None:
            return None
        return NetworkBackend(self.backend, self.network, self.shape, self.batch, self.exploration.prior_scale)


def _reads_more_than_next_value(program: Program) -> bool:
    """With w = 0 the bootstrap value is gone, so any use of x' or γ' that is left is another one."""
    rest = program.given_zero({"s.w"})
    return rest.reads("t.x_next") or rest.reads("t.gamma_next")
