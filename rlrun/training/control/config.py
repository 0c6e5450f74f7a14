"""Everything about an agent but its learner's setting and its run."""

from dataclasses import dataclass
from functools import cached_property

from rlrun.approximators.backend import Backend
from rlrun.approximators.network.backend import NetworkBackend
from rlrun.approximators.network.options import Network
from rlrun.approximators.shape import Shape
from rlrun.exploration.contract import Exploration
from rlrun.modes import Mode
from rlrun.targets.contract import Target
from rlrun.training.control.options import AgentOptions
from rlrun.training.control.setup import Setup
from rlrun.training.problem import Learner


@dataclass(frozen=True, eq=False)
class AgentConfig:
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
        return self.mode is not Mode.ACTION_VALUES

    @property
    def members(self) -> int:
        return self.exploration.heads * self.target.estimators

    @property
    def masked_heads(self) -> int:
        return self.exploration.heads if self.exploration.mask_probability < 1 else 0

    @property
    def batch(self) -> int:
        """The transitions in one update. An actor's are its latest, since it cannot replay."""
        return (self.options.batch or 1) if self.options.replay or self.is_actor else 1

    @property
    def remembered_steps(self) -> int:
        """Beside those of the open window."""
        if self.is_actor and self.batch > 1:
            return self.batch + 1
        most_steps = self.length if self.by_step else self.length * self.setup.max_steps
        return min(self.options.replay_capacity, most_steps) if self.options.replay else 0

    @property
    def evaluation_steps(self) -> int:
        return self.options.evaluation_steps or self.setup.max_steps

    @property
    def borrows_values(self) -> bool:
        """Whether other weights than the learner's own give the value that it bootstraps from."""
        return self.target.estimators > 1 or self.options.target_period > 0

    @cached_property
    def keeps_x_next(self) -> bool:
        """Whether it needs x' even so. With w = 0 the bootstrap value is gone, so any use that is left is another."""
        return self.borrows_values and self.backend.program.given_zero({"s.w"}).reads("t.x_next")

    @cached_property
    def has_action_critic(self) -> bool:
        return self.backend.may_read("t.y") or self.backend.may_read("t.y_next")

    @cached_property
    def shape(self) -> Shape:
        actions = len(self.setup.first.actions)
        if self.is_actor:
            return Shape(actions, acting="theta", mixtures=("score", "entropy_gradient", "toward_action", "y_next"))
        mixtures = ("x_next",) if "pi_next" in self.target.reads or self.target.is_users else ()
        has_targets, has_x_next = self.options.target_period > 0, self.keeps_x_next or not self.borrows_values
        return Shape(actions, self.members, has_targets=has_targets, has_x_next=has_x_next, mixtures=mixtures)

    @cached_property
    def networks(self) -> NetworkBackend | None:
        if self.network is None:
            return None
        return NetworkBackend(self.backend, self.network, self.shape, self.batch, self.exploration.prior_scale)
