"""NumPy values that do the arithmetic of a kernel."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

_ON_FLOATS: dict[np.ufunc, np.ufunc] = {np.bitwise_and: np.minimum, np.bitwise_or: np.maximum}


class FloatComparisons(np.ndarray):
    """An array whose comparisons give 0.0 or 1.0, as a kernel's do.

    NumPy's own give truth values, for which True + True is True. Every result is such an array again.
    """

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: object, **options: object) -> Any:
        options.pop("out", None)  # so `a += b` gives a new value, as it does for a symbol
        function = getattr(_ON_FLOATS.get(ufunc, ufunc), method)
        return _call(function, operands, options)

    def __array_function__(
        self, function: Callable[..., object], types: object, operands: Any, options: Mapping[str, object]
    ) -> Any:
        return _call(function, operands, options)

    def dot(self, other: Any) -> Any:  # type: ignore[override]
        """The dot product. NumPy's own method would bypass the two hooks above."""
        return np.dot(self, other)


def _call(
    function: Callable[..., object], operands: Sequence[object], options: Mapping[str, object]
) -> FloatComparisons:
    arrays = [np.asarray(operand) for operand in operands]
    return np.asarray(function(*arrays, **options), float).view(FloatComparisons)
