"""Exact analysis: where each method's expected update leads, and whether it gets there.

As in the papers, X is the table of features, d the behaviour's state distribution, D the diagonal matrix of d, i the
interest and m the emphasis. P and r are the target policy's discounted transition matrix and its expected rewards.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rlrun.seeds import Run
from rlrun.tasks.exact import ExactValues
from rlrun.training.measures.errors import RANK_TOLERANCE
from rlrun.training.prediction.setup import Setup
from rlrun.values import Array

_ROUNDING = 1e-13  # a sum that is this much smaller than its terms counts as 0
MAX_FEATURE_SETS = 200
# Learning curves get their exact levels unless that would cost more than a few seconds of dense algebra.
MAX_LEVEL_STATES = 2_500
MAX_LEVEL_FEATURES = 600
MAX_OUTLOOK_STATES = 300  # the outlook needs the eigenvalues of a matrix with a row for each state


class Chain:
    """One target policy's n-step Markov chain under a behaviour: all that does not depend on the features."""

    def __init__(self, exact: ExactValues, d: Array, error_d: Array, n: int) -> None:
        self.exact = exact
        self.weights = exact.weights(error_d)  # of the states in the RMSVE
        self.d = d[exact.states]
        if self.d.sum() > 0:
            self.d = self.d / self.d.sum()
        self.P = np.linalg.matrix_power(exact.P, n)
        self.r = exact.v - self.P @ exact.v

    def traced(self, columns: Array, lmbda: float) -> Array:
        """Return (I − λPᵀ)⁻¹ times the columns, which is what a trace that decays by λ makes of them."""
        if lmbda == 0:
            return columns
        return np.linalg.solve(np.eye(len(self.d)) - lmbda * self.P.T, columns)

    @cached_property
    def follow_on(self) -> Array:
        """Each state's d·m, which is its share of the visits times its mean follow-on trace."""
        return self.traced(self.d * self.exact.interest, 1)


class System(NamedTuple):
    """The expected update w += α(b − Aw), for whitened features. Times `scale`, they are the real ones, rotated."""

    A: Array
    b: Array
    scale: Array

    @property
    def fixed_point(self) -> Array:
        """The weights at which the expected update is 0."""
        return np.linalg.lstsq(self.A, self.b, rcond=RANK_TOLERANCE)[0]

    @property
    def least_eigenvalue(self) -> float:
        """The least real part of A's eigenvalues. Below 0, the expected update grows without bound at any step size."""
        eigenvalues = np.linalg.eigvals(self.scale[:, None] * self.A * self.scale)
        least = min(eigenvalues.real, default=0)
        rounding = _ROUNDING * np.abs(eigenvalues).max(initial=0)
        return 0.0 if abs(least) < rounding else float(least)


