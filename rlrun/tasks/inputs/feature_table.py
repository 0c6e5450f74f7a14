"""A table of features from a .csv or .npy file, and the checks that any such table must pass."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rlrun.errors import InputError
from rlrun.tasks.inputs.feature_csv import note_order, read_feature_csv
from rlrun.tasks.inputs.text import MEGABYTE, check_file
from rlrun.values import Array

MAX_FEATURES = 10_000
MAX_NPY_BYTES = 500 * MEGABYTE


def read_features(path: Path, states: Sequence[str]) -> Array:
    """A file's features, as states × features. A .npy file may also hold states × features × runs."""
    if path.suffix.lower() == ".npy":
        note_order(path, states)
        features = _read_npy(path)
    else:
        features = read_feature_csv(path, states)
    return checked_features(features, states, path)


def checked_features(features: Array, states: Sequence[str], source: object) -> Array:
    """The features, if they are finite and have a row for each state. `source` is their name in messages."""
    if features.ndim not in (2, 3) or len(features) != len(states) or features.size == 0:
        raise InputError(
            f"{source}: the features have shape {features.shape}, but need a row for each of the task's "
            f"{len(states)} states and a column for each feature."
        )
    if features.shape[1] > MAX_FEATURES:
        raise InputError(f"{source} has {features.shape[1]:,} features. The limit is {MAX_FEATURES:,}.")
    not_finite = np.argwhere(~np.isfinite(features))
    if len(not_finite) > 0:
        index = tuple(not_finite[0])
        what = f"feature {index[1] + 1} of state {states[index[0]]}"
        if features.ndim == 3:
            what += f" in run {index[2]}"
        raise InputError(f"{source}: {what} is {features[index]}, which is not a finite number.")
    return features


def _read_npy(path: Path) -> Array:
    check_file(path, MAX_NPY_BYTES)
    try:
        # Mapping the file refuses pickled objects, and a header that claims more than the file holds.
        mapped = np.lib.format.open_memmap(path, mode="r")
        return np.array(mapped.astype(float, casting="same_kind"))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{path} is not a .npy file of plain numbers ({error}). Write it with numpy.save.") from error
