"""RMSVE and RMSPBE. For linear values each is a norm ‖R(w, −1)‖."""

from dataclasses import dataclass

import numpy as np

from rlrun.tasks.exact import ExactValues
from rlrun.values import Array

RANK_TOLERANCE = 1e-10
_BAND = 128


def _rmsve_rows(X: Array, answer: ExactValues, weights: Array) -> Array:
    return np.sqrt(weights)[:, None] * np.column_stack([X, answer.v])


def _rmspbe_rows(X: Array, answer: ExactValues, weights: Array) -> Array:
    """The weighted Bellman errors, projected onto what the features can express."""
    root = np.sqrt(weights)[:, None]
    basis, singular, _ = np.linalg.svd(root * X, full_matrices=False)
    basis = basis[:, singular > RANK_TOLERANCE * singular[0]]
    return basis.T @ (root * np.column_stack([X - answer.P @ X, answer.r]))


ERRORS = {"rmsve": ("RMSVE", _rmsve_rows), "rmspbe": ("RMSPBE", _rmspbe_rows)}


@dataclass(frozen=True)
class ErrorOfWeights:
    R: Array  # upper-triangular, with no more rows than columns

    @classmethod
    def of(cls, name: str, features: Array, answer: ExactValues, d: Array) -> "ErrorOfWeights":
        return cls(
            np.asarray(np.linalg.qr(ERRORS[name][1](features[answer.states], answer, answer.weights(d)), mode="r"))
        )

    @property
    def square(self) -> Array:
        side = self.R.shape[1]
        return np.vstack([self.R, np.zeros((side - len(self.R), side))])

    def __call__(self, w: Array) -> Array:
        """For each row of weights."""
        squares = np.zeros(w.shape[:-1])
        for first in range(0, len(self.R), _BAND):  # band by band, to skip most of the zeros
            band = self.R[first : first + _BAND, first:]
            residual = w[..., first:] @ band[:, :-1].T - band[:, -1]
            squares += np.einsum("...i,...i->...", residual, residual)
        return np.sqrt(squares)


@dataclass(frozen=True)
class ErrorOfValues:
    """RMSVE, from the values of some states."""

    states: Array
    true: Array
    weights: Array

    def __call__(self, values: Array) -> Array:
        return np.sqrt(np.square(values - self.true) @ self.weights)
