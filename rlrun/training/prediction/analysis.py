"""Exact analysis: where each method's expected update leads, and whether it gets there."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rlrun.seeds import Run
from rlrun.tasks.exact import ExactValues
from rlrun.training.measures.errors import RANK_TOLERANCE
from rlrun.training.prediction.setup import Setup
from rlrun.values import Array

MAX_FEATURE_SETS = 200
# Learning curves get their exact levels unless that would cost more than a few seconds of dense algebra.
MAX_LEVEL_STATES = 2_500
MAX_LEVEL_FEATURES = 600


class Chain:
    """One question under a behaviour with state distribution d: all that does not depend on the features."""

    def __init__(self, answer: ExactValues, d: Array, error_d: Array, n: int) -> None:
        self.answer, self.weights = answer, answer.weights(error_d)
        self.d = d[answer.states] / (d[answer.states].sum() or 1)
        self.P = np.linalg.matrix_power(answer.P, n)
        self.r = answer.v - self.P @ answer.v

    def traced(self, columns: Array, lmbda: float) -> Array:
        """(I − λPᵀ)⁻¹ times the columns: what a trace that decays by λ makes of them."""
        return np.linalg.solve(np.eye(len(self.d)) - lmbda * self.P.T, columns) if lmbda else columns

    @cached_property
    def follow_on(self) -> Array:
        """d·m."""
        return self.traced(self.d * self.answer.interest, 1)


class System(NamedTuple):
    """The expected update w += α(b − Aw), for whitened features. Times `scale`, they are the real ones, rotated."""

    A: Array
    b: Array
    scale: Array

    @property
    def fixed_point(self) -> Array:
        return np.linalg.lstsq(self.A, self.b, rcond=RANK_TOLERANCE)[0]

    @property
    def least_eigenvalue(self) -> float:
        """The least real part. Below 0, the expected update grows without bound at any step size."""
        eigenvalues = np.linalg.eigvals(self.scale[:, None] * self.A * self.scale)
        least = min(eigenvalues.real, default=0)
        return 0.0 if abs(least) < 1e-13 * np.abs(eigenvalues).max(initial=0) else float(least)


class Projection:
    """One question with one set of features, in the directions that the visited states span."""

    def __init__(self, chain: Chain, features: Array, emphasis_features: Array | None = None) -> None:
        self.chain, self.features = chain, features[chain.answer.states]
        self.emphasis = None if emphasis_features is None else Projection(chain, emphasis_features)
        _, singular, directions = np.linalg.svd(np.sqrt(chain.d)[:, None] * self.features, full_matrices=False)
        spanned = singular > RANK_TOLERANCE * singular.max()
        self.scale = singular[spanned]
        self.X = self.features @ directions[spanned].T / self.scale  # XᵀDX = I
        self.change = self.X - chain.P @ self.X

    def error(self, values: Array) -> float:
        return float(np.sqrt(self.chain.weights @ (values - self.chain.answer.v) ** 2))

    def least_error(self) -> float:
        root = np.sqrt(self.chain.weights)
        w = np.linalg.lstsq(root[:, None] * self.features, root * self.chain.answer.v, rcond=RANK_TOLERANCE)[0]
        return self.error(self.features @ w)

    def _system(self, mass: Array, lmbda: float) -> System:
        """A = XᵀM(I − λP)⁻¹(I − P)X and b = XᵀM(I − λP)⁻¹r, where M weights the updates."""
        left = self.chain.traced(mass[:, None] * self.X, lmbda).T
        return System(left @ self.change, left @ self.chain.r, self.scale)

    def td(self, lmbda: float) -> System:
        return self._system(self.chain.d, lmbda)

    def _emphatic(self, follow_on: Array, lmbda: float) -> System:
        return self._system(lmbda * self.chain.d * self.chain.answer.interest + (1 - lmbda) * follow_on, lmbda)

    def etd(self, lmbda: float) -> System:
        return self._emphatic(self.chain.follow_on, lmbda)

    def gem_emphasis(self, gem_beta: float) -> Array:
        """Xu at GEM's fixed point: u minimises ‖b − Aᵀu‖² in the norm of C⁻¹, plus gem_beta ‖u‖², with TD(0)'s A."""
        if self.emphasis:
            return self.emphasis.gem_emphasis(gem_beta)
        b = self.X.T @ (self.chain.d * self.chain.answer.interest)
        rows = np.vstack([self.td(0).A.T, np.diag(np.sqrt(gem_beta) / self.scale)])
        return self.X @ np.linalg.lstsq(rows, np.append(b, np.zeros(len(b))), rcond=None)[0]

    def gemetd(self, gem_beta: float, lmbda: float) -> System:
        return self._emphatic(self.chain.d * self.gem_emphasis(gem_beta), lmbda)

    def emphasis_error(self, gem_beta: float) -> float:
        """Σ d |Xu − m| at GEM's fixed point, as a share of Σ d m."""
        follow_on = self.chain.follow_on
        return float(np.abs(self.chain.d * self.gem_emphasis(gem_beta) - follow_on).sum() / follow_on.sum())


