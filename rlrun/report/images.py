"""The figures that have been drawn into a results folder."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rlrun.files import atomic, remove_file

UNFINISHED = "unfinished_"  # begins the name of a figure of settings that are under way
_DRAWN = ".drawn.json"  # the plots that are rlrun's own, so that stale ones can go and a user's stay


class Image(NamedTuple):
    """A figure that has been saved as NAME.png and NAME.pdf."""

    name: str
    png: bytes
    width: float  # in inches


def remove_stale_plots(folder: Path, current: Sequence[Image]) -> None:
    """Remove the plots that an earlier command drew and this one did not, since they show other results."""
    if not folder.is_dir():
        return
    names = [image.name for image in current]
    earlier = drawn_names(folder)
    for path in [*folder.glob("*.png"), *folder.glob("*.pdf")]:
        if path.stem in earlier and path.stem not in names:
            remove_file(path)
    with atomic(folder / _DRAWN) as file:
        file.write(json.dumps(names).encode())


def drawn_names(folder: Path) -> list[str]:
    """Return the names of rlrun's own plots. With a missing or damaged list, every plot is taken to be the user's."""
    try:
        return list(json.loads((folder / _DRAWN).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return []
