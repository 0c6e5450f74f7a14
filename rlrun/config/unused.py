"""Which options took each key of a command, so that none is silently dropped."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from rlrun.config.layers import group_of
from rlrun.config.options import GROUPS, Option, Options
from rlrun.errors import InputError, nearest
from rlrun.learners.step_rules import RULE_OF_KEY
from rlrun.training.control.options import AgentOptions
from rlrun.values import KWARGS, KWARGS_PREFIX, keys_of

_OF_FILES = ("defaults", "hydra.run", "hydra.sweep", "hydra.sweeper", "hydra.launcher")  # read before the other keys
_TILE_KEYS = ("task.tilings", "task.tiles", "task.ranges")


class KeyUsage:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._command_keys = {*options.catalog.defaults, *GROUPS} - {"modes"}
        self.known = {*self._command_keys, "samples"}
        self.referenced: set[str] = set()  # by a `${...}`, which makes any key a variable
        # For each key, the options that have it and those that lack it. The dicts are ordered sets.
        self._takers: dict[str, dict[str, None]] = defaultdict(dict)
        self._lackers: dict[str, dict[str, None]] = defaultdict(dict)
        self._idle: dict[str, None] = {}

    def note(self, given: Iterable[str], job_keys: Collection[str], owners: Mapping[str, object]) -> None:
        """`owners` names the job's option in each group, and its step rule."""
        self.known.update(job_keys)
        for key in given:
            if key not in self._command_keys:
                owner = str(owners.get("step_rule" if key in RULE_OF_KEY else group_of(key), owners["learner"]))
                by_key = self._takers if key in job_keys else self._lackers
                by_key[key][owner] = None

    def note_tiles(self, given: Mapping[str, object], task: Option, network: Option) -> None:
        if network.keys and "task.tilings" in task.keys:
            for key in (key for key in _TILE_KEYS if key in given and key in task.keys):
                self._idle[f"{key} has no effect with {network}, which reads the observation itself."] = None

    def is_unused(self, key: str) -> bool:
        return bool(self._lackers.get(key)) and not self._takers.get(key) and key not in self.referenced

    def exists(self, key: str) -> bool:
        """Whether other choices would take the key."""
        return key in keys_of(AgentOptions, "agent.") or key in RULE_OF_KEY or bool(self._owners(key))

    def refuse_unused(self, keys: Iterable[str]) -> None:
        for key in keys:
            if self.is_unused(key):
                raise InputError(self.complaint(key))

    def complaint(self, key: str) -> str:
        group, lackers = group_of(key), " or ".join(self._lackers[key])
        if key == "samples":
            return "samples is the size of a random search, but no key has an interval, such as lmbda=interval(0,1)."
        if (argument := KWARGS_PREFIX + key.removeprefix("task.")) in self.known:
            return f"There is no key {key}. Did you mean {argument}?"
        if key in keys_of(AgentOptions, "agent."):
            return f"{key} is for control, and this is {lackers}."
        if key in RULE_OF_KEY:
            return f"{key} belongs to step_rule={RULE_OF_KEY[key]}, and this is {lackers}."
        if owners := self._owners(key):
            own = sorted(name for name in self.known - self._command_keys - {"samples"} if group_of(name) == group)
            return (
                f"{lackers} has no {key}, which belongs to {group}={' or '.join(owners)}. "
                f"Its own keys: {', '.join(own) or 'none'}."
            )
        known = sorted(self.known)
        prefixed = [name for name in known if name.endswith(f".{key}")]
        return f"There is no key {key}. {nearest((prefixed or [key])[0], [*known, *_OF_FILES])}"

    def _owners(self, key: str) -> list[str]:
        group, declared = group_of(key), KWARGS if key.startswith(KWARGS_PREFIX) else key
        if group not in GROUPS:
            return []
        return [option.name for option in self._options.all(group) if declared in option.keys_in_any_mode]

    def notices(self, keys: Iterable[str]) -> list[str]:
        return list(self._idle) + [
            f"{key} goes to {_listed(self._takers[key])} only, not to {_listed(self._lackers[key])}."
            for key in keys
            if self._takers.get(key) and self._lackers.get(key)
        ]


def _listed(owners: Iterable[str]) -> str:
    return ", ".join(owner.rpartition("=")[2] for owner in owners)
