"""What the YAML file of an exploration or a target says beside its keys' defaults."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from rlrun.exploration.contract import ExplorationDefinition
from rlrun.targets.contract import Policy, TargetDefinition
from rlrun.values import checked

TRAITS: dict[str, dict[str, Any]] = {
    "exploration": {"continuous": str, "scheduled": list[str], "fixed": dict[str, float]},
    "target": {"learns_about": Policy},
}


@dataclass(frozen=True)
class Traits:
    declared: tuple[str, ...] = ()  # the keys that it gives defaults to
    continuous: str | None = None  # the function for continuous actions, if that is another one
    scheduled: list[str] = field(default_factory=list)
    fixed: dict[str, float] = field(default_factory=dict)
    learns_about: str | None = None

    @classmethod
    def read(cls, group: str, config: Mapping[str, Any]) -> "Traits":
        given = {key: checked(key, config[key], kind) for key, kind in TRAITS[group].items() if key in config}
        return cls(declared=tuple(config), **given)

    def exploration(self, reference: Any, load: Callable[[Any], Any]) -> ExplorationDefinition:
        functions = [load(one) for one in (reference, self.continuous) if one]
        return ExplorationDefinition(functions, self.declared, self.scheduled, self.fixed)

    def target(self, reference: Any, load: Callable[[Any], Any]) -> TargetDefinition:
        return TargetDefinition(load(reference), self.declared, self.learns_about)
