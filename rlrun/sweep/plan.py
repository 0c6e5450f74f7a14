"""The whole plan of a command, checked before any work starts."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Annotated, Any, Literal

from rlrun.config import limits
from rlrun.config.files import Catalog
from rlrun.config.grid import Grid, common_value
from rlrun.config.interpolation import references
from rlrun.config.options import GROUPS, Options
from rlrun.config.request import Request
from rlrun.config.resolve import Resolver
from rlrun.config.unused import KeyUsage
from rlrun.errors import Conflict, InputError
from rlrun.files import digest
from rlrun.problems.factory import ProblemFactory
from rlrun.results.checks import Check
from rlrun.results.dataset import refuse_unknown
from rlrun.results.views import View
from rlrun.sweep.part import Part, planned_part
from rlrun.sweep.size import Size, size_of
from rlrun.values import Range, checked, keys_of

Plots = Literal["auto", False]


@dataclass(frozen=True)
class Handling:
    """The keys that leave every run's numbers as they are."""

    select: Literal["auc", "final"]
    fresh_runs: Annotated[int, Range(0, limits.MAX_RUNS)] | None
    curves: Literal["auto", "all"]
    plots: Plots
    out: str | None
    threads: Annotated[int, Range(1, 1024)] | None
    shards: Annotated[int, Range(1, 10_000)] | None


class Plan:
    def __init__(self, request: Request | Mapping[str, Any], catalog: Catalog) -> None:
        self.request = request if isinstance(request, Request) else Request.read(catalog, keywords=request)
        self.catalog, self.keys, self.study = catalog, dict(self.request.keys), self.request.study
        self.factory = ProblemFactory(Options(catalog))
        own = _without_handling(self.keys)
        sweeps = [_without_handling(one) for one in self.study.requests(own)] if self.study else [own]
        resolver = Resolver(self.factory, constants=self.request.constants)
        self._gave_way: list[str] = []
        while True:
            grids = [grid for sweep in sweeps for grid in resolver.grids(sweep)]
            self.handling = self._handling(grids, resolver.usage)
            unused = self._unused(sweeps, resolver.usage)
            parts = self._parts(grids)
            if parts is not None:
                break
            resolver.start_again()
        self.notices = [*self.request.notices, *self._gave_way, *resolver.usage.notices(own), *unused]
        self.changed = self.study.changed(own) if self.study else []
        self.parts: list[Part] = parts
        self.notices += self._missing_metrics()
        self.notices = list(dict.fromkeys([*self.notices, *(one for part in self.parts for one in part.notices)]))
        self.size.refuse_if_too_large()
        self._refuse_unknown_in_study()
        self._refuse_ranking_without_direction()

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

    def _handling(self, grids: Sequence[Grid], usage: KeyUsage) -> Handling:
        given = self.catalog.defaults | (self.study.shared if self.study else {}) | self.keys
        values = {}
        for name, key in keys_of(Handling, "").items():
            if isinstance(given[name], list):
                raise InputError(f"{name} cannot be swept. Give it one value.")
            if self.study and any(name in sweep for sweep in self.study.sweeps):
                path = self.catalog.path("experiment", self.study.name)
                raise InputError(f"{path}: {name} belongs to the whole study. Move it from its sweep to `shared`.")
            values[name] = checked(name, common_value(name, given[name], grids), key.annotation)
            usage.referenced.update(references(given[name]))
        return Handling(**values)

    def _unused(self, sweeps: Sequence[Mapping[str, Any]], usage: KeyUsage) -> list[str]:
        """Refuses a key that no job takes. A file's key for an option that is not in use gets a notice instead."""
        files, optional, notices = dict(self.request.files), set(self.request.optional), []
        if self.study:
            studys = {key for sweep in sweeps for key in sweep} - self.keys.keys()
            files |= dict.fromkeys(studys, self.catalog.path("experiment", self.study.name))
            if self.keys.keys() & set(GROUPS):
                optional |= studys
        for key in dict.fromkeys(key for keys in (self.keys, *sweeps) for key in keys):
            if not usage.is_unused(key):
                continue
            source = f"{files[key]}: " if key in files else ""
            if key not in optional or not usage.exists(key):
                raise InputError(source + usage.complaint(key))
            notices.append(f"{source}{key} has no effect, since no option in use has it.")
            self.keys.pop(key, None)
        return notices

    def _parts(self, grids: Sequence[Grid]) -> list[Part] | None:
        """Sweeps that share a job become one part, which has each setting once.

        None where a default had to give way, as the grids must then be made again.
        """
        by_job: dict[str, list[Grid]] = {}
        for grid in grids:
            by_job.setdefault(digest(repr(sorted(grid.job.config.items()))), []).append(grid)
        parts = {}
        for same_job in by_job.values():
            try:
                part = planned_part(self.factory, same_job, self.handling.fresh_runs)
            except Conflict as conflict:
                self._give_way(conflict, same_job)
                return None
            parts[part.record.key] = part
        return list(parts.values())

    def _give_way(self, conflict: Conflict, grids: Sequence[Grid]) -> None:
        withdrawn: dict[str, Any] = {}
        for defaults in dict.fromkeys(grid.defaults for grid in grids):
            withdrawn |= defaults.give_way(conflict)
        if not withdrawn:
            raise conflict
        job = grids[0].job
        keys = ", ".join(f"{key}={value}" for key, value in withdrawn.items())
        self._gave_way.append(f"{conflict.reason} So {job.learner} on {job.task} runs without these defaults: {keys}.")

    def _missing_metrics(self) -> list[str]:
        """Refuses a metric that no job has. One that only some lack, such as a learner's own, gets a notice."""
        had, notices = {name for part in self.parts for name in part.record.metrics}, []
        for part in self.parts:
            for name, complaint in part.unknown_metrics.items():
                if name not in had:
                    raise InputError(complaint)
                notices.append(f"There is no {name} for {part.job.learner} on {part.job.task}.")
        return notices

    def _refuse_ranking_without_direction(self) -> None:
        for part in self.parts:
            name, facts = next(iter(part.record.metrics.items()))
            if facts["higher_is_better"] is None and self.settings > 1:
                raise InputError(
                    f"{name} cannot rank the settings, as the rewards of {part.job.task} do not say whether more or "
                    f"less is better. The first metric ranks, so use 'metrics=[return,{name}]'."
                )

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


def _without_handling(keys: Mapping[str, Any]) -> dict[str, Any]:
    others = ["experiment", *(part.name for part in fields(Handling))]
    return {key: value for key, value in keys.items() if key not in others}
