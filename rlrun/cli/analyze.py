"""The text of `rlrun analyze`."""

import textwrap

import numpy as np

from rlrun.errors import InputError
from rlrun.training.prediction.analysis import Analysis, Verdict, methods
from rlrun.training.prediction.setup import Setup
from rlrun.training.prediction.simulated import SimulatedSetup
from rlrun.values import Array

WIDTH = 100
MAX_STATES = 4_000  # eigenvalues of larger matrices take minutes


def describe(setup: Setup | SimulatedSetup, label: str, seed: int, runs: int, lmbda: float, gem_beta: float) -> str:
    if isinstance(setup, SimulatedSetup):
        raise InputError("rlrun analyze needs a task with a finite model, and this one is a simulator.")
    _refuse_misfits(setup, lmbda)
    analysis = Analysis(setup, seed, runs)
    verdicts = {method.name: analysis.verdict(method) for method in methods(lmbda, gem_beta)}
    scale = max(np.abs(answer.v).max() for answer in setup.task.exact_values)
    rows = [("", "RMSVE", "Expected update"), ("Least possible", _error(analysis.least_errors(), scale), "")]
    rows += [(f"{name} fixed point", _error(one.errors, scale), _stability(one)) for name, one in verdicts.items()]
    first, second = (max(len(row[column]) for row in rows) for column in (0, 1))
    table = "\n".join(f"{name:{first}}  {error:{second}}  {verdict}".rstrip() for name, error, verdict in rows)
    (td_name, td), _, (_, gemetd) = verdicts.items()
    notes = [_follow_on(analysis.follow_on_growth())]
    if td.unstable.any():
        notes.append(_why_td_diverges(analysis, td_name, td))
    if gemetd.unstable.any():
        notes.append(
            "Where GEM-ETD is unstable, the emphasis that GEM can learn with these features and this gem_beta is "
            "too far from the true emphasis. Try another gem_beta, or richer features."
        )
    return "\n\n".join([_fill(_heading(analysis, label)), table, *map(_fill, notes)])


def _refuse_misfits(setup: Setup, lmbda: float) -> None:
    if (states := len(setup.task.model.states)) > MAX_STATES:
        raise InputError(f"This task has {states:,} states. rlrun analyze takes at most {MAX_STATES:,}.")
    if setup.d is None:
        raise InputError(
            "Fixed points need a built-in target, and a behaviour with one state distribution, "
            "such as a constant ε above 0."
        )
    if setup.n > 1 and lmbda:
        raise InputError(f"A trace has no meaning with target.n={setup.n}. Use lmbda=0, or target=one_step.")


def _fill(text: str) -> str:
    return textwrap.fill(text, WIDTH, break_on_hyphens=False)


def _heading(analysis: Analysis, label: str) -> str:
    setup, sets = analysis.setup, len(analysis.projections)
    states, questions = len(setup.task.model.states), len(setup.task.target_policies)
    text = f"{label}: {states:,} states, {setup.features.count:,} features, gamma {setup.task.gamma:g}"
    text += f", {setup.n}-step targets." if setup.n > 1 else "."
    if questions > 1:
        text += f" Errors are means over its {questions} target policies."
    if sets > 1:
        text += f" Each run has its own features: errors are the mean and range over the first {sets} runs."
    return text


def _error(errors: Array, scale: float) -> str:
    by_set = np.where(errors < 1e-9 * scale, 0, errors).mean(axis=1)  # less than this is rounding
    return f"{by_set.mean():.4g}" + (f" ({by_set.min():.3g} to {by_set.max():.3g})" if len(by_set) > 1 else "")


def _stability(verdict: Verdict) -> str:
    least, unstable = verdict.least_eigenvalues.min(), verdict.unstable
    word = "unstable" if least < 0 else "stable" if least > 0 else "neutral"
    if len(unstable) > 1 and least < 0:
        word += f" with {unstable.sum()} of {len(unstable)} feature sets"
    return f"{word} (least eigenvalue {least:.3g})"


def _follow_on(growth: float) -> str:
    if growth < 1:
        return f"The follow-on trace F has finite variance: its second moment's growth factor is {growth:.3g}, below 1."
    return (
        f"The follow-on trace F has infinite variance: its second moment's growth factor is {growth:.3g}, not below 1. "
        "So ETD's runs can be wild even where its expected update is stable. GEM-ETD learns the mean of F in its place."
    )


def _why_td_diverges(analysis: Analysis, name: str, verdict: Verdict) -> str:
    eigenvalues, task = verdict.least_eigenvalues, analysis.setup.task
    feature_set, question = np.unravel_index(eigenvalues.argmin(), eigenvalues.shape)
    chain = analysis.projections[feature_set][question].chain
    # TD is stable with any features unless some state is bootstrapped from more than it is updated.
    leaned_on = chain.d @ chain.P
    worst = int((leaned_on - chain.d).argmax())
    state = task.model.states[chain.exact.states[worst]]
    case = f" for {task.target_policies[question].name}" if len(task.target_policies) > 1 else ""
    case += f" with the features of run {feature_set}" if len(eigenvalues) > 1 else ""
    return (
        f"Why {name} diverges{case}: it learns off-policy, bootstraps, and shares weights between states. "
        f"Under the target policy, {leaned_on[worst]:.1%} of updates (counting the discount) take their target from "
        f"the estimate of state {state}, but the behaviour policy visits that state, and so corrects it, on only "
        f"{chain.d[worst]:.1%} of steps. Moving other states toward that estimate moves the shared weights, which "
        "pushes the estimate further out, and the targets with it. "
        f"The expected weights grow by a factor of e every {-1 / eigenvalues.min():.3g}/alpha steps, so a smaller "
        "alpha only slows the divergence. Gradient learners such as gtd avoid it."
    )
