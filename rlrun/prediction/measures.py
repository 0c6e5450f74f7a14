"""RMSVE and RMSPBE. Each is a norm ‖R(w, −1)‖, with R a triangle from one QR factorisation."""

import numpy as np

from rlrun.tasks.exact import Answer
from rlrun.values import Array

RANK_TOLERANCE = 1e-10


def _rmsve_rows(X: Array, answer: Answer, weights: Array) -> Array:
    return np.sqrt(weights)[:, None] * np.column_stack([X, answer.v])


def _rmspbe_rows(X: Array, answer: Answer, weights: Array) -> Array:
    """The weighted Bellman errors, projected onto what the features can express."""
    root = np.sqrt(weights)[:, None]
    basis, singular, _ = np.linalg.svd(root * X, full_matrices=False)
    basis = basis[:, singular > RANK_TOLERANCE * singular[0]]
    return basis.T @ (root * np.column_stack([X - answer.P @ X, answer.r]))


MEASURES = {"rmsve": ("RMSVE", _rmsve_rows), "rmspbe": ("RMSPBE", _rmspbe_rows)}


def triangle(measure: str, features: Array, answer: Answer, d: Array) -> Array:
    """The upper-triangular R, of side n + 1."""
    rows = MEASURES[measure][1](features[answer.states], answer, answer.weights(d))
    side = rows.shape[1]
    return np.asarray(np.linalg.qr(np.vstack([rows, np.zeros((max(0, side - len(rows)), side))]), mode="r"))


def errors(R: Array, w: Array) -> Array:
    """The error of each row of weights."""
    residual = w @ R[:, :-1].T - R[:, -1]
    return np.sqrt(np.einsum("...i,...i->...", residual, residual))
