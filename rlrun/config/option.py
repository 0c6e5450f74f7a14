"""One option of a config group, such as learner=gtd, and the parts of a YAML file that all groups have."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from rlrun.config.layers import Layer
from rlrun.errors import InputError, nearest
from rlrun.files import CONFIG_FOLDER
from rlrun.job import Choice
from rlrun.modes import Mode
from rlrun.provenance.code import Code
from rlrun.values import Key, Value, Values, checked


@dataclass(frozen=True)
class Option:
    """What an option's file and its function say together."""

    group: str
    name: str
    path: Path  # of its YAML file, or of the Python file of a function that has none
    choice: Choice  # what a job keeps of it
    keys: dict[str, Key]  # by their full names, such as task.gamma
    layers: list[Layer]  # the values that its file gives those keys
    modes: tuple[Mode, ...]  # the ways of learning that it fits
    prefers: Mode | None = None  # the one to take, where the other choices leave that open
    protocol: Values = field(default_factory=dict)  # of a task, a network or a learner
    off_policy: bool = False  # an actor that by default follows the task's behaviour
    by_mode: Mapping[Mode, "Option"] = field(default_factory=dict)  # where a learner has a section for a mode

    def __str__(self) -> str:
        return f"{self.group}={self.name}"

    def in_mode(self, mode: Mode) -> "Option":
        """The option as one way of learning has it."""
        return self.by_mode.get(mode, self)

    @property
    def keys_in_any_mode(self) -> dict[str, Key]:
        """Its keys, with those that only some ways of learning have."""
        keys: dict[str, Key] = {}
        for form in (*self.by_mode.values(), self):
            keys |= form.keys
        return keys

    @property
    def is_users(self) -> bool:
        """Whether its file is the user's, and not one of rlrun's own."""
        return bool(self.choice.users_file)


@dataclass(frozen=True)
class OptionFile:
    """The content of an option's YAML file. Each reading method checks its part, and names the file in any error."""

    group: str
    name: str
    path: Path
    content: Values

    def error(self, complaint: str) -> InputError:
        """An error in this file."""
        return InputError(f"{self.path}: {complaint}")

    def read(self, key: str, annotation: Value, default: Value = None) -> Value:
        """The value of one of the file's own keys, such as `refuses`."""
        if key not in self.content:
            return default
        return checked(f"{self.path}: {key}", self.content[key], annotation)

    def mapping(self, key: str) -> Values:
        """A section that holds keys and their values."""
        value = self.content.get(key) or {}
        if not isinstance(value, dict):
            raise self.error(f"{key} must hold keys and their values.")
        return value

    def reference(self, key: str, code: Code) -> str:
        """The function that a key names. The path of a Python file counts from this file."""
        reference = self.content.get(key)
        if isinstance(reference, str) and reference in code.objects:
            return reference
        if not isinstance(reference, str) or "." not in reference.strip("."):
            raise InputError(f"{self.path} must name its function, as in `{key}: my_file.py:my_function`.")
        if ".py:" not in reference:
            return reference
        stem, _, name = reference.partition(".py:")
        python_file = (self.path.parent / f"{stem}.py").resolve()
        return f"{python_file}:{name}"

    def choice(self, function: str) -> Choice:
        """The part of a Choice that all groups have."""
        users_file = "" if self.path.is_relative_to(CONFIG_FOLDER) else str(self.path)
        return Choice(str(self.content.get("label", self.name)), function, users_file)

    def modes(self) -> tuple[Mode, ...]:
        """The ways of learning that the file lists. By default that is prediction alone."""
        names = self.read("modes", list[str], default=[Mode.PREDICTION])
        for name in names:
            if name not in list(Mode):
                raise self.error(f"there is no mode {name}. {nearest(name, Mode)}")
        return tuple(Mode(name) for name in names)

    def prefers(self, modes: tuple[Mode, ...]) -> Mode | None:
        """The way of learning that the file prefers, if it has one."""
        name = self.content.get("prefers")
        if name is None:
            return None
        if name not in modes:
            raise self.error(f"prefers must be one of its modes: {', '.join(modes)}.")
        return Mode(name)
