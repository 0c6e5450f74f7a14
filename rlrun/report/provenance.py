"""The report's account of how a folder came about. It reads the kept code as text, and never runs it."""

import json
from collections.abc import Iterator
from pathlib import Path

from rlrun.report import markup
from rlrun.results.history import SOURCES, Command, kept_path
from rlrun.results.manifest import Manifest

MAX_SHOWN_BYTES = 100_000
_SHOWN_KINDS = (".py", ".yaml")


def provenance(manifest: Manifest, folder: Path) -> Iterator[str]:
    """Yield the sections on a folder's commands and on the user's files that they kept, as parts of HTML."""
    yield markup.heading("Provenance")
    kept_names = []
    for command in manifest.commands:
        yield markup.preformatted(command.text)
        yield markup.bullets(list(_when_and_where(command)))
        kept = command.files | command.objects
        if kept:
            origins = [f"{origin} as {SOURCES}/{name}" for origin, name in kept.items()]
            yield markup.folded("What it kept", markup.bullets(origins))
        kept_names += command.kept
    facts = json.dumps({"seeds": manifest.seeds, "config": manifest.config}, indent=1, ensure_ascii=False, default=str)
    yield markup.folded("The seeds, and the last command's keys", markup.preformatted(facts))
    if kept_names:
        yield markup.heading("Your code and data")
        yield markup.paragraph("rlrun rerun FOLDER out=NEW repeats the work, and runs this code to do so.", "key")
        for name in dict.fromkeys(kept_names):
            yield _source(folder, name)


def _when_and_where(command: Command) -> Iterator[str]:
    """Yield a command's time and folder, its git commits, what it could not keep, and its packages' versions."""
    if command.time:
        yield f"{command.time}, in {command.working_folder}"
    else:
        yield "An earlier rlrun recorded only this, its last command, and kept none of your code."
    for repository in command.repositories:
        state = "dirty: it had uncommitted changes" if repository.dirty else "clean"
        yield f"{repository.folder} at git commit {repository.commit} ({state})"
    for name, reason in command.left_out.items():
        yield f"{name} was not kept: {reason}."
    yield ", ".join(f"{package} {version}" for package, version in command.versions.items())


def _source(folder: Path, name: str) -> str:
    """Return a kept file's text if it is code or a config and not too long, or else its size."""
    path = kept_path(folder, name)
    title = f"{SOURCES}/{name}"
    if path is None:
        return markup.paragraph(f"{title} is missing, or has been changed.", "warning")
    if path.suffix in _SHOWN_KINDS and path.stat().st_size <= MAX_SHOWN_BYTES:
        return markup.folded(title, markup.preformatted(path.read_text(encoding="utf-8-sig", errors="replace")))
    return markup.paragraph(f"{title}, {path.stat().st_size:,} bytes", "key")
