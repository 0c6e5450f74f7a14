"""Exact analysis: where each method's expected update leads, and whether it gets there."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rlrun.prediction.measures import RANK_TOLERANCE
from rlrun.prediction.setup import Setup
from rlrun.seeds import Run
from rlrun.tasks.exact import Answer
from rlrun.values import Array

MOST_FEATURE_SETS = 200
# Learning curves get their exact levels unless that would cost more than a few seconds of dense algebra.
MOST_LEVEL_STATES = 2_500


class System(NamedTuple):
    """The expected update w += α(b − Aw), in an orthonormal basis of the directions that the features span."""

    A: Array
    b: Array

    @property
    def fixed_point(self) -> Array:
        return np.linalg.lstsq(self.A, self.b, rcond=RANK_TOLERANCE)[0]

    @property
    def least_eigenvalue(self) -> float:
        """The least real part. Below 0, the expected update grows without bound at any step size."""
        eigenvalues = np.linalg.eigvals(self.A)
        least = eigenvalues.real.min(initial=np.inf)
        return 0.0 if abs(least) < RANK_TOLERANCE * np.abs(eigenvalues).max(initial=0) else float(least)


class Projection:
    """One question, with one set of features, under a behaviour with state distribution d."""

    def __init__(self, answer: Answer, features: Array, d: Array, error_d: Array, n: int) -> None:
        self.answer, self.weights = answer, answer.weights(error_d)
        self.d = d[answer.states] / (d[answer.states].sum() or 1)
        X = features[answer.states]
        _, singular, directions = np.linalg.svd(X[self.d > 0], full_matrices=False)
        self.X = X @ directions[singular > RANK_TOLERANCE * singular.max(initial=0)].T
        self.P = np.linalg.matrix_power(answer.P, n)
        self.r = answer.v - self.P @ answer.v
        self.identity = np.eye(len(X))

    def error(self, w: Array) -> float:
        return float(np.sqrt(self.weights @ (self.X @ w - self.answer.v) ** 2))

    def least_error(self, features: Array) -> float:
        root = np.sqrt(self.weights)
        X, v = root[:, None] * features[self.answer.states], root * self.answer.v
        return float(np.linalg.norm(X @ np.linalg.lstsq(X, v, rcond=RANK_TOLERANCE)[0] - v))

    def _system(self, mass: Array, lmbda: float) -> System:
        """A = XᵀM(I − λP)⁻¹(I − P)X and b = XᵀM(I − λP)⁻¹r, where M weights the updates."""
        left = mass[:, None] * self.X
        if lmbda:
            left = np.linalg.solve(self.identity - lmbda * self.P.T, left)
        return System(left.T @ (self.X - self.P @ self.X), left.T @ self.r)

    def td(self, lmbda: float) -> System:
        return self._system(self.d, lmbda)

    def etd(self, lmbda: float) -> System:
        interest = self.d * self.answer.interest
        return self._system(lmbda * interest + (1 - lmbda) * np.linalg.solve(self.identity - self.P.T, interest), lmbda)

    def gem_emphasis(self, gem_beta: float) -> Array:
        """Xu at GEM's fixed point: u minimises ‖b − Au‖² in the norm of C⁻¹, plus gem_beta ‖u‖²."""
        weighted = self.d[:, None] * self.X
        A, b = self.X.T @ (weighted - self.P.T @ weighted), weighted.T @ self.answer.interest
        whiten = np.linalg.inv(np.linalg.cholesky(self.X.T @ weighted))
        rows = np.vstack([whiten @ A, np.sqrt(gem_beta) * np.eye(len(b))])
        return self.X @ np.linalg.lstsq(rows, np.append(whiten @ b, np.zeros(len(b))), rcond=None)[0]

    def gemetd(self, gem_beta: float) -> System:
        return self._system(self.d * self.gem_emphasis(gem_beta), 0)


class Verdict(NamedTuple):
    """One method, with an entry for each feature set."""

    errors: Array  # at the fixed point, averaged over the questions
    least_eigenvalues: Array  # over the questions


class Analysis:
    def __init__(self, setup: Setup, seed: int, runs: int) -> None:
        self.setup = setup
        count = min(runs, MOST_FEATURE_SETS) if setup.features.vary else 1
        self.feature_sets = [setup.features.of(Run(seed, number)) for number in range(count)]

    @cached_property
    def projections(self) -> list[list[Projection]]:
        setup = self.setup
        d = setup.task.d if setup.behavior.d is None else setup.behavior.d
        return [
            [Projection(one, X, d, setup.error_d, setup.n) for one in setup.task.answers] for X in self.feature_sets
        ]

    def least_errors(self) -> Array:
        pairs = zip(self.feature_sets, self.projections, strict=True)
        return np.array([np.mean([one.least_error(X) for one in questions]) for X, questions in pairs])

    def verdict(self, method: str, parameter: float, with_stability: bool = True) -> Verdict:
        errors, eigenvalues = [], []
        for questions in self.projections:
            systems: list[System] = [getattr(one, method)(parameter) for one in questions]
            errors.append(
                np.mean([one.error(system.fixed_point) for one, system in zip(questions, systems, strict=True)])
            )
            eigenvalues.append(min(system.least_eigenvalue for system in systems) if with_stability else np.nan)
        return Verdict(np.array(errors), np.array(eigenvalues))

    def follow_on_growth(self) -> float:
        """The spectral radius of γ² Σ_a (π²/μ) P. The follow-on trace has finite variance if it is below 1."""
        task, behavior = self.setup.task, self.setup.behavior
        mu, radii = behavior.policy(behavior.schedule.values[-1]), []
        for question, answer in zip(task.questions, task.answers, strict=True):
            squared = np.divide(question.policy**2, mu, out=np.zeros_like(mu), where=mu > 0)
            moments = task.gamma**2 * task.model.transition_matrix(squared)[np.ix_(answer.states, answer.states)]
            radii.append(np.abs(np.linalg.eigvals(moments)).max())
        return float(max(radii))


def method_names(lmbda: float, gem_beta: float) -> dict[str, tuple[str, float]]:
    """Each analysed method's name, with its function and parameter."""
    return {
        f"TD({lmbda:g})": ("td", lmbda),
        f"ETD({lmbda:g})": ("etd", lmbda),
        f"GEM-ETD(gem_beta={gem_beta:g})": ("gemetd", gem_beta),
    }


def exact_levels(setup: Setup, parameters: Mapping[str, float], seed: int, runs: int) -> dict[str, float]:
    """The RMSVE levels to draw beside a setting's learning curve, as means over its runs' features."""
    if len(setup.task.model.states) > MOST_LEVEL_STATES:
        return {}
    analysis = Analysis(setup, seed, runs)
    levels = {"least possible": float(analysis.least_errors().mean())}
    if setup.behavior.d is not None:
        for name, (method, value) in method_names(parameters.get("lmbda", 0), parameters.get("gem_beta", 0)).items():
            if method != "gemetd" or "gem_beta" in parameters:
                levels[f"{name} fixed point"] = float(analysis.verdict(method, value, False).errors.mean())
    return levels
