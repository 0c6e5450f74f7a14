"""Where the rlrun of format 1 gave wrong numbers for a job, which this one has corrected."""

from collections.abc import Sequence

import numpy as np

from rlrun.control.config import AgentConfig
from rlrun.control.problem import Control
from rlrun.control.setup import ModelWorld
from rlrun.problem import Problem
from rlrun.results.migration import CAPPED_VALUES, PROBABILITIES
from rlrun.tasks.gym_make import made
from rlrun.tasks.model import Model

_LONGEST_SEARCH = 1_000  # steps


def that_matter(outdated: Sequence[str], problem: Problem) -> list[str]:
    """A manifest alone tells which corrections may concern a job. Its learner and task rule some of them out."""
    assert isinstance(problem, Control)
    backend = problem.config.backend
    matters = {
        PROBABILITIES: backend.may_read("t.pi") or backend.may_read("t.mu"),
        CAPPED_VALUES: CAPPED_VALUES in outdated and _cap_can_count(problem.config),
    }
    return [name for name in outdated if matters[name]]


def _cap_can_count(config: AgentConfig) -> bool:
    setup = config.setup
    if setup.task.gamma < 1 or not isinstance(setup.first, ModelWorld):
        return False
    return _can_outlast(setup.first.model, min(setup.max_steps, config.evaluation_steps, _LONGEST_SEARCH))


def _can_outlast(model: Model, steps: int) -> bool:
    tails, heads = model.edges(model.uniform_policy)
    occupied = model.start > 0
    for _ in range(steps):
        occupied = np.bincount(heads[occupied[tails]], minlength=len(occupied)) > 0
    return bool(occupied.any())


def was_taken_for_its_table(environment_id: str) -> bool:
    """Any table stood in for its environment, whether or not they behaved alike."""
    with made(environment_id, {}, np.random.default_rng(0)) as environment:
        return all(hasattr(environment.unwrapped, name) for name in ("P", "initial_state_distrib"))
