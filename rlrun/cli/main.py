"""Reads the command line, and turns every outcome into a message and an exit status."""

import argparse
import gc
import os
import shlex
import signal
import sys
import textwrap
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import NoReturn

from rlrun.cli.completion import shell_completion
from rlrun.cli.streams import guard_streams, require_printed
from rlrun.errors import InputError, JobsFailed, nearest
from rlrun.files import CONFIG_FOLDER

DONE, FAILED, WRONG_INPUT, INTERRUPTED, TERMINATED = 0, 1, 2, 130, 143
_COMMANDS = ("report", "rerun", "merge", "analyze")

_USAGE = """rlrun [-m] [--dry-run] [--config-dir DIR] [--config-name NAME] [key=value ...]
       rlrun report FOLDER
       rlrun rerun FOLDER out=NEW
       rlrun merge FOLDER FOLDER ... out=NEW
       rlrun analyze [key=value ...]"""

_FIRST_STEPS = """Run temporal-difference learning experiments, and get CSV files, plots and a report.

start here:
  rlrun learner=gemetd task=collision                    one setting, 50 runs
  rlrun -m learner=td,etd,gemetd "alpha=2**-10..2**-3"   a sweep, with the best of each learner
  rlrun experiment=collision_study                       a published study, with its figures

then:
  rlrun task=cliff target=sarsa                          control
  rlrun analyze task=baird                               exact analysis, with no learning
  rlrun report outputs/mine                              redraw the tables, plots and report
  rlrun rerun outputs/mine out=outputs/again             repeat the work; this runs the code kept in the folder
  rlrun merge outputs/a outputs/b out=outputs/both       join folders"""

_KEYS = """keys:
  alpha, lmbda, ...        a learner's parameter: 0.1, 2**-7, [0.1,0.2] or 2**-10..2**-3
                           '${alpha}' follows another key; interval(0,1) with samples=50 is a random search
  task.*, exploration.*, target.*, network.*, agent.*    --cfg job lists them, with their values
  runs, steps, episodes, seed, every, metrics   by default the task's published protocol
  out                      the results folder; repeat a command with the same one to resume or widen it
  select, threads, curves, hydra/launcher"""


class _Terminated(KeyboardInterrupt):
    """SIGTERM, which ends a command and its jobs just as Ctrl-C does."""


class _Parser(argparse.ArgumentParser):
    def exit(self, status: int = 0, message: str | None = None) -> NoReturn:
        require_printed()  # after --help or --version
        super().exit(status, message)

    @property
    def flags(self) -> list[str]:
        return list(self._option_string_actions)

    def error(self, message: str) -> NoReturn:
        if message.startswith("unrecognized arguments: -"):
            flag = message.split()[2]
            name = flag.lstrip("-").partition("=")[0]
            close = get_close_matches(name, [known[2:] for known in self.flags if known.startswith("--")], n=1)
            cure = f"Did you mean --{close[0]}?" if close else f"Keys take no dashes: write {name}=VALUE."
            raise InputError(f"There is no flag {flag}. {cure}")
        raise InputError(f"{message[0].upper()}{message[1:]}. See rlrun --help.")

    def format_help(self) -> str:
        choices = ""
        for group in ("task", "learner", "exploration", "target", "network", "experiment"):
            names = ", ".join(sorted(path.stem for path in (CONFIG_FOLDER / group).glob("*.yaml")))
            choices += textwrap.fill(names, 100, initial_indent=f"  {group:13}", subsequent_indent=" " * 15) + "\n"
        return f"{super().format_help()}\nchoices:\n{choices}\n{_KEYS}\n"


def _parser() -> _Parser:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = _Parser("rlrun", _USAGE, _FIRST_STEPS, formatter_class=formatter, allow_abbrev=False)
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument(
        "-m", "--multirun", action="store_true", help="allow Hydra's sweeps: a,b range() glob() interval()"
    )
    parser.add_argument("--dry-run", action="store_true", help="print the plan and its size, and run nothing")
    parser.add_argument("-c", "--cfg", choices=["job"], help="print each job's config, and run nothing")
    parser.add_argument("--resolve", action="store_true", help="with --cfg, give values for ${...} and intervals")
    parser.add_argument(
        "-cd",
        "--config-dir",
        "-cp",
        "--config-path",
        action="append",
        default=[],
        metavar="DIR",
        help="look here for configs first",
    )
    parser.add_argument(
        "-cn", "--config-name", default="config", metavar="NAME", help="start from NAME.yaml in a --config-dir"
    )
    parser.add_argument(
        "-sc", "--shell-completion", action="store_true", help='tab completion: eval "$(rlrun -sc install=bash)"'
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    return parser


def command(arguments: Sequence[str]) -> int:
    try:
        parser = _parser()
        options = parser.parse_intermixed_args(arguments)
        if options.version or options.shell_completion:
            print(_version() if options.version else shell_completion(options.words, parser.flags, _COMMANDS))
            return DONE
        if options.resolve and not options.cfg:
            raise InputError("--resolve goes with --cfg job.")
        from rlrun.cli import commands, folders  # only now, so that --help answers at once

        text = shlex.join(["rlrun", *arguments])
        match options.words:
            case ["report", folder]:
                folders.report(Path(folder))
            case ["report", *_]:
                raise InputError("report takes one results folder, as in: rlrun report outputs/mine")
            case ["rerun", *words]:
                folders.rerun(words, options, text)
            case ["merge", *words]:
                folders.merge(words, options, text)
            case ["analyze", *overrides]:
                commands.analyze(overrides, options)
            case [word, *_] if "=" not in word and nearest(word, _COMMANDS).startswith("Did"):
                raise InputError(f"There is no command {word}. {nearest(word, _COMMANDS)}")
            case overrides:
                commands.run(overrides, options, text)
        if options.dry_run or options.cfg or options.words[:1] == ["analyze"]:
            require_printed()
    except InputError as error:
        return _fail(WRONG_INPUT, error)
    except JobsFailed as error:
        return _fail(FAILED, error)
    except OSError as error:
        return _fail(FAILED, f"{error}.{_advice(error)}")
    except _Terminated as error:
        return _fail(TERMINATED, f"Terminated.{_advice(error)}")
    except KeyboardInterrupt as error:
        return _fail(INTERRUPTED, f"Interrupted.{_advice(error)}")
    return DONE


def _version() -> str:
    from importlib import metadata  # slow to import

    return f"rlrun {metadata.version('rlrun')}"


def _advice(error: BaseException) -> str:
    return "".join(f" {note}" for note in getattr(error, "__notes__", ()))


def _fail(status: int, message: object) -> int:
    print(f"rlrun: {message}", file=sys.stderr)
    return status


def _terminate(number: int, frame: object) -> NoReturn:
    raise _Terminated


def main() -> NoReturn:
    guard_streams()
    signal.signal(signal.SIGTERM, _terminate)
    gc.set_threshold(200_000)  # importing and plotting make many objects that live on, and searching them is slow
    status = command(sys.argv[1:])
    if status in (INTERRUPTED, TERMINATED):  # a normal exit would wait for a thread that is compiling
        sys.stdout.flush()
        os._exit(status)
    gc.freeze()
    sys.exit(status)
