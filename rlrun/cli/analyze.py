"""The text of `rlrun analyze`. The mathematics is in training/prediction/analysis.py."""

import numpy as np

from rlrun.cli.layout import table, wrapped
from rlrun.errors import InputError
from rlrun.training.prediction.analysis import Analysis, Verdict, methods
from rlrun.training.prediction.series import SeriesSetup
from rlrun.training.prediction.setup import Setup
from rlrun.training.prediction.simulated import SimulatedSetup
from rlrun.values import Array

MAX_STATES = 4_000  # eigenvalues of larger matrices take minutes
_ROUNDING = 1e-9  # an error under this share of the largest true value is shown as 0
_WHY_GEMETD_DIVERGES = (
    "Where GEM-ETD is unstable, the emphasis that GEM can learn with these features and this gem_beta is "
    "too far from the true emphasis. Try another gem_beta, or richer features."
)


def describe(
    setup: Setup | SimulatedSetup | SeriesSetup, label: str, seed: int, runs: int, lmbda: float, gem_beta: float
) -> str:
    """Return a heading, a table of where TD, ETD and GEM-ETD end up on a task, and notes that explain it.

    `label` names the task. `seed` and `runs` choose the feature sets, where each run has its own.
    """
    if isinstance(setup, SimulatedSetup):
        raise InputError("rlrun analyze needs a task with a finite model, and this one is a simulator.")
    if isinstance(setup, SeriesSetup):
        raise InputError("rlrun analyze needs a task with a finite model, and this one is a series.")
    _refuse_if_unsuitable(setup, lmbda)
    analysis = Analysis(setup, seed, runs)
    td, etd, gemetd = methods(lmbda, gem_beta)
    verdicts = {method.name: analysis.verdict(method) for method in (td, etd, gemetd)}

    notes = [_follow_on_text(analysis.follow_on_growth())]
    if verdicts[td.name].unstable.any():
        notes.append(_why_td_diverges(analysis, td.name, verdicts[td.name]))
    if verdicts[gemetd.name].unstable.any():
        notes.append(_WHY_GEMETD_DIVERGES)
    parts = [wrapped(_heading(analysis, label)), _table(analysis, verdicts)]
    parts += [wrapped(note) for note in notes]
    return "\n\n".join(parts)


def _refuse_if_unsuitable(setup: Setup, lmbda: float) -> None:
    states = len(setup.task.model.states)
    if states > MAX_STATES:
        raise InputError(f"This task has {states:,} states. rlrun analyze takes at most {MAX_STATES:,}.")
    if setup.d is None:
        raise InputError(
            "Fixed points need a built-in target, and a behaviour with one state distribution, "
            "such as a constant ε above 0."
        )
    if setup.n > 1 and lmbda:
        raise InputError(f"A trace has no meaning with target.n={setup.n}. Use lmbda=0, or target=one_step.")


def _heading(analysis: Analysis, label: str) -> str:
    setup = analysis.setup
    task = setup.task
    text = f"{label}: {len(task.model.states):,} states, {setup.features.count:,} features, gamma {task.gamma:g}"
    if setup.n > 1:
        text += f", {setup.n}-step targets"
    text += "."
    if len(task.target_policies) > 1:
        text += f" Errors are means over its {len(task.target_policies)} target policies."
    feature_sets = len(analysis.projections)
    if feature_sets > 1:
        text += f" Each run has its own features: errors are the mean and range over the first {feature_sets} runs."
    return text


def _table(analysis: Analysis, verdicts: dict[str, Verdict]) -> str:
    largest_value = max(np.abs(exact.v).max() for exact in analysis.setup.task.exact_values)
    rounding = _ROUNDING * largest_value
    rows = [
        ["", "RMSVE", "Expected update"],
        ["Least possible", _error_text(analysis.least_errors(), rounding), ""],
    ]
    for name, verdict in verdicts.items():
        rows.append([f"{name} fixed point", _error_text(verdict.errors, rounding), _stability_text(verdict)])
    return "\n".join(table(rows))


def _error_text(errors: Array, rounding: float) -> str:
    """The mean error, and its range over the feature sets if there are several."""
    if np.isinf(errors).any():
        return "none"
    by_feature_set = np.where(errors < rounding, 0, errors).mean(axis=1)
    text = f"{by_feature_set.mean():.4g}"
    if len(by_feature_set) > 1:
        text += f" ({by_feature_set.min():.3g} to {by_feature_set.max():.3g})"
    return text


def _stability_text(verdict: Verdict) -> str:
    least = verdict.least_eigenvalues.min()
    feature_sets = len(verdict.unstable)
    if least < 0 and feature_sets > 1:
        word = f"unstable with {verdict.unstable.sum()} of {feature_sets} feature sets"
    elif least < 0:
        word = "unstable"
    elif least > 0:
        word = "stable"
    else:
        word = "neutral"
    return f"{word} (least eigenvalue {least:.3g})"


def _follow_on_text(growth: float) -> str:
    if growth < 1:
        return f"The follow-on trace F has finite variance: its second moment's growth factor is {growth:.3g}, below 1."
    return (
        f"The follow-on trace F has infinite variance: its second moment's growth factor is {growth:.3g}, not below 1. "
        "So ETD's runs can be wild even where its expected update is stable. GEM-ETD learns the mean of F in its place."
    )


def _why_td_diverges(analysis: Analysis, name: str, verdict: Verdict) -> str:
    """Explains the least stable case by the state that is most to blame."""
    task = analysis.setup.task
    eigenvalues = verdict.least_eigenvalues
    feature_set, policy = np.unravel_index(eigenvalues.argmin(), eigenvalues.shape)
    case = ""
    if len(task.target_policies) > 1:
        case += f" for {task.target_policies[policy].name}"
    if len(eigenvalues) > 1:
        case += f" with the features of run {feature_set}"

    # TD is stable with any features unless some state is bootstrapped from more than it is updated.
    chain = analysis.projections[feature_set][policy].chain
    # d is each state's share of the updates, and P has the target policy's discounted chances of each next state.
    bootstrapped = chain.d @ chain.P
    worst = int((bootstrapped - chain.d).argmax())
    state = task.model.states[chain.exact.states[worst]]
    return (
        f"Why {name} diverges{case}: it learns off-policy, bootstraps, and shares weights between states. "
        f"Under the target policy, {bootstrapped[worst]:.1%} of updates (counting the discount) take their target from "
        f"the estimate of state {state}, but the behaviour policy visits that state, and so corrects it, on only "
        f"{chain.d[worst]:.1%} of steps. Moving other states toward that estimate moves the shared weights, which "
        "pushes the estimate further out, and the targets with it. "
        f"The expected weights grow by a factor of e every {-1 / eigenvalues.min():.3g}/alpha steps, so a smaller "
        "alpha only slows the divergence. Gradient learners such as gtd avoid it."
    )