class Projection:
    """One chain with one set of features, *whitened*: turned and scaled so that XᵀDX = I.

    That keeps only the directions that the visited states span. `emphasis_features` are GEM's, if it has its own.
    """

    def __init__(self, chain: Chain, features: Array, emphasis_features: Array | None = None) -> None:
        self.chain = chain
        self.features = features[chain.exact.states]
        self.for_emphasis = None if emphasis_features is None else Projection(chain, emphasis_features)
        _, singular, directions = np.linalg.svd(np.sqrt(chain.d)[:, None] * self.features, full_matrices=False)
        is_spanned = singular > RANK_TOLERANCE * singular.max()
        self.scale = singular[is_spanned]
        self.X = self.features @ directions[is_spanned].T / self.scale
        self.change = self.X - chain.P @ self.X  # the mean of x − γx'

    def error(self, values: Array) -> float:
        """Return the RMSVE of some values."""
        return float(np.sqrt(self.chain.weights @ (values - self.chain.exact.v) ** 2))

    def least_error(self) -> float:
        """Return the least RMSVE that any weights have on these features."""
        root = np.sqrt(self.chain.weights)
        w = np.linalg.lstsq(root[:, None] * self.features, root * self.chain.exact.v, rcond=RANK_TOLERANCE)[0]
        return self.error(self.features @ w)

    def td(self, lmbda: float) -> System:
        """Return the expected update of off-policy TD(λ)."""
        return self._system(self.chain.d, lmbda)

    def etd(self, lmbda: float) -> System:
        """Return the expected update of emphatic TD(λ)."""
        return self._emphatic(self.chain.follow_on, lmbda)

    def gemetd(self, gem_beta: float, lmbda: float) -> System:
        """Return the expected update of GEM-ETD(λ), once GEM has reached its own fixed point."""
        return self._emphatic(self.chain.d * self.gem_emphasis(gem_beta), lmbda)

    def gem_emphasis(self, gem_beta: float) -> Array:
        """Return Xu at GEM's fixed point.

        There u minimises ‖b − Aᵀu‖² in the norm of C⁻¹, plus gem_beta ‖u‖², where A is TD(0)'s and C = XᵀDX.
        """
        if self.for_emphasis:
            return self.for_emphasis.gem_emphasis(gem_beta)
        b = self.X.T @ (self.chain.d * self.chain.exact.interest)
        penalty = np.diag(np.sqrt(gem_beta) / self.scale)
        rows = np.vstack([self.td(0).A.T, penalty])
        u = np.linalg.lstsq(rows, np.append(b, np.zeros(len(b))), rcond=None)[0]
        return self.X @ u

    def _system(self, mass: Array, lmbda: float) -> System:
        """A = XᵀM(I − λP)⁻¹(I − P)X and b = XᵀM(I − λP)⁻¹r, where M has the `mass` of each state's updates."""
        left = self.chain.traced(mass[:, None] * self.X, lmbda).T
        A = left @ self.change
        # Where its terms cancel, only rounding is left of A. Dividing by that would give a huge, false fixed point.
        if np.abs(A).max(initial=0) < _ROUNDING * (np.abs(left) @ np.abs(self.change)).max(initial=0):
            A = np.zeros_like(A)
        return System(A, left @ self.chain.r, self.scale)

    def _emphatic(self, follow_on: Array, lmbda: float) -> System:
        mass = lmbda * self.chain.d * self.chain.exact.interest + (1 - lmbda) * follow_on
        return self._system(mass, lmbda)


class Method(NamedTuple):
    """A learning method: its name in tables and plots, and how to get its expected update."""

    name: str
    system: Callable[[Projection], System]


def methods(lmbda: float, gem_beta: float, gem_lmbda: float = 0.0) -> list[Method]:
    """Return TD(λ), ETD(λ) and GEM-ETD, in that order. GEM-ETD has a λ of its own."""
    gem_keys = f"gem_beta={gem_beta:g}"
    if gem_lmbda:
        gem_keys = f"{gem_lmbda:g}, {gem_keys}"
    return [
        Method(f"TD({lmbda:g})", lambda projection: projection.td(lmbda)),
        Method(f"ETD({lmbda:g})", lambda projection: projection.etd(lmbda)),
        Method(f"GEM-ETD({gem_keys})", lambda projection: projection.gemetd(gem_beta, gem_lmbda)),
    ]


class Verdict(NamedTuple):
    """What becomes of one method, with a row for each feature set and a column for each target policy."""

    errors: Array  # at the fixed point
    least_eigenvalues: Array

    @property
    def unstable(self) -> Array:
        """Whether, with each feature set, the expected update of some target policy grows without bound."""
        return self.least_eigenvalues.min(axis=1) < 0


