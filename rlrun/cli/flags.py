"""The command line's flags, and the text of `rlrun --help`."""

import argparse
import textwrap
from difflib import get_close_matches
from functools import partial
from typing import NoReturn

from rlrun.cli.layout import WIDTH
from rlrun.cli.streams import require_printed
from rlrun.errors import InputError
from rlrun.files import CONFIG_FOLDER

COMMANDS = ("report", "rerun", "merge", "analyze")
CONFIG_DIR_FLAGS = ("-cd", "--config-dir", "-cp", "--config-path")
CONFIG_NAME_FLAGS = ("-cn", "--config-name")
CFG_FLAGS = ("-c", "--cfg")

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
  rlrun report outputs/mine plots=all                    redraw the report, with every figure
  rlrun rerun outputs/mine out=outputs/again             repeat the work, running its kept code
  rlrun merge outputs/a outputs/b out=outputs/both       join folders"""

_KEYS = """keys:
  alpha, lmbda, ...        a learner's parameter: 0.1, 2**-7, [0.1,0.2] or 2**-10..2**-3
                           '${alpha}' follows another key
                           interval(0,1) with samples=50 is a random search
  task.*, exploration.*, target.*, network.*, agent.*    --cfg job lists them, with their values
  runs, steps, episodes, seed, every, metrics   by default the task's published protocol
  out                      the results folder; give the same one again to resume or widen a sweep
  select, threads, curves, hydra/launcher"""


class Parser(argparse.ArgumentParser):
    """Reads the flags, and leaves all else in `words`. A mistake raises InputError."""

    def __init__(self) -> None:
        formatter = partial(argparse.RawDescriptionHelpFormatter, width=WIDTH)
        super().__init__("rlrun", _USAGE, _FIRST_STEPS, formatter_class=formatter, allow_abbrev=False)
        self.add_argument("words", nargs="*", help=argparse.SUPPRESS)
        self._add_switch("-m", "--multirun", help="allow Hydra's sweeps: a,b range() glob() interval()")
        self._add_switch("--dry-run", help="print the plan and its size, and run nothing")
        self.add_argument(*CFG_FLAGS, choices=["job"], help="print each job's config, and run nothing")
        self._add_switch("--resolve", help="with --cfg, give values for ${...} and intervals")
        self.add_argument(
            *CONFIG_DIR_FLAGS, action="append", default=[], metavar="DIR", help="look here for configs first"
        )
        self.add_argument(
            *CONFIG_NAME_FLAGS, default="config", metavar="NAME", help="start from NAME.yaml in a --config-dir"
        )
        self._add_switch("-sc", "--shell-completion", help='tab completion: eval "$(rlrun -sc install=bash)"')
        self._add_switch("--version", help="print the version")

    @property
    def flags(self) -> list[str]:
        """All the flags that it knows, short and long."""
        return list(self._option_string_actions)

    def format_help(self) -> str:
        """Return argparse's help, followed by the built-in choices and the main keys."""
        choices = ""
        for group in ("task", "learner", "exploration", "target", "network", "experiment"):
            names = ", ".join(sorted(path.stem for path in (CONFIG_FOLDER / group).glob("*.yaml")))
            choices += textwrap.fill(names, WIDTH, initial_indent=f"  {group:13}", subsequent_indent=" " * 15) + "\n"
        return f"{super().format_help()}\nchoices:\n{choices}\n{_KEYS}\n"

    def exit(self, status: int = 0, message: str | None = None) -> NoReturn:
        """End the program after --help, unless that could not be printed."""
        require_printed()
        super().exit(status, message)

    def error(self, message: str) -> NoReturn:
        """Raise argparse's complaint as an InputError, with advice if it is about an unknown flag."""
        if not message.startswith("unrecognized arguments: -"):
            raise InputError(f"{message[0].upper()}{message[1:]}. See rlrun --help.")
        flag = message.split()[2]
        name = flag.lstrip("-").partition("=")[0]
        long_names = [known.removeprefix("--") for known in self.flags if known.startswith("--")]
        close = get_close_matches(name, long_names, n=1)
        if close:
            raise InputError(f"There is no flag {flag}. Did you mean --{close[0]}?")
        raise InputError(f"There is no flag {flag}. Keys take no dashes: write {name}=VALUE.")

    def _add_switch(self, *names: str, help: str) -> None:
        self.add_argument(*names, action="store_true", help=help)
