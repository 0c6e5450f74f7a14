"""The files that a user's code opens or imports only as it runs, as in an environment's `step`.

No plan can know them. So each chunk is stored with those that it used, and they are hashed again before it is reused.
"""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from rlrun.errors import InputError
from rlrun.files import as_opened, file_digest
from rlrun.provenance.records import ACCESSES
from rlrun.provenance.sources import Sources, module_name
from rlrun.provenance.watching import code_file
from rlrun.results.store import Store
from rlrun.results.uses import Use, stored_uses

RunningCode = Mapping[str, Sources]  # for each of a job's choices, the user's code that runs during a run


def current_uses(running_code: RunningCode) -> list[Use]:
    """What each choice's code has used in this process. Any file must still be as it was then."""
    uses = []
    for group, code in running_code.items():
        for path, digest in sorted(_used_by(code).items()):
            if file_digest(path) != digest:
                raise _changed_meanwhile(path)
            uses.append(Use(group, str(path), digest, module_name(path), str(_folder_of(code)), str(Path.cwd())))
    return uses


def places_of(use: Use, running_code: RunningCode) -> list[Path]:
    """The files that a use may stand for now. The code may name it in full, or count from either folder."""
    code = running_code.get(use.group, Sources())
    found = {Path(use.path)}
    for folder_then, folder_now in ((use.code_folder, _folder_of(code)), (use.working_folder, Path.cwd())):
        with suppress(ValueError):  # on Windows, no relative path leads to another drive
            found.add(as_opened(folder_now / os.path.relpath(use.path, folder_then)))
    return sorted(path for path in found if path.is_file())


def as_it_is_now(use: Use, running_code: RunningCode) -> Use:
    """The same use, with another digest if its file is gone or has been edited."""
    digests = {file_digest(path) for path in places_of(use, running_code)}
    if digests == {use.digest}:
        return use
    return use._replace(digest="changed")


def refuse_other_versions(uses: Iterable[Use], store: Store, keys: Iterable[str]) -> None:
    """A process that began later, such as a job on a cluster, may have found a file edited."""
    digests = {use.path: use.digest for use in uses}
    for key in keys:
        for stored in stored_uses(store, key):
            if stored.path in digests and digests[stored.path] != stored.digest:
                raise _changed_meanwhile(Path(stored.path))


def _used_by(code: Sources) -> dict[Path, str]:
    """What some code has opened or imported as it ran in this process, with the digests from then."""
    users = [str(path) for path in code.modules.values()]
    users += code.packages
    users += [str(code_file(function.__code__.co_filename)) for function in code.functions]
    found: dict[Path, str] = {}
    while users:
        used = ACCESSES.in_runs.get(users.pop(), {})
        for path, digest_then in list(used.items()):  # a copy, since other threads may be adding to it
            if path not in found and path not in code.modules.values() and path not in ACCESSES.written:
                found[path] = digest_then
                users.append(str(path))  # if it is a module, it may have used files of its own

    # Importing a module that is already in memory runs nothing, so only the import statements tell of it.
    imported = Sources()
    for path in found:
        name = module_name(path)
        if name:
            imported.add_module(name)
    return {path: file_digest(path) for path in imported.files - code.files} | found


def _folder_of(code: Sources) -> Path:
    if not code.modules:
        return Path.cwd()
    first_module = next(iter(code.modules.values()))
    return first_module.parent


def _changed_meanwhile(path: Path) -> InputError:
    return InputError(f"{path} changed after the sweep began. Put it back, or choose another out.")
