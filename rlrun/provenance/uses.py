"""The files that a user's code opens or imports only as it runs, as in an environment's `step`.

No plan can know them. So each chunk is stored with those that it used, and they are hashed again before it is reused.
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rlrun.errors import InputError
from rlrun.files import as_opened, file_digest
from rlrun.provenance.sources import Sources, module_name, used_by
from rlrun.results.manifest import Evidence
from rlrun.results.store import USES, Store
from rlrun.values import Array


class Use(NamedTuple):
    group: str  # the choice whose code used the file
    path: str
    digest: str
    module: str  # the name that it was imported by, if it was
    code_folder: str  # these two lead to the file after a project has been moved or copied
    working_folder: str

    @property
    def label(self) -> str:
        return f"the module {self.module}" if self.module else f"the file {Path(self.path).name}"

    def places(self, running_code: Mapping[str, Sources]) -> list[Path]:
        """The files that it may stand for now. The code may name it in full, or count from either folder."""
        code = running_code.get(self.group, Sources())
        found = {Path(self.path)}
        for then, now in ((self.code_folder, _folder_of(code)), (self.working_folder, Path.cwd())):
            with suppress(ValueError):  # on Windows, no relative path leads to another drive
                found.add(as_opened(now / os.path.relpath(self.path, then)))
        return sorted(path for path in found if path.is_file())


def _folder_of(code: Sources) -> Path:
    return next((path.parent for path in code.modules.values()), Path.cwd())


def current_uses(running_code: Mapping[str, Sources]) -> list[Use]:
    """What each choice's code has used in this process. Any file must still be as it was then."""
    uses = []
    for group, code in running_code.items():
        for path, digest in sorted(used_by(code).items()):
            if file_digest(path) != digest:
                raise _changed_meanwhile(path)
            uses.append(Use(group, str(path), digest, module_name(path), str(_folder_of(code)), str(Path.cwd())))
    return uses


def refuse_other_versions(uses: Iterable[Use], store: Store, jobs: Iterable[str]) -> None:
    """A process that began later, such as a job on a cluster, may have found a file edited."""
    digests = {use.path: use.digest for use in uses}
    for job in jobs:
        for stored in stored_uses(store, job):
            if digests.get(stored.path, stored.digest) != stored.digest:
                raise _changed_meanwhile(Path(stored.path))


def _changed_meanwhile(path: Path) -> InputError:
    return InputError(f"{path} changed after the sweep began. Put it back, or choose another out.")


def as_array(uses: Sequence[Use]) -> Array:
    return np.array(json.dumps(uses))


def stored_uses(store: Store, job: str) -> list[Use]:
    texts = {str(array) for array in store.members(job, USES)}
    return sorted({Use(*fields) for text in texts for fields in json.loads(text)})


def changed_uses(uses: Iterable[Use], running_code: Mapping[str, Sources]) -> dict[str, list[str]]:
    """For each choice, the files that are gone or are not as they were."""
    changed: dict[str, set[str]] = defaultdict(set)
    for use in uses:
        digests = {file_digest(path) for path in use.places(running_code)}
        if digests != {use.digest}:
            changed[use.group].add(use.label)
    return {group: sorted(labels) for group, labels in changed.items()}


def as_evidence(uses: Iterable[Use]) -> Evidence:
    """Files go by their names alone, so that folders from other machines can be compared."""
    digests: dict[tuple[str, str], set[str]] = defaultdict(set)
    for use in uses:
        digests[use.group, use.label].add(use.digest)
    evidence: Evidence = defaultdict(dict)
    for (group, label), found in digests.items():
        evidence[group][label] = " ".join(sorted(found))
    return dict(evidence)


def differing_uses(first: Evidence, second: Evidence, group: str) -> list[str]:
    """A file that only one side used is no difference: which files a run meets may depend on what it does."""
    here, there = first.get(group, {}), second.get(group, {})
    return sorted(label for label in here.keys() & there.keys() if here[label] != there[label])
