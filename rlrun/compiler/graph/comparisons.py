"""NumPy values that do the arithmetic of a kernel."""

from typing import Any

import numpy as np


class FloatComparisons(np.ndarray[Any, Any]):
    """Its comparisons give 0 or 1, as a kernel's do. NumPy's own give truth values, for which True + True is True."""

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
        ufunc = {np.bitwise_and: np.minimum, np.bitwise_or: np.maximum}.get(ufunc, ufunc)
        options.pop("out", None)
        return np.asarray(getattr(ufunc, method)(*map(np.asarray, operands), **options), float).view(FloatComparisons)

    def __array_function__(self, function: Any, types: Any, operands: Any, options: Any) -> Any:
        return np.asarray(function(*map(np.asarray, operands), **options), float).view(FloatComparisons)

    def dot(self, other: Any) -> Any:  # type: ignore[override]
        return np.dot(self, other)
