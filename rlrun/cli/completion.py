"""Tab completion, by Hydra's `-sc` flag. It runs at each press of the key, so it imports only what the word needs."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import yaml

from rlrun.errors import InputError
from rlrun.files import CONFIG_FOLDER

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


def shell_completion(words: Sequence[str], flags: Sequence[str], commands: Sequence[str]) -> str:
    """What `rlrun -sc install=bash`, `uninstall=bash` or `query=bash` prints."""
    action, _, shell = " ".join(words).partition("=")
    if shell not in _INSTALL or action not in ("install", "uninstall", "query"):
        raise InputError('For tab completion, run: eval "$(rlrun -sc install=bash)". It also knows zsh and fish.')
    if action == "install":
        return _INSTALL[shell]
    if action == "uninstall":
        return _UNINSTALL[shell]
    line = _Line(os.environ.get("COMP_LINE", "rlrun "))
    return "\n".join(sorted({one for one in line.candidates(flags, commands) if one.startswith(line.word)}))


class _Line:
    """A command line, up to the cursor."""

    def __init__(self, text: str) -> None:
        _, *self.before, self.word = re.split(r"\s+", text if " " in text else f"{text} ")
        named = re.findall(r"\s(?:-cd|--config-dir|-cp|--config-path)[\s=]+(\S+)\s", text)
        self.user_folders = [folder for name in named if (folder := Path(name.strip("'\"")).expanduser()).is_dir()]
        self.folders = [*self.user_folders, CONFIG_FOLDER]
        self.defaults = yaml.load((CONFIG_FOLDER / "config.yaml").read_bytes(), yaml.CSafeLoader)
        self.groups = [path.name for path in CONFIG_FOLDER.iterdir() if any(path.glob("*.yaml"))]

    def candidates(self, flags: Sequence[str], commands: Sequence[str]) -> list[str]:
        previous = self.before[-1] if self.before else ""
        if previous in ("-cn", "--config-name"):
            return self._options("")
        if previous in ("-c", "--cfg"):
            return ["job"]
        names_folder = self.before and self.before[0] in commands and self.before[0] != "analyze"
        if names_folder or previous in ("-cd", "--config-dir", "-cp", "--config-path"):
            return []
        if self.word.startswith("-"):
            return list(flags)
        plus = re.match(r"\+*", self.word)[0]  # type: ignore[index]
        key, equals, value = self.word.removeprefix(plus).partition("=")
        if equals:
            earlier = value[: value.rfind(",") + 1]  # of a sweep
            return [f"{plus}{key}={earlier}{choice}" for choice in self._values(key)]
        return [*(plus + name for name in self._keys(key)), *([] if self.before else commands)]

    def _options(self, group: str) -> list[str]:
        return [path.stem for folder in self.folders for path in (folder / group).glob("*.yaml")]

    def _chosen(self, group: str) -> list[str]:
        """The group's options that the line names, or else all that it might come to."""
        named = [word.partition("=")[2] for word in self.before if word.lstrip("+").startswith(f"{group}=")]
        options = self._options(group)
        return [name for names in named for name in re.findall(r"[\w-]+", names) if name in options] or options

    def _read(self, config: str) -> dict[str, Any]:
        for folder in self.folders:
            with suppress(OSError, yaml.YAMLError, TypeError, ValueError):
                return dict(yaml.load((folder / f"{config}.yaml").read_bytes(), yaml.CSafeLoader))
        return {}

    def _keys(self, start: str) -> list[str]:
        group, dot, _ = start.partition(".")
        if dot and group not in ("learner", "hydra"):
            return [f"{key}=" for key in self._declared_keys(group)]
        # A parameter's default is a number, a power or an interpolation, unlike a label or a function's name.
        files = [self._read(f"learner/{name}") for name in self._chosen("learner")]
        parameters = [key for file in files for key, value in file.items() if re.match(r"[-\d$]", str(value))]
        keys = [*(self.defaults.keys() - {"modes"}), "samples", *self.groups, *_HYDRA_KEYS, *parameters]
        if dot:
            keys += [f"learner.{name}" for name in parameters]
        prefixes = [f"{group}." for group in (*self.groups, "agent") if group not in ("learner", "experiment")]
        return [*(f"{key}=" for key in keys), *prefixes]

    def _values(self, key: str) -> list[str]:
        if key == "hydra/launcher":
            return [*_LAUNCHERS, *self._options(key)]
        if key in self.groups:
            return self._options(key)
        if "." not in key and not isinstance(self.defaults.get(key), str):  # a number or a folder
            return []
        declared = self._declared_keys(key.rpartition(".")[0]).get(key)
        kinds = [declared.annotation, *get_args(declared.annotation)] if declared else []
        if bool in kinds:
            return ["false", "true"]
        return [str(choice) for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind)]

    def _declared_keys(self, group: str) -> dict[str, Any]:
        """The keys that only the code knows, which takes longer to load."""
        from rlrun.config.files import Catalog
        from rlrun.config.keys import AGENT_KEYS, RUN_KEYS
        from rlrun.config.options import Options
        from rlrun.config.output import OUTPUT_KEYS
        from rlrun.job import GROUPS

        if not group:
            return RUN_KEYS | OUTPUT_KEYS
        if group not in GROUPS:
            return AGENT_KEYS
        options, keys = Options(Catalog(self.user_folders)), dict[str, Any]()
        for name in self._chosen(group):
            with suppress(InputError):
                keys |= options.get(group, name).keys
        return keys
