"""What prediction and control both ask of a learner on a continuing task with no discount."""

from rlrun.compiler.graph.update import Update
from rlrun.errors import InputError
from rlrun.learners.contract import Role
from rlrun.tasks.task import Task, is_differential

NO_PLAIN_RMSVE = "differential values are learned only up to a constant, which centered_rmsve leaves out"


def learned_scalars(update: Update) -> list[str]:
    """Return the names of a learner's `LearnedScalar` fields, such as its reward rate."""
    return [name for name, role in update.own_roles.items() if role is Role.LEARNED_SCALAR]


def refuse_lack_of_rate(task: Task, learner: str, update: Update) -> None:
    """Refuse a learner that has nothing to take the task's reward rate off with."""
    if is_differential(task) and not learned_scalars(update):
        raise InputError(
            f"learner={learner} learns no reward rate, and this task is continuing with gamma 1, so its values would "
            "grow without bound. Use learner=differential_td, a learner with its rate in a LearnedScalar, "
            "or a gamma below 1."
        )
