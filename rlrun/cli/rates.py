"""The text of `rlrun analyze` about a continuing task's reward rates. The mathematics is in tasks/rates.py."""

from rlrun.cli.layout import table, wrapped
from rlrun.errors import InputError
from rlrun.tasks.model import Model
from rlrun.tasks.rates import solve_optimum, solve_policy
from rlrun.tasks.task import ControlTask, World
from rlrun.values import Array


def describe_rates(task: ControlTask, label: str) -> str:
    """Return a table with the best reward per step, and that of each policy that the task has."""
    assert isinstance(task.world, World)
    model = task.world.model
    policies = {"Optimal": None, "Uniform": model.uniform_policy}
    if task.behavior is not None:
        policies["Behaviour"] = task.behavior
    if task.target_policy is not None:
        policies["Target"] = task.target_policy

    rows = [["Policy", "Reward per step"]]
    reasons = []
    for name, policy in policies.items():
        try:
            rows.append([name, f"{_rate(model, policy, name):.6g}"])
        except InputError as error:
            rows.append([name, "none"])
            reasons.append(str(error))
    heading = f"{label} is continuing, with {len(model.states):,} states. In the long run, with no discount:"
    return "\n\n".join([wrapped(heading), "\n".join(table(rows)), *map(wrapped, reasons)])


def _rate(model: Model, policy: Array | None, name: str) -> float:
    """With no policy, it is the best rate. Rounding must not show as a rate of 1e-17."""
    if policy is None:
        rate = solve_optimum(model).rate
    else:
        rate = solve_policy(model, policy, model.visited(policy), f"{name.lower()} policy").rate
    return 0.0 if abs(rate) < 1e-12 * abs(model.reward).max() else rate
