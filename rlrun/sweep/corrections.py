"""Where an earlier rlrun gave wrong numbers for a job, which this one has corrected."""

from collections.abc import Sequence

import numpy as np

from rlrun.results.migration import CAPPED_VALUES, LENGTH, PROBABILITIES, STEPPED, TRACE_CUT
from rlrun.tasks.gym.make import made
from rlrun.tasks.model import Model
from rlrun.training.control.config import AgentConfig
from rlrun.training.control.problem import Control
from rlrun.training.control.setup import ModelWorld
from rlrun.training.problem import Problem

_LONGEST_SEARCH = 1_000  # steps


def that_matter(outdated: Sequence[str], problem: Problem) -> list[str]:
    """A manifest alone tells which corrections may concern a job. Its learner and task rule some of them out."""
    return [name for name in outdated if _matters(name, problem)]


def _matters(name: str, problem: Problem) -> bool:
    if not isinstance(problem, Control):
        return True
    config = problem.config
    if name == PROBABILITIES:
        return config.backend.may_read("t.pi") or config.backend.may_read("t.mu")
    if name == CAPPED_VALUES:
        return _cap_can_count(config)
    if name == TRACE_CUT:
        return config.backend.may_read("t.gamma")
    if name == STEPPED:
        return config.setup.first.holds_gil
    if name == LENGTH:
        return "length" in problem.metrics and bool(problem.metrics["length"].higher_is_better)
    return True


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
