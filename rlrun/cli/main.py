"""Reads the command line, and turns every outcome into a message and an exit status."""

import gc
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Sequence
from typing import NoReturn

from rlrun.cli.completion import shell_completion
from rlrun.cli.flags import COMMANDS, Parser
from rlrun.cli.layout import tell
from rlrun.cli.quoting import command_line
from rlrun.cli.streams import guard_streams, require_printed
from rlrun.errors import InputError, JobsFailed, closest
from rlrun.version import VERSION

# The exit statuses. By custom, that after a signal is 128 plus the signal's number.
DONE = 0
FAILED = 1
WRONG_INPUT = 2
INTERRUPTED = 130
TERMINATED = 143


class _Terminated(KeyboardInterrupt):
    """SIGTERM, which ends a command and its jobs just as Ctrl-C does."""


def main() -> NoReturn:
    """Run the `rlrun` command as a program of its own, and exit."""
    guard_streams()
    signal.signal(signal.SIGTERM, _terminate)
    gc.set_threshold(200_000)  # importing and plotting make many objects that live on, and searching them is slow
    status = command(sys.argv[1:])
    if status in (INTERRUPTED, TERMINATED):  # a normal exit would wait for a thread that is compiling
        sys.stdout.flush()
        os._exit(status)
    gc.freeze()  # so that they are not all searched once more on the way out
    sys.exit(status)


def command(arguments: Sequence[str]) -> int:
    """Do what the words after `rlrun` ask for, and return the exit status."""
    try:
        _answer(arguments)
    except InputError as error:
        return _fail(WRONG_INPUT, str(error))
    except JobsFailed as error:
        return _fail(FAILED, str(error))
    except OSError as error:
        return _fail(FAILED, _with_notes(f"{error}.", error))
    except _Terminated as error:
        return _fail(TERMINATED, _with_notes("Terminated.", error))
    except KeyboardInterrupt as error:
        return _fail(INTERRUPTED, _with_notes("Interrupted.", error))
    return DONE


def _answer(arguments: Sequence[str]) -> None:
    parser = Parser()
    flags = parser.parse_intermixed_args(arguments)
    if flags.version:
        print(f"rlrun {VERSION}")
        return
    if flags.shell_completion:
        print(shell_completion(flags.words, parser.flags))
        return
    if flags.resolve and not flags.cfg:
        raise InputError("--resolve goes with --cfg job.")
    _dispatch(flags, text=command_line(["rlrun", *arguments]))
    only_prints = flags.dry_run or flags.cfg or flags.words[:1] == ["analyze"]
    if only_prints:
        require_printed()


def _dispatch(flags: Namespace, text: str) -> None:
    """Call the command that the first word names. With none, the words are the keys of a sweep."""
    from rlrun.cli import commands, folders  # only now, so that --help answers at once

    match flags.words:
        case ["report", *words]:
            folders.report(words, flags)
        case ["rerun", *words]:
            folders.rerun(words, flags, text)
        case ["merge", *words]:
            folders.merge(words, flags, text)
        case ["analyze", *overrides]:
            commands.analyze(overrides, flags)
        case [word, *_] if "=" not in word and closest(word, COMMANDS):
            raise InputError(f"There is no command {word}. Did you mean {closest(word, COMMANDS)}?")
        case overrides:
            commands.run(overrides, flags, text)


def _with_notes(message: str, error: BaseException) -> str:
    """A message, followed by the advice that was added to the error on its way here."""
    return " ".join([message, *getattr(error, "__notes__", ())])


def _fail(status: int, message: str) -> int:
    tell(f"rlrun: {message}")
    return status


def _terminate(signal_number: int, frame: object) -> NoReturn:
    raise _Terminated
