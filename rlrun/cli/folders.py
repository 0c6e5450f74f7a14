"""The commands that start from results folders: `report`, `rerun` and `merge`."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

import yaml

from rlrun.api import publish, publish_as_it_is
from rlrun.cli.display import results_text
from rlrun.cli.layout import tell
from rlrun.config.output import OUTPUT_KEYS, Plots
from rlrun.errors import InputError
from rlrun.provenance.keep import new_command
from rlrun.results.folder import claimed, refuse_within
from rlrun.results.history import SOURCES
from rlrun.results.manifest import NAME, Manifest
from rlrun.results.merge import Merger
from rlrun.results.results import load
from rlrun.sweep.command import raise_failures
from rlrun.sweep.rerun import Rerun
from rlrun.sweep.workers import usable_cores
from rlrun.values import checked


def report(words: Sequence[str], flags: Namespace) -> None:
    """`rlrun report FOLDER`."""
    usage = "report takes one results folder, and perhaps plots, as in: rlrun report outputs/mine plots=all"
    folders, keys = _read(words, flags, ["plots"], usage)
    if len(folders) != 1:
        raise InputError(usage)
    results = publish_as_it_is(folders[0], _plots(keys))
    print(results_text(results, said=[]))


def rerun(words: Sequence[str], flags: Namespace, text: str) -> None:
    """`rlrun rerun FOLDER out=NEW`. `text` is the whole command as it was typed."""
    usage = "rerun takes one results folder, out, and perhaps threads and plots, as in: rlrun rerun outputs/a out=again"
    folders, keys = _read(words, flags, ["out", "threads", "plots"], usage)
    if len(folders) != 1 or not keys.get("out"):
        raise InputError(usage)
    plots = _plots(keys)
    threads = checked("threads", keys.get("threads"), OUTPUT_KEYS["threads"].annotation)
    original = load(folders[0])
    out = Path(keys["out"]).expanduser()
    repeated = Rerun(original, out, threads or usable_cores())
    _warn_of_kept_code(folders[0], original.manifest)
    if flags.dry_run:
        print(f"{len(original.dataset.rows):,} settings would be repeated. Nothing was run.")
        return
    try:
        with repeated.built(), claimed(out):
            results, failures = repeated.run(text, tell)
            publish(results, plots)
    except KeyboardInterrupt as error:
        error.add_note("Finished work is kept. To go on, repeat the command.")
        raise
    raise_failures(results, failures, len(results.manifest.jobs))
    print(results_text(results, said=[]))


def _warn_of_kept_code(folder: Path, manifest: Manifest) -> None:
    tell(f"rerun runs the code that {folder} keeps or names, so use it only on folders that you trust.")
    kept = []
    for command in manifest.commands:
        kept += [name for name in command.kept if name.endswith(".py")]
    for name in dict.fromkeys(kept):
        tell(f"  {folder / SOURCES / name}")


def merge(words: Sequence[str], flags: Namespace, text: str) -> None:
    """`rlrun merge FOLDER FOLDER ... out=NEW`."""
    usage = "merge takes two or more results folders and out, as in: rlrun merge outputs/a outputs/b out=outputs/both"
    folders, keys = _read(words, flags, ["out", "plots"], usage)
    if len(folders) < 2 or not keys.get("out"):
        raise InputError(usage)
    plots = _plots(keys)
    out = Path(keys["out"]).expanduser()
    merger = Merger(folders)
    refuse_within(out, folders)
    if (out / NAME).exists():
        raise InputError(
            f"out={out} already holds results. Choose a new folder, and name this one among those to merge."
        )
    if flags.dry_run:
        print("The folders fit together. Nothing was written.")
        return
    with claimed(out):
        merger.write(out, new_command(text))
        results = load(out)
        publish(results, plots)
    print(results_text(results, said=[]))


def _read(
    words: Sequence[str], flags: Namespace, allowed: Sequence[str], usage: str
) -> tuple[list[Path], dict[str, str]]:
    """The folders and the keys. A folder's name may have = in it too."""
    folders = []
    keys = {}
    for word in words:
        key, equals, value = word.partition("=")
        if equals and key in allowed:
            keys[key] = value
        elif equals and not Path(word).is_dir():
            raise InputError(f"{key} has no effect here. {usage}")
        else:
            folders.append(Path(word).expanduser())
    if flags.config_dir or flags.cfg:
        raise InputError(usage)
    return folders, keys


def _plots(keys: dict[str, str]) -> Plots:
    plots: Plots = checked("plots", yaml.safe_load(keys.get("plots", "auto")), Plots)
    return plots
