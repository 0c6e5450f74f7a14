"""What this process has seen of the user's code. watching.py fills these records in, and forget.py empties them.

They outlast a command, because Python's modules do. In a notebook a module is imported once, and may keep what it has
read, so the next command rests on files that it never sees being opened.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from rlrun.files import file_digest


@dataclass
class Imports:
    """The user's modules that Python holds in memory, and all that they were made from."""

    names: set[str] = field(default_factory=set)
    # For each module's file, the data files that it read as it was imported.
    files_read: defaultdict[Path, set[Path]] = field(default_factory=lambda: defaultdict(set))
    # Of each module's file and of all that they have read, when it was first seen.
    digests: dict[Path, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)  # the command's environment variables at the time

    def add(self, name: str, path: Path) -> None:
        """Note that the module at a path has been imported."""
        self.names.add(name)
        for file in (path, *self.files_read[path]):
            if file not in self.digests:
                self.digests[file] = file_digest(file)

    def start_again(self, variables: dict[str, str]) -> None:
        """Forget all the modules. The next ones are imported with these variables."""
        self.names.clear()
        self.files_read.clear()
        self.digests.clear()
        self.variables = variables


@dataclass
class Accesses:
    """The files that the user's code has opened or imported in its functions, as against while it was imported."""

    # For each file of code or installed package, what it used during runs, with the digests from then.
    in_runs: defaultdict[str, dict[Path, str]] = field(default_factory=lambda: defaultdict(dict))
    in_building: set[Path] = field(default_factory=set)  # read while a task or a config was being built
    written: set[Path] = field(default_factory=set)  # such as a temporary file, which is no input even if it is read


IMPORTS = Imports()
ACCESSES = Accesses()
