"""Which options took each key of a command, so that none is silently dropped."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from rlrun.config.choose import MODE_NAMES
from rlrun.config.keys import AGENT_KEYS
from rlrun.config.layers import Layer, Source, group_of, merge
from rlrun.config.option import Option
from rlrun.config.options import Options
from rlrun.errors import InputError, nearest
from rlrun.job import GROUPS
from rlrun.learners.step_rules import RULE_OF_KEY
from rlrun.modes import Mode
from rlrun.values import KWARGS, KWARGS_PREFIX, Values

_OF_FILES = ("defaults", "hydra.run", "hydra.sweep", "hydra.sweeper", "hydra.launcher")  # read before the other keys
_TILE_KEYS = ("task.tilings", "task.tiles", "task.ranges")
_SEED_KEYS = {"runs": 1, "seed": 0}  # with the values that ask for nothing random


class KeyUsage:
    """Is told of each job's keys, and then judges the keys that the user gave."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._command_keys = {*options.catalog.defaults, *GROUPS} - {"modes"}
        self.known = {*self._command_keys, "samples"}  # every key that some job has
        self.referenced: set[str] = set()  # by a `${...}`, which makes any key a variable
        # For each key, the options that have it and those that lack it, such as "learner=td".
        self._takers: dict[str, list[str]] = defaultdict(list)
        self._lackers: dict[str, list[str]] = defaultdict(list)
        self._notices: list[str] = []

    def note(
        self, requested: Values, job_keys: Collection[str], chosen: Mapping[str, Option], mode: Mode, step_rule: str
    ) -> None:
        """Note which of the requested keys a job takes."""
        self.known.update(job_keys)
        owners = {group: str(option) for group, option in chosen.items()}  # whom a message names for a group's keys
        owners["agent"] = MODE_NAMES[mode]
        owners["step_rule"] = f"step_rule={step_rule}"
        for key in requested:
            if key in self._command_keys:
                continue
            group = "step_rule" if key in RULE_OF_KEY else group_of(key)
            owner = owners.get(group, owners["learner"])
            listed = self._takers[key] if key in job_keys else self._lackers[key]
            if owner not in listed:
                listed.append(owner)
        network = chosen["network"]
        if network.keys and "task.tilings" in job_keys:
            for key in _TILE_KEYS:
                if key in requested and key in job_keys:
                    self._notices.append(f"{key} has no effect with {network}, which reads the observation itself.")

    def note_seeds(self, requested: Values, taker: str | None) -> None:
        """Note which option makes a job's runs differ. For a linear learner on a series, none does."""
        for key, plain in _SEED_KEYS.items():
            if requested.get(key, plain) != plain:
                listed = self._takers[key] if taker else self._lackers[key]
                owner = taker or "a linear learner on a series"
                if owner not in listed:
                    listed.append(owner)

    def is_unused(self, key: str) -> bool:
        """Whether no job took a key, and nothing refers to it."""
        return bool(self._lackers[key]) and not self._takers[key] and key not in self.referenced

    def judge(self, sweeps: Sequence[list[Layer]]) -> list[str]:
        """Refuse a key that no job takes. Returns the notices, as for a file's key of an option that is not in use."""
        notices = list(self._notices)
        for layers in sweeps:
            for key, layer in merge(layers).origins.items():
                file = f"{layer.file}: " if layer.file else ""
                if self.is_unused(key):
                    if not _may_be_idle(key, layer, layers) or not self._exists(key):
                        raise InputError(file + self._complaint(key))
                    notices.append(f"{file}{key} has no effect, since no option in use has it.")
                elif self._takers[key] and self._lackers[key] and layer.source is not Source.STUDY:
                    takers = _names(self._takers[key])
                    notices.append(f"{key} goes to {takers} only, not to {_names(self._lackers[key])}.")
        return notices

    def _exists(self, key: str) -> bool:
        """Whether other choices would take the key."""
        return key in (*AGENT_KEYS, *RULE_OF_KEY, *_SEED_KEYS) or bool(self._options_with(key))

    def _complaint(self, key: str) -> str:
        lackers = " or ".join(self._lackers[key])
        if key in _SEED_KEYS:
            return f"{key} can have no effect: all runs of {lackers} are the same. Leave it out."
        if key == "samples":
            return "samples is the size of a random search, but no key has an interval, such as lmbda=interval(0,1)."
        as_kwarg = KWARGS_PREFIX + key.removeprefix("task.")
        if as_kwarg in self.known:
            return f"There is no key {key}. Did you mean {as_kwarg}?"
        if key in AGENT_KEYS:
            return f"{key} is for control, and this is {lackers}."
        if key in RULE_OF_KEY:
            return f"{key} belongs to step_rule={RULE_OF_KEY[key]}, and this is {lackers}."
        if owners := self._options_with(key):
            group = group_of(key)
            own = sorted(name for name in self.known - self._command_keys - {"samples"} if group_of(name) == group)
            return (
                f"{lackers} has no {key}, which belongs to {group}={' or '.join(owners)}. "
                f"Its own keys: {', '.join(own) or 'none'}."
            )
        known = sorted(self.known)
        with_a_prefix = [name for name in known if name.endswith(f".{key}")]
        return f"There is no key {key}. {nearest(with_a_prefix[0] if with_a_prefix else key, [*known, *_OF_FILES])}"

    def _options_with(self, key: str) -> list[str]:
        group = group_of(key)
        if group not in GROUPS:
            return []
        declared = KWARGS if key.startswith(KWARGS_PREFIX) else key
        return [option.name for option in self._options.all(group) if declared in option.keys_in_any_mode]


def _may_be_idle(key: str, layer: Layer, layers: Sequence[Layer]) -> bool:
    """A file may hold keys for an option that it does not choose itself, or that a stronger layer replaces."""
    if layer.source is Source.COMMAND:
        return False
    origins = merge(layers).origins
    if layer.source is Source.STUDY:  # to name any choice can take some of its sweeps away
        return any(origins[group].source is not Source.STUDY for group in GROUPS if group in origins)
    group = "task" if key.startswith("agent.") else group_of(key)
    return group not in origins or origins[group].source is not layer.source


def _names(owners: Sequence[str]) -> str:
    return ", ".join(owner.rpartition("=")[2] for owner in owners)
