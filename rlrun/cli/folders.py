"""The commands that make a new results folder from others."""

import shlex
import sys
from argparse import Namespace
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import yaml

from rlrun.api import publish
from rlrun.cli.display import results_text
from rlrun.errors import InputError, JobsFailed
from rlrun.provenance.keep import new_command
from rlrun.results.folder import claimed, refuse_within
from rlrun.results.history import SOURCES
from rlrun.results.manifest import NAME
from rlrun.results.merge import Merger
from rlrun.results.results import load
from rlrun.sweep.plan import Handling, Plots
from rlrun.sweep.rerun import Rerun
from rlrun.values import checked, keys_of


def rerun(words: Sequence[str], options: Namespace, arguments: Sequence[str]) -> None:
    usage = "rerun takes one results folder, out, and perhaps threads and plots, as in: rlrun rerun outputs/a out=again"
    folders, keys = _read(words, options, ["out", "threads", "plots"], usage)
    plots = _plots(keys)
    if len(folders) != 1:
        raise InputError(usage)
    threads = keys.get("threads")
    threads_type = keys_of(Handling, "")["threads"].annotation
    count = checked("threads", int(threads) if threads and threads.isdecimal() else threads, threads_type)
    original, out = load(folders[0]), Path(keys["out"]).expanduser()
    repeated = Rerun(original, out, count, _say)
    code = {name: None for command in original.manifest.commands for name in command.kept if name.endswith(".py")}
    _say(f"rerun runs the code that {folders[0]} keeps or names, so use it only on folders that you trust.")
    for name in code:
        _say(f"  {folders[0] / SOURCES / name}")
    if options.dry_run:
        print(f"{len(original.dataset.rows):,} settings would be repeated. Nothing was run.")
        return
    try:
        results = repeated.run(shlex.join(["rlrun", *arguments]), partial(publish, plots=plots))
    except KeyboardInterrupt as error:
        error.add_note("Finished work is kept. To go on, repeat the command.")
        raise
    if failures := results.manifest.failures:
        listed = "".join(f"\n  {failure}" for failure in failures)
        raise JobsFailed(f"{len(failures)} of {len(results.manifest.jobs)} jobs failed.{listed}", results)
    print(results_text(results, said=[]))


def merge(words: Sequence[str], options: Namespace, arguments: Sequence[str]) -> None:
    usage = "merge takes two or more results folders and out, as in: rlrun merge outputs/a outputs/b out=outputs/both"
    folders, keys = _read(words, options, ["out", "plots"], usage)
    plots = _plots(keys)
    if len(folders) < 2:
        raise InputError(usage)
    out, merger = Path(keys["out"]).expanduser(), Merger(folders)
    refuse_within(out, folders)
    if (out / NAME).exists():
        raise InputError(
            f"out={out} already holds results. Choose a new folder, and name this one among those to merge."
        )
    if options.dry_run:
        print("The folders fit together. Nothing was written.")
        return
    command = new_command(shlex.join(["rlrun", *arguments]))
    with claimed(out):
        merger.write(out, command)
        results = load(out)
        publish(results, out, plots)
    print(results_text(results, said=[]))


def _read(
    words: Sequence[str], options: Namespace, allowed: Sequence[str], usage: str
) -> tuple[list[Path], Mapping[str, str]]:
    """The folders and the keys. A folder's name may have = in it too."""
    folders, keys = [], {}
    for word in words:
        key, equals, value = word.partition("=")
        if equals and key in allowed:
            keys[key] = value
        elif equals and not Path(word).is_dir():
            raise InputError(f"{key} has no effect here. {usage}")
        else:
            folders.append(Path(word).expanduser())
    if not keys.get("out") or options.config_dir or options.cfg:
        raise InputError(usage)
    return folders, keys


def _plots(keys: Mapping[str, str]) -> Plots:
    plots: Plots = checked("plots", yaml.safe_load(keys.get("plots", "auto")), Plots)
    return plots


def _say(text: str) -> None:
    print(text, file=sys.stderr)
