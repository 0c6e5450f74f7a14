"""The whole plan of a command, checked before any work starts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Annotated, Any, Literal

from rlrun.errors import InputError
from rlrun.experiment import limits
from rlrun.experiment.catalog import Catalog
from rlrun.experiment.job import Workshop
from rlrun.experiment.limits import refuse_over
from rlrun.experiment.options import Options, keys_of
from rlrun.experiment.part import Part, planned_part
from rlrun.experiment.resolve import Grid, Resolver, bare
from rlrun.experiment.size import Size, size_of
from rlrun.experiment.study import Study
from rlrun.files import digest
from rlrun.results.checks import Check
from rlrun.results.dataset import refuse_unknown
from rlrun.results.views import View
from rlrun.values import Range, Sweep, checked


@dataclass(frozen=True)
class Handling:
    """The keys that leave every run's numbers as they are."""

    select: Literal["auc", "final"]
    fresh_runs: Annotated[int, Range(0, limits.MOST_RUNS)] | None
    curves: Literal["auto", "all"]
    out: str | None
    threads: Annotated[int, Range(1, 1024)] | None
    shards: Annotated[int, Range(1, 10_000)] | None


class Plan:
    def __init__(self, keys: Mapping[str, Any], catalog: Catalog) -> None:
        self.catalog, self.keys = catalog, bare(keys)
        self.workshop = Workshop(Options(catalog))
        name = _single("experiment", self.keys.get("experiment"), str | None)
        self.study = Study.load(catalog, name) if name else None
        given = catalog.defaults | (self.study.shared if self.study else {}) | self.keys
        self.handling = Handling(
            **{key: _single(key, given[key], kind) for key, (kind, _) in keys_of(Handling, "").items()}
        )
        own = _without_handling(self.keys)
        requests = [_without_handling(one) for one in self.study.requests(own)] if self.study else [own]
        resolver = Resolver(self.workshop)
        grids = [grid for request in requests for grid in resolver.grids(request)]
        resolver.refuse_unused({key: None for request in (own, *requests) for key in request})
        count = sum(math.prod(map(len, grid.parameters.values())) for grid in grids)
        refuse_over(count, limits.MOST_SETTINGS, "settings", "Use a coarser grid, or several commands.")
        self.notices = resolver.notices(own)
        self.changed = self.study.changed(own) if self.study else []
        self.parts = self._parts(grids)
        self.notices = list(dict.fromkeys([*self.notices, *(one for part in self.parts for one in part.notices)]))
        self.size.refuse_if_too_large()
        self._refuse_unknown_in_study()

    @property
    def settings(self) -> int:
        return sum(len(part.settings) for part in self.parts)

    @property
    def size(self) -> Size:
        return size_of(self.parts, self.handling.curves == "all", bool(self.study))

    @property
    def csv_rows(self) -> int:
        return self.size.csv_rows

    def study_record(self) -> dict[str, Any] | None:
        return asdict(self.study) | {"changed": self.changed} if self.study else None

    def _parts(self, grids: Sequence[Grid]) -> list[Part]:
        """Sweeps that share a job become one part, which has each setting once."""
        by_job: dict[str, list[Grid]] = {}
        for grid in grids:
            by_job.setdefault(digest(repr(sorted(grid.job.config.items()))), []).append(grid)
        parts = [planned_part(self.workshop, same_job, self.handling.fresh_runs) for same_job in by_job.values()]
        return list({part.record.key: part for part in parts}.values())

    def _refuse_unknown_in_study(self) -> None:
        """A figure or check with a mistyped key would show nothing, and only after all the work."""
        if not self.study or _without_handling(self.keys).keys() - {"runs", "seed", "steps", "episodes"}:
            return  # the command may have taken away what they name
        entries: dict[str, View | Check] = {f"figure {name}": View(**one) for name, one in self.study.figures.items()}
        for place, entry in (entries | {f"check {one['name']}": Check(**one) for one in self.study.checks}).items():
            try:
                refuse_unknown([part.record for part in self.parts], entry.keys, [entry.metric] if entry.metric else [])
            except InputError as error:
                raise InputError(f"{self.study.name}, {place}: {error}") from error


def _single(key: str, value: Any, annotation: Any) -> Any:
    if isinstance(value, Sweep | list):
        raise InputError(f"{key} cannot be swept. Give it one value.")
    return checked(key, value, annotation)


def _without_handling(keys: Mapping[str, Any]) -> dict[str, Any]:
    others = ["experiment", *(part.name for part in fields(Handling))]
    return {key: value for key, value in keys.items() if key not in others}
