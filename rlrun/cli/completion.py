"""Tab completion, by Hydra's `-sc` flag. It runs at each press of the key, so it imports only what the word needs."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args, get_origin

import yaml

from rlrun.cli.flags import CFG_FLAGS, COMMANDS, CONFIG_DIR_FLAGS, CONFIG_NAME_FLAGS
from rlrun.errors import InputError
from rlrun.files import CONFIG_FOLDER

if TYPE_CHECKING:
    from rlrun.values import Key

# bash ends a word at =, and so wants only what comes after it. With no candidate, each shell completes a file's name.
_INSTALL = {
    "bash": """_rlrun_complete() {
    COMPREPLY=($(COMP_LINE="${COMP_LINE:0:$COMP_POINT}" "$1" -sc query=bash))
    if [[ ${#COMPREPLY[@]} == 1 && $COMPREPLY != *[=.] ]]; then COMPREPLY[0]+=" "; fi
    if [[ $COMP_WORDBREAKS == *=* && ${COMP_LINE:0:$COMP_POINT} =~ =[^\\ ]*$ ]]; then
        COMPREPLY=("${COMPREPLY[@]#*=}")
    fi
}
complete -o nospace -o default -F _rlrun_complete rlrun""",
    "zsh": """_rlrun_complete() {
    local -a found
    found=(${(f)"$(COMP_LINE="${words[1,CURRENT]}" $words[1] -sc query=zsh)"})
    if (( $#found )); then
        compadd -Q -S '' -- ${(M)found:#*[=.]}
        compadd -Q -- ${found:#*[=.]}
    else
        compset -P '*='
        _files
    fi
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit; }
compdef _rlrun_complete rlrun""",
    "fish": "complete -c rlrun -a '(env COMP_LINE=(commandline -cp) rlrun -sc query=fish)'",
}
_UNINSTALL = {
    "bash": "complete -r rlrun; unset -f _rlrun_complete",
    "zsh": "compdef -d rlrun; unfunction _rlrun_complete",
    "fish": "complete -e -c rlrun",
}
_HYDRA_KEYS = ("hydra/launcher", "hydra.run.dir", "hydra.sweep.dir")
_LAUNCHERS = ("basic", "joblib", "submitit_local", "submitit_slurm")
_CONFIG_DIR = re.compile(rf"\s(?:{'|'.join(CONFIG_DIR_FLAGS)})[\s=]+(\S+)\s")  # its group is the folder
# A parameter's default is a number, a power or an interpolation, unlike a label or a function's name.
_PARAMETER_DEFAULT = re.compile(r"[-\d$]")


def shell_completion(words: Sequence[str], flags: Sequence[str]) -> str:
    """Return what `rlrun -sc install=bash`, `uninstall=bash` or `query=bash` prints. `flags` are all of rlrun's."""
    action, _, shell = " ".join(words).partition("=")
    if shell not in _INSTALL or action not in ("install", "uninstall", "query"):
        raise InputError('For tab completion, run: eval "$(rlrun -sc install=bash)". It also knows zsh and fish.')
    if action == "install":
        return _INSTALL[shell]
    if action == "uninstall":
        return _UNINSTALL[shell]
    line = _Line(os.environ.get("COMP_LINE", "rlrun "))
    matches = {candidate for candidate in line.candidates(flags) if candidate.startswith(line.word)}
    return "\n".join(sorted(matches))


class _Line:
    """A command line, up to the cursor."""

    def __init__(self, text: str) -> None:
        if " " not in text:
            text += " "
        words = re.split(r"\s+", text)
        self.word = words[-1]  # the one that is being typed
        self._earlier_words = words[1:-1]

        named_folders = [Path(name.strip("'\"")).expanduser() for name in _CONFIG_DIR.findall(text)]
        self._user_folders = [folder for folder in named_folders if folder.is_dir()]
        self._folders = [*self._user_folders, CONFIG_FOLDER]
        self._defaults = _read_yaml(CONFIG_FOLDER / "config.yaml")
        self._groups = [path.name for path in CONFIG_FOLDER.iterdir() if any(path.glob("*.yaml"))]

    def candidates(self, flags: Sequence[str]) -> list[str]:
        """Return the words that could stand at the cursor. With none, the shell completes the name of a file."""
        if self._earlier_words:
            first_word = self._earlier_words[0]
            previous_word = self._earlier_words[-1]
            if previous_word in CONFIG_NAME_FLAGS:
                return self._options("")
            if previous_word in CFG_FLAGS:
                return ["job"]
            takes_folders = first_word in COMMANDS and first_word != "analyze"
            if takes_folders or previous_word in CONFIG_DIR_FLAGS:
                return []
        if self.word.startswith("-"):
            return list(flags)

        override = self.word.lstrip("+")
        pluses = self.word.removesuffix(override)
        key, equals, value = override.partition("=")
        if equals:
            earlier_values = value[: value.rfind(",") + 1]  # of a sweep
            return [f"{pluses}{key}={earlier_values}{choice}" for choice in self._values(key)]
        found = [pluses + name for name in self._keys(key)]
        if not self._earlier_words:
            found += COMMANDS
        return found

    def _keys(self, start: str) -> list[str]:
        """The keys, each with its =, for a word that begins like this. A group's own keys wait for its dot."""
        group, dot, _ = start.partition(".")
        if dot and group not in ("learner", "hydra"):
            return [f"{key}=" for key in self._declared_keys(group)]
        parameters = self._parameters()
        keys = [*(self._defaults.keys() - {"modes"}), "samples", *self._groups, *_HYDRA_KEYS, *parameters]
        if dot:
            keys += [f"learner.{name}" for name in parameters]
        prefixes = [f"{name}." for name in (*self._groups, "agent") if name not in ("learner", "experiment")]
        return [f"{key}=" for key in keys] + prefixes

    def _values(self, key: str) -> list[str]:
        """The values of a key, if it has only a few."""
        if key == "hydra/launcher":
            return [*_LAUNCHERS, *self._options(key)]
        if key in self._groups:
            return self._options(key)
        if "." not in key and not isinstance(self._defaults.get(key), str):  # a number or a folder
            return []
        declared = self._declared_keys(key.rpartition(".")[0])
        if key not in declared:
            return []
        annotation = declared[key].annotation
        alternatives = [annotation, *get_args(annotation)]
        if bool in alternatives:
            return ["false", "true"]
        values: list[str] = []
        for alternative in alternatives:
            if get_origin(alternative) is Literal:
                values += [str(choice).lower() for choice in get_args(alternative)]
        return values

    def _options(self, group: str) -> list[str]:
        """The names of a group's YAML files."""
        names = []
        for folder in self._folders:
            names += [path.stem for path in (folder / group).glob("[!.]*.yaml")]
        return names

    def _chosen(self, group: str) -> list[str]:
        """The group's options that the line names, or else all that it might come to."""
        named = []
        for word in self._earlier_words:
            key, _, value = word.lstrip("+").partition("=")
            if key == group:
                named += re.findall(r"[\w-]+", value)
        options = self._options(group)
        chosen = [name for name in named if name in options]
        return chosen or options

    def _parameters(self) -> list[str]:
        """The parameters of the chosen learners, from their YAML files alone."""
        parameters = []
        for name in self._chosen("learner"):
            for key, value in self._learner_file(name).items():
                if _PARAMETER_DEFAULT.match(str(value)):
                    parameters.append(key)
        return parameters

    def _learner_file(self, name: str) -> dict[str, object]:
        for folder in self._folders:
            with suppress(OSError, yaml.YAMLError, TypeError, ValueError):
                return _read_yaml(folder / "learner" / f"{name}.yaml")
        return {}

    def _declared_keys(self, group: str) -> dict[str, "Key"]:
        """A group's keys, or the top-level ones for "". Only the code knows these, and it takes longer to load."""
        from rlrun.config.files import Catalog
        from rlrun.config.keys import AGENT_KEYS, RUN_KEYS
        from rlrun.config.options import Options
        from rlrun.config.output import OUTPUT_KEYS
        from rlrun.job import GROUPS

        if not group:
            return RUN_KEYS | OUTPUT_KEYS
        if group not in GROUPS:
            return AGENT_KEYS
        options = Options(Catalog(self._user_folders))
        keys: dict[str, Key] = {}
        for name in self._chosen(group):
            with suppress(InputError):
                keys |= options.get(group, name).keys
        return keys


def _read_yaml(path: Path) -> dict[str, object]:
    return dict(yaml.load(path.read_bytes(), yaml.CSafeLoader))
