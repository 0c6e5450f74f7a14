"""A launch is one submission of shards. These are the files through which they and the command talk.

They lie in `launcher/NAME/` in the results folder:

    launch.json     what was submitted; it stays until no shard is left
    wanted          the shards go on only while this is there
    report-N.json   the progress and the failures of shard N
"""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from rlrun.errors import InputError
from rlrun.files import atomic, remove_file, when_free
from rlrun.results.folder import LAUNCHER

_INFO = "launch.json"
_WANTED = "wanted"


@dataclass
class Report:
    """What one shard has done so far."""

    runs: float = 0
    failures: dict[str, str] = field(default_factory=dict)  # a message for the key of each job that failed
    finished: bool = False


@dataclass(frozen=True)
class LaunchInfo:
    """What a later command must know to follow a launch's shards."""

    shards: int
    runs: int
    slurm_name: str | None


@dataclass(frozen=True)
class Launch:
    """One submission of shards, and its files."""

    folder: Path

    @classmethod
    def all_in(cls, results_folder: Path) -> list[Self]:
        """Return the launches whose shards may still be running."""
        paths = (results_folder.absolute() / LAUNCHER).glob(f"*/{_INFO}")
        return [cls(path.parent) for path in sorted(paths)]

    @property
    def name(self) -> str:
        """The name of its folder, which no other launch has."""
        return self.folder.name

    @property
    def is_wanted(self) -> bool:
        """Whether its shards should go on."""
        return (self.folder / _WANTED).exists()

    def begin(self, info: LaunchInfo) -> None:
        """Write its files, before any shard is submitted."""
        self._write(_INFO, info)
        (self.folder / _WANTED).touch()

    def call_off(self) -> None:
        """Tell its shards to stop."""
        remove_file(self.folder / _WANTED)

    def close(self) -> None:
        """Record that none of its shards is left. Their logs stay."""
        self.call_off()
        remove_file(self.folder / _INFO)

    def info(self) -> LaunchInfo:
        """Read what was submitted."""
        path = self.folder / _INFO
        try:
            return LaunchInfo(**json.loads(path.read_bytes()))
        except (ValueError, TypeError) as error:
            raise InputError(
                f"{path} is damaged, so rlrun cannot tell if an earlier command's jobs are still running. "
                f"Once they have ended, delete {self.folder} and repeat the command."
            ) from error

    def write_report(self, shard: int, report: Report) -> None:
        """Replace a shard's report."""
        self._write(f"report-{shard}.json", report)

    def reports(self) -> dict[int, Report]:
        """Read each shard's report. A damaged one counts as not yet written, since the store tells what is done."""
        reports = {}
        for path in self.folder.glob("report-*.json"):
            with suppress(ValueError, TypeError):
                shard = int(path.stem.removeprefix("report-"))
                reports[shard] = Report(**json.loads(when_free(path, path.read_bytes)))
        return reports

    def _write(self, name: str, record: LaunchInfo | Report) -> None:
        with atomic(self.folder / name) as file:
            file.write(json.dumps(asdict(record)).encode())