class Method(NamedTuple):
    name: str
    system: Callable[[Projection], System]


def methods(lmbda: float, gem_beta: float, gem_lmbda: float = 0.0) -> list[Method]:
    gem = f"{gem_lmbda:g}, gem_beta={gem_beta:g}" if gem_lmbda else f"gem_beta={gem_beta:g}"
    return [
        Method(f"TD({lmbda:g})", lambda projection: projection.td(lmbda)),
        Method(f"ETD({lmbda:g})", lambda projection: projection.etd(lmbda)),
        Method(f"GEM-ETD({gem})", lambda projection: projection.gemetd(gem_beta, gem_lmbda)),
    ]


class Verdict(NamedTuple):
    """One method, with a row for each feature set and a column for each question."""

    errors: Array  # at the fixed point
    least_eigenvalues: Array

    @property
    def unstable(self) -> Array:
        return self.least_eigenvalues.min(axis=1) < 0


class Analysis:
    """A task with the feature sets that the first `runs` runs use, up to MAX_FEATURE_SETS."""

    def __init__(self, setup: Setup, seed: int, runs: int) -> None:
        self.setup = setup
        d = setup.task.d if setup.d is None else setup.d
        chains = [Chain(answer, d, setup.error_d, setup.n) for answer in setup.task.exact_values]
        own, self.projections = setup.feature_choices.get("emphasis"), list[list[Projection]]()
        for run in (Run(seed, number) for number in range(_set_count(setup, runs))):
            features, emphasis = setup.features.of(run), own.of(run) if own else None
            self.projections.append([Projection(chain, features, emphasis) for chain in chains])

    def least_errors(self) -> Array:
        return np.array([[one.least_error() for one in questions] for questions in self.projections])

    def emphasis_error(self, gem_beta: float) -> float:
        return float(np.mean([[one.emphasis_error(gem_beta) for one in questions] for questions in self.projections]))

    def verdict(self, method: Method) -> Verdict:
        def judge(projection: Projection) -> tuple[float, float]:
            system = method.system(projection)
            return projection.error(projection.X @ system.fixed_point), system.least_eigenvalue

        table = np.array([[judge(one) for one in questions] for questions in self.projections])
        return Verdict(table[..., 0], table[..., 1])

    def follow_on_growth(self) -> float:
        """The spectral radius of γ² Σ_a (π²/μ) P. The follow-on trace has finite variance if it is below 1."""
        task, mu, radii = self.setup.task, self.setup.behavior_policies[-1], []
        for question, projection in zip(task.target_policies, self.projections[0], strict=True):
            visited = projection.chain.answer.states[projection.chain.d > 0]
            squared = np.divide(question.policy**2, mu, out=np.zeros_like(mu), where=mu > 0)
            moments = task.gamma**2 * task.model.transition_matrix(squared)[np.ix_(visited, visited)]
            radii.append(np.abs(np.linalg.eigvals(moments)).max(initial=0))
        return float(max(radii))


def exact_levels(setup: Setup, parameters: Mapping[str, float], seed: int, runs: int) -> dict[str, float]:
    """The RMSVE levels to draw beside a setting's learning curve, as means over its runs' features.

    There are none for tabular features, where all are 0, and none for a fixed point that every run moves away from.
    """
    states, count = len(setup.task.model.states), max(choice.count for choice in setup.feature_choices.values())
    sets = _set_count(setup, runs)
    too_large = sets * states**3 > MAX_LEVEL_STATES**3 or sets * min(count, states) ** 3 > MAX_LEVEL_FEATURES**3
    if setup.features.is_tabular or too_large:
        return {}
    analysis = Analysis(setup, seed, runs)
    levels = {"least possible": float(analysis.least_errors().mean())}
    if setup.d is not None:
        lmbda = parameters.get("lmbda", 0)
        td, etd, gemetd = methods(lmbda, parameters.get("gem_beta", 0), gem_lmbda=lmbda)
        for method in (td, etd, gemetd) if "gem_beta" in parameters else (td, etd):
            if not (verdict := analysis.verdict(method)).unstable.all():
                levels[f"{method.name} fixed point"] = float(verdict.errors.mean())
    return levels


def _set_count(setup: Setup, runs: int) -> int:
    return min(runs, MAX_FEATURE_SETS) if any(choice.vary for choice in setup.feature_choices.values()) else 1
