"""Run the commands of README.md and of the manual, as a reader would.

Each page gets an empty folder, with the files that it shows. The commands of its sh blocks run there in order, with the
`rlrun` and the `python` that are on PATH. Its Python blocks run as one script, when the first of them is reached.
A text block right below a command or a Python block must be what that prints.
"""

import argparse
import difflib
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import textwrap
import time
from collections import Counter
from pathlib import Path

from tests.docs.pages import PAGES, blocks_of, save_files_of

# Whether these lines appear depends on the machine's speed.
_PROGRESS = re.compile(r"Estimate: |[\w ]+: \d+%")
_BETWEEN_CELLS = "(end of the cell)\n"
_WRONG_INPUT = 2  # rlrun's exit status


def why_not_run(command):
    """What a command needs that an empty folder lacks, or None."""
    if command.split()[0] not in ("rlrun", "python"):
        return "it is neither rlrun nor python"
    if re.match(r"python -m (pip|venv)", command):
        return "it installs"
    if re.match(r"python -m (tests|pytest|mkdocs)", command):
        return "it needs the clone"
    if re.search(r"launcher=\w*slurm", command):
        return "it needs Slurm"
    return None


def commands_of(block):
    """The commands of an sh block."""
    commands = []
    for line in block.code.splitlines():
        commands += [command.strip() for command in line.split("&&") if command.strip()]
    return commands


def without_progress(printed):
    """What a command prints on a machine of any speed."""
    return "".join(line for line in printed.splitlines(keepends=True) if not _PROGRESS.match(line))


class Reader:
    """Follows one page in one folder, and reports on each command."""

    def __init__(self, text, folder, skip=None, writes=False):
        self.text = text
        self.folder = folder
        self.skip = skip
        self.writes = writes
        self.counts = Counter()  # of the verdicts
        self._new_outputs = []  # pairs of a text block and what it should show
        self._variables = os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1", "MPLBACKEND": "Agg"}
        if "PYTHONPATH" in text:  # the page tells its reader to set it
            self._variables["PYTHONPATH"] = str(folder / "mine")

    def follow(self):
        """Save the page's files, and run its commands."""
        save_files_of(self.text, self.folder)
        blocks = blocks_of(self.text)
        cells = [block for block in blocks if block.language == "python" and not block.file_name]
        for block in blocks:
            if block.language == "sh":
                self._run_block(block)
            elif cells and block is cells[0]:
                self._run_cells(cells)

    def refreshed_text(self):
        """The page, with what its commands have printed."""
        text = self.text
        for output, printed in sorted(self._new_outputs, key=lambda pair: pair[0].start, reverse=True):
            text = text[: output.start] + textwrap.indent(printed, output.indent) + text[output.end :]
        return text

    def _run_block(self, block):
        commands = commands_of(block)
        for command in commands[:-1]:
            self._run_command(command, output=None)
        self._run_command(commands[-1], block.output)

    def _run_command(self, command, output):
        if reason := why_not_run(command):
            self._report("not run", f"{command}  ({reason})")
            return
        if self.skip and re.search(self.skip, command):
            self._report("skipped", command)
            return
        shows_a_refusal = output is not None and output.code.startswith("rlrun: ")
        printed = self._run(shlex.split(command), command, _WRONG_INPUT if shows_a_refusal else 0)
        if printed is not None and output is not None:
            self._compare(output, printed)

    def _run_cells(self, cells):
        separator = f"print({_BETWEEN_CELLS!r}, end='')\n"
        (self.folder / "cells.py").write_text(separator.join(cell.code for cell in cells), encoding="utf-8")
        printed = self._run(["python", "cells.py"], "the Python blocks", expected_status=0)
        if printed is None:
            return
        for cell, part in zip(cells, printed.split(_BETWEEN_CELLS), strict=True):
            if cell.output is not None:
                self._compare(cell.output, part)

    def _run(self, words, name, expected_status):
        """Returns what the command printed, or None if it failed."""
        program = shutil.which(words[0])
        if program is None:
            sys.exit(f"There is no {words[0]} on PATH.")
        start = time.monotonic()
        done = subprocess.run(
            [program, *words[1:]],
            cwd=self.folder,
            env=self._variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        timed = f"{time.monotonic() - start:5.1f} s  {name}"
        if done.returncode != expected_status:
            self._report("FAILED", f"{timed}  (exit status {done.returncode})", done.stdout)
            return None
        self._report("ok", timed)
        return without_progress(done.stdout)

    def _compare(self, output, printed):
        if printed == output.code:
            return
        self._new_outputs.append((output, printed))
        lines = difflib.unified_diff(output.code.splitlines(), printed.splitlines(), "shown", "printed", lineterm="")
        self._report("written" if self.writes else "DIFFERS", "its output", "\n".join(lines))

    def _report(self, verdict, text, details=""):
        self.counts[verdict] += 1
        print(f"  {verdict:8} {text}", flush=True)
        if details:
            print(textwrap.indent(details.rstrip(), " " * 11), flush=True)


def main(arguments):
    """Follow the pages that the arguments name, and return the exit status."""
    parser = argparse.ArgumentParser("python -m tests.docs.commands", description=__doc__)
    parser.add_argument("pages", nargs="*", type=Path, default=PAGES, metavar="PAGE", help="by default, all of them")
    parser.add_argument("--skip", metavar="PATTERN", help="leave out the commands that match, such as experiment=")
    parser.add_argument("--write", action="store_true", help="put what a command prints into the text block below it")
    options = parser.parse_args(arguments)

    counts = Counter()
    for page in options.pages:
        print(page.name, flush=True)
        with tempfile.TemporaryDirectory() as folder:
            reader = Reader(page.read_text(encoding="utf-8"), Path(folder), options.skip, options.write)
            reader.follow()
        if reader.counts["written"]:
            page.write_text(reader.refreshed_text(), encoding="utf-8", newline="\n")
        counts += reader.counts
    print(", ".join(f"{count} {verdict}" for verdict, count in counts.items()))
    return 1 if counts["FAILED"] or counts["DIFFERS"] else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
