"""A study, as its YAML file and the manifest both hold it."""

from dataclasses import dataclass, field

from rlrun.values import Values


@dataclass(frozen=True)
class Study:
    """Some sweeps, with the figures to draw of them and the numbers to expect."""

    name: str
    title: str
    about: str
    shared: Values  # the keys that all its sweeps have
    sweeps: list[Values]
    figures: dict[str, Values]  # by their names, the fields of a View
    checks: list[Values]  # the fields of a Check
    changed: list[str] = field(default_factory=list)  # the command's keys that make the numbers not comparable
