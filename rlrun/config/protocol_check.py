"""Refuses a key or a section of a protocol that could have no effect in any command."""

from collections.abc import Iterator, Sequence

from rlrun.config.interpolation import references
from rlrun.config.keys import common_keys
from rlrun.config.layers import group_of, merge
from rlrun.config.option import Option
from rlrun.config.options import COMMON_TASK_KEYS, Options
from rlrun.config.protocol import Section, sections_of
from rlrun.errors import InputError, nearest
from rlrun.job import GROUPS
from rlrun.learners.step_rules import RULE_OF_KEY
from rlrun.modes import Mode
from rlrun.values import KWARGS, KWARGS_PREFIX, kind_of

_CHOSEN_GROUPS = [group for group in GROUPS if group != "task"]  # those that a protocol can choose from


class ProtocolCheck:
    """The check of one task's, network's or learner's protocol."""

    def __init__(self, owner: Option, modes: Sequence[Mode], options: Options) -> None:
        """`modes` are the ways of learning that the task was built for."""
        self._owner = owner
        self._modes = modes
        self._options = options
        self._sections = sections_of(owner)
        signature = {name: key.default for name, key in owner.keys.items()}
        self._defaults = signature | merge(owner.layers).values
        # Any key that a `${...}` refers to is allowed, as a variable.
        self._variables = references([self._defaults, *(section.values for section in self._sections)])

    def run(self) -> None:
        """Raise an InputError that names the section, for the first mistake."""
        for section in self._sections:
            try:
                self._check(section)
            except InputError as error:
                raise InputError(f"{section.place(self._owner)}: {error}") from error

    def _check(self, section: Section) -> None:
        option = None  # the one that the section is for
        modes = self._possible_modes()
        for name in section.names:
            if "=" not in name:
                modes = [mode for mode in modes if mode == name]
            elif not name.startswith("task."):
                option = self._option(name)
                modes = [mode for mode in modes if mode in option.modes]
        if not modes:
            raise InputError(f"this section can never apply, since the task is for {' or '.join(self._modes)}.")

        for key, value in section.values.items():
            if self._owner.group == "learner" and key in ("learner", "network"):
                raise InputError(f"a learner's protocol cannot choose the {key}, which is chosen before it is read.")
            if key in _CHOSEN_GROUPS and _can_choose(section, key):
                self._options.catalog.path(key, value)  # refuses a name that is no option
            elif key not in self._variables and key not in self._usable_keys(key, option, modes):
                raise InputError(self._complaint(key, option, modes))

    def _possible_modes(self) -> Sequence[Mode]:
        """A task that is told a path, an id or a flag may be of any kind. Numbers change only its size or its odds."""
        for name, key in self._owner.keys.items():
            is_number = kind_of(key.annotation) in (int, float) or type(self._defaults[name]) in (int, float)
            if name not in COMMON_TASK_KEYS and not is_number:
                return list(Mode)
        return self._modes

    def _option(self, section_name: str) -> Option:
        group, _, name = section_name.partition("=")
        if group not in _CHOSEN_GROUPS:
            raise InputError(f"a section cannot be for {group}. {nearest(group, _CHOSEN_GROUPS)}")
        return self._options.get(group, name)

    def _usable_keys(self, wanted: str, option: Option | None, modes: Sequence[Mode]) -> Iterator[str]:
        """One by one, so that options are read only until the wanted key is found."""
        for mode in modes:
            yield from common_keys(mode)
        yield from RULE_OF_KEY
        yield "samples"
        yield from self._owner.keys
        if wanted.startswith(KWARGS_PREFIX) and KWARGS in self._owner.keys:
            yield wanted
        group = group_of(wanted)
        if option and option.group == group:
            yield from option.keys_in_any_mode
        elif group in _CHOSEN_GROUPS:
            for other in self._options.all(group):
                if set(other.modes) & set(modes):
                    yield from other.keys_in_any_mode

    def _complaint(self, key: str, option: Option | None, modes: Sequence[Mode]) -> str:
        catalog = self._options.catalog
        if key in _CHOSEN_GROUPS:
            return f"{key} is chosen in the section of a way of learning, as in `{modes[0]}: {{{key}: ...}}`."
        if key in catalog.defaults:
            return f"{key} belongs to the whole command. Give it there, or in an experiment's file."
        usable = list(self._usable_keys(key, option, modes))
        group = group_of(key)
        is_known_group = group == "agent" or any(known.startswith(f"{group}.") for known in usable)
        if "." in key and not is_known_group:  # a misspelt section looks like a group of keys
            names = [*Mode, *GROUPS, "agent"]
            for chosen in _CHOSEN_GROUPS:
                names += [f"{chosen}={name}" for name in catalog.names(chosen)]
            return f"there is no section {group} here. {nearest(group, names)}"
        with_a_prefix = [known for known in usable if known.endswith(f".{key}")]
        return f"there is no key {key} here. {nearest(with_a_prefix[0] if with_a_prefix else key, usable)}"


def _can_choose(section: Section, group: str) -> bool:
    """Only the section of a way of learning can choose an option. For all but a network, it may be of one network."""
    names = section.names
    if group != "network":
        names = tuple(name for name in names if not name.startswith("network="))
    return len(names) == 1 and "=" not in names[0]
