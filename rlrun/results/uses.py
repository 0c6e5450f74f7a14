"""The files that a user's code opened or imported during a chunk's runs, as the store holds them."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rlrun.job import Digest, Kind
from rlrun.results.store import USES, Store
from rlrun.values import Array


class Use(NamedTuple):
    """One file that was used, with the digest that it had then."""

    group: str  # the choice whose code used the file
    path: str
    digest: str
    module: str  # the name that it was imported by, if it was
    code_folder: str  # these two lead to the file after a project has been moved or copied
    working_folder: str

    @property
    def label(self) -> str:
        """What messages call it."""
        if self.module:
            return f"the module {self.module}"
        return f"the file {Path(self.path).name}"


def as_array(uses: Sequence[Use]) -> Array:
    """The form in which a chunk holds its uses."""
    return np.array(json.dumps(uses))


def stored_uses(store: Store, key: str) -> list[Use]:
    """The uses of all the chunks of the job with this key."""
    uses = set()
    for text in {str(array) for array in store.members(key, USES)}:
        for fields in json.loads(text):
            uses.add(Use(*fields))
    return sorted(uses)


def as_digests(uses: Iterable[Use]) -> list[Digest]:
    """For `compare`. Files go by their names alone, so that folders from other machines can be compared."""
    by_name: dict[tuple[str, str], set[str]] = defaultdict(set)
    for use in uses:
        by_name[use.group, use.label].add(use.digest)
    return [Digest(group, Kind.USE, label, " ".join(sorted(found))) for (group, label), found in by_name.items()]
