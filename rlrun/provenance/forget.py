"""Forgetting what is out of date when a new command begins in the same process, as in a notebook.

Without this, the numbers of a module's old code would be stored under the digest of its edited file.
"""

import importlib
import sys

from rlrun.files import file_digest
from rlrun.provenance.records import ACCESSES, IMPORTS
from rlrun.provenance.variables import variables_in_force


def forget_earlier_uses() -> None:
    """Forget the uses of files that have since been edited, and of those that are read in building a task.

    The second kind belongs only to the tasks that read it, and each of those will read it again.
    """
    for files in list(ACCESSES.in_runs.values()):
        for path, digest_then in list(files.items()):
            if path in ACCESSES.in_building or file_digest(path) != digest_then:
                del files[path]


def forget_edited_modules() -> None:
    """Have Python import all the user's modules anew, if any has changed or has read something that has.

    All must go, since any may hold a part of that one.
    """
    importlib.invalidate_caches()
    is_edited = any(file_digest(path) != digest_then for path, digest_then in list(IMPORTS.digests.items()))
    if not is_edited and variables_in_force() == IMPORTS.variables:
        return
    for name in IMPORTS.names:
        sys.modules.pop(name, None)
    for path in IMPORTS.digests:
        ACCESSES.in_runs.pop(str(path), None)
    ACCESSES.in_building.clear()
    IMPORTS.start_again(variables_in_force())
