"""Saved states lie beside a job's chunks, and are never taken for them."""

from pathlib import Path

import numpy as np
import pytest

from rlrun.results.store import SavedState, Store, chunk_name, state_name

SETTINGS = np.array([[0.5]])


@pytest.mark.parametrize("folder", [None, Path("out")])
def test_states_are_listed_apart_from_chunks_and_can_be_removed(folder):
    store = Store(folder)
    chunk = chunk_name(range(2), False, SETTINGS)
    state = state_name(range(2, 3), True, SETTINGS)
    store.put("job", state, {"uses": np.array("a file")})
    store.put("job", chunk, {"settings": SETTINGS})
    assert store.names("job") == [chunk]
    assert store.states("job") == [SavedState(state, range(2, 3), fresh=True)]
    assert store.members("job", "uses") == ["a file"]

    store.remove("job", state)
    store.remove("job", state)
    assert store.states("job") == []
    with pytest.raises(FileNotFoundError):
        store.get("job", state)
