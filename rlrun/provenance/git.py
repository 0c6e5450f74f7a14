"""The state of the git repositories that a command's files lie in."""

import subprocess
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from rlrun.results.history import Repository

_TIMEOUT_SECONDS = 20


def repositories(files: Iterable[Path], folders: Iterable[Path]) -> list[Repository]:
    """One is dirty if a tracked file has changed, or if one of these files is neither tracked nor ignored."""
    used: dict[Path, list[str]] = defaultdict(list)
    for path in map(Path.resolve, [*files, *folders]):
        if root := next((one for one in (path, *path.parents) if (one / ".git").exists()), None):
            used[root] += [str(path)] if path.is_file() else []
    found = []
    for root, paths in used.items():
        try:
            commit = _git(root, "rev-parse", "HEAD")
            changes = _git(root, "status", "--porcelain", "--untracked-files=no")
            untracked = _git(root, "ls-files", "--others", "--exclude-standard", "--", *paths) if paths else ""
        except (OSError, subprocess.SubprocessError):  # git is not installed, or there is no commit yet
            continue
        found.append(Repository(str(root), commit, dirty=bool(changes or untracked)))
    return found


def _git(root: Path, *words: str) -> str:
    command = ["git", "--no-optional-locks", "--literal-pathspecs", "-C", str(root), *words]
    done = subprocess.run(command, capture_output=True, check=True, timeout=_TIMEOUT_SECONDS, stdin=subprocess.DEVNULL)
    return done.stdout.decode(errors="replace").strip()
