"""Measuring an error in prediction, from linear weights or from values. Each measures many snapshots at once."""

from dataclasses import dataclass

import numpy as np

from rlrun.values import Array

RANK_TOLERANCE = 1e-10  # a singular value that is this small beside the largest counts as 0
_BAND = 128  # rows of R


@dataclass(frozen=True)
class ErrorOfWeights:
    """An error of linear values, as the norm ‖R(w, −1)‖, where (w, −1) is the weights with −1 appended."""

    R: Array  # upper-triangular, with no more rows than columns

    @classmethod
    def of(cls, rows: Array) -> "ErrorOfWeights":
        """Return the error ‖rows (w, −1)‖. A QR factorisation gives the same norm from far fewer numbers."""
        return cls(np.asarray(np.linalg.qr(rows, mode="r")))

    @property
    def square(self) -> Array:
        """R, with rows of zeros to make it square."""
        side = self.R.shape[1]
        return np.vstack([self.R, np.zeros((side - len(self.R), side))])

    def __call__(self, w: Array) -> Array:
        """Return the error of each row of weights."""
        squares = np.zeros(w.shape[:-1])
        for first in range(0, len(self.R), _BAND):  # band by band, to skip most of the zeros
            band = self.R[first : first + _BAND, first:]
            residual = w[..., first:] @ band[:, :-1].T - band[:, -1]
            squares += np.einsum("...i,...i->...", residual, residual)
        return np.sqrt(squares)


@dataclass(frozen=True)
class ErrorOfValues:
    """The RMSVE over some states, given their true values and how much each one counts."""

    states: Array
    true: Array
    weights: Array
    centered: bool = False  # whether the weighted mean is first taken from both the values and the true ones

    def __call__(self, values: Array) -> Array:
        """Return the error of each row, which has the values of just those states."""
        errors = values - self.true
        if self.centered:
            errors = errors - (errors @ self.weights)[..., None]
        return np.sqrt(np.square(errors) @ self.weights)

    def of_all_states(self, values: Array) -> Array:
        """Return the error of each row, which has the values of all the task's states."""
        return self(values[:, self.states])