class Analysis:
    """A task with the feature sets that the first `runs` runs use, up to MAX_FEATURE_SETS."""

    def __init__(self, setup: Setup, seed: int, runs: int) -> None:
        self.setup = setup
        d = setup.task.d if setup.d is None else setup.d
        chains = [Chain(exact, d, setup.error_d, setup.n) for exact in setup.task.exact_values]
        emphasis_choice = setup.feature_choices.get("emphasis")
        self.projections: list[list[Projection]] = []  # for each feature set, and then each target policy
        for number in range(_set_count(setup, runs)):
            run = Run(seed, number)
            features = setup.features.of(run)
            emphasis_features = emphasis_choice.of(run) if emphasis_choice else None
            self.projections.append([Projection(chain, features, emphasis_features) for chain in chains])

    def least_errors(self) -> Array:
        """Return the least possible RMSVE, with a row for each feature set and a column for each target policy."""
        return self._table(Projection.least_error)

    def verdict(self, method: Method) -> Verdict:
        """Return a method's error at its fixed point, and whether it gets there."""

        def judge(projection: Projection) -> tuple[float, float]:
            system = method.system(projection)
            if system.b.any() and not system.A.any():
                return np.inf, 0.0  # the weights drift at a steady pace, so there is no fixed point
            return projection.error(projection.X @ system.fixed_point), system.least_eigenvalue

        table = self._table(judge)
        return Verdict(errors=table[..., 0], least_eigenvalues=table[..., 1])

    def follow_on_growth(self) -> float:
        """Return the spectral radius of γ² Σ_a (π²/μ) P. The follow-on trace has finite variance if it is below 1."""
        task = self.setup.task
        mu = self.setup.behavior_policies[-1]
        radii = []
        for policy, projection in zip(task.target_policies, self.projections[0], strict=True):
            visited = projection.chain.exact.states[projection.chain.d > 0]
            squared = np.divide(policy.policy**2, mu, out=np.zeros_like(mu), where=mu > 0)
            moments = task.gamma**2 * task.model.transition_matrix(squared)[np.ix_(visited, visited)]
            radii.append(np.abs(np.linalg.eigvals(moments)).max(initial=0))
        return float(max(radii))

    def policy_distance(self) -> float:
        """Return the share of the action probabilities that differs between π and μ, in the mean visited state."""
        mu = self.setup.behavior_policies[-1]
        distances = []
        for policy, projection in zip(self.setup.task.target_policies, self.projections[0], strict=True):
            by_state = np.abs(policy.policy - mu).sum(axis=1) / 2
            distances.append(projection.chain.d @ by_state[projection.chain.exact.states])
        return float(np.mean(distances))

    def _table(self, of_projection: Callable[[Projection], float | tuple[float, ...]]) -> Array:
        rows = []
        for by_policy in self.projections:
            rows.append([of_projection(projection) for projection in by_policy])
        return np.array(rows)


def exact_levels(setup: Setup, parameters: Mapping[str, float], seed: int, runs: int) -> dict[str, float]:
    """Return the RMSVE levels to draw beside a setting's learning curve, as means over its runs' features.

    There are none for tabular features, where all are 0, and none for a fixed point that every run moves away from.
    """
    if setup.features.is_tabular or _is_too_large(setup, runs):
        return {}
    analysis = Analysis(setup, seed, runs)
    levels = {"least possible": float(analysis.least_errors().mean())}
    if setup.d is None:
        return levels

    lmbda = parameters.get("lmbda", 0)
    td, etd, gemetd = methods(lmbda, parameters.get("gem_beta", 0), gem_lmbda=lmbda)
    shown = [td, etd]
    if "gem_beta" in parameters:
        shown.append(gemetd)
    for method in shown:
        verdict = analysis.verdict(method)
        if np.isfinite(verdict.errors).all() and not verdict.unstable.all():
            levels[f"{method.name} fixed point"] = float(verdict.errors.mean())
    return levels


def exact_outlook(setup: Setup, seed: int, runs: int) -> dict[str, float]:
    """Return what the analysis says of a task before any learning, or nothing if that would take long.

    `td_unstable` is the share of the runs' feature sets with which TD(0) is unstable.
    """
    states = len(setup.task.model.states)
    if setup.d is None or states > MAX_OUTLOOK_STATES or _is_too_large(setup, runs):
        return {}
    analysis = Analysis(setup, seed, runs)
    td, _, _ = methods(lmbda=0, gem_beta=0)
    return {
        "policy_distance": analysis.policy_distance(),
        "td_unstable": float(analysis.verdict(td).unstable.mean()),
        "follow_on_growth": analysis.follow_on_growth(),
    }


def _is_too_large(setup: Setup, runs: int) -> bool:
    """Dense algebra takes time in proportion to the cube of a matrix's side."""
    sets = _set_count(setup, runs)
    states = len(setup.task.model.states)
    most_features = max(choice.count for choice in setup.feature_choices.values())
    rank = min(most_features, states)
    return sets * states**3 > MAX_LEVEL_STATES**3 or sets * rank**3 > MAX_LEVEL_FEATURES**3


def _set_count(setup: Setup, runs: int) -> int:
    return min(runs, MAX_FEATURE_SETS) if setup.features_vary else 1
