"""The state of the git repositories that a command's files lie in."""

import subprocess
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from rlrun.results.history import Repository

_TIMEOUT_SECONDS = 20


def repositories(files: Iterable[Path], folders: Iterable[Path]) -> list[Repository]:
    """Return the state of each repository that holds one of these files or folders."""
    files_by_root: dict[Path, list[str]] = {}
    for path in map(Path.resolve, [*files, *folders]):
        root = _root_of(path)
        if root is None:
            continue
        files_by_root.setdefault(root, [])
        if path.is_file():
            files_by_root[root].append(str(path))
    found = []
    for root, its_files in files_by_root.items():
        with suppress(OSError, subprocess.SubprocessError):  # git is not installed, or there is no commit yet
            commit = _git(root, "rev-parse", "HEAD")
            found.append(Repository(str(root), commit, dirty=_is_dirty(root, its_files)))
    return found


def _root_of(path: Path) -> Path | None:
    for folder in (path, *path.parents):
        if (folder / ".git").exists():
            return folder
    return None


def _is_dirty(root: Path, files: list[str]) -> bool:
    """Whether a tracked file has changed, or one of these files is neither tracked nor ignored."""
    if _git(root, "status", "--porcelain", "--untracked-files=no"):
        return True
    if not files:  # given none, git would list all
        return False
    return bool(_git(root, "ls-files", "--others", "--exclude-standard", "--", *files))


def _git(root: Path, *words: str) -> str:
    """Run git in a repository, and return what it prints."""
    command = ["git", "--no-optional-locks", "--literal-pathspecs", "-C", str(root), *words]
    done = subprocess.run(command, capture_output=True, check=True, timeout=_TIMEOUT_SECONDS, stdin=subprocess.DEVNULL)
    return done.stdout.decode(errors="replace").strip()
