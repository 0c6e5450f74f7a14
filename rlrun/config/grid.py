"""A job, with the settings of its learner that one sweep asks for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rlrun.config.interpolation import Interpolation, is_interpolated
from rlrun.config.overrides import Interval
from rlrun.config.protocol import ProtocolDefaults
from rlrun.config.space import Point, Space
from rlrun.errors import InputError
from rlrun.problems.factory import Job
from rlrun.values import Array


@dataclass(frozen=True)
class Grid:
    job: Job
    settings: Array  # a row for each setting, and a column for each of the learner's parameters
    runs: int
    space: Space  # the sweep
    point: Point  # the job's place in it
    defaults: ProtocolDefaults

    @property
    def parameters(self) -> dict[str, list[float]]:
        """The values that each parameter takes. With ties or intervals, not every combination of them is a setting."""
        columns = zip(self.job.learner.keys, self.settings.T, strict=True)
        return {name: list(dict.fromkeys(column.tolist())) for name, column in columns}

    @property
    def coupled_parameters(self) -> dict[str, list[float]]:
        """The parameters that vary together, as lists of equal length."""
        names = list(self.job.learner.keys)
        coupled = self.space.ordered([name for name in names if not self.space.is_plain(name)], self.point)
        names = [name for name in names if name in coupled]
        return dict(zip(names, self.space.matrix(names, self.point).T.tolist(), strict=True))

    @property
    def formulas(self) -> dict[str, Any]:
        """The keys that follow others or are drawn, as they were written."""
        formulas = {}
        for key in self.space.keys:
            if not self.space.is_plain(key):
                written = [getattr(candidate, "source", candidate) for candidate in self.space.candidates(key)]
                formulas[key] = written[0] if len(written) == 1 else written
        return formulas

    @property
    def tied(self) -> list[str]:
        """The keys that follow others."""
        space = self.space
        return [key for key in space.keys if any(isinstance(one, Interpolation) for one in space.formulas(key))]

    @property
    def sampled(self) -> dict[str, str]:
        """The keys that a random search draws, or that follow a drawn one, and the scale of each."""
        scales = {}
        for key in self.space.keys:
            for name in self.space.ordered([key], {}):
                for formula in self.space.formulas(name):
                    if isinstance(formula, Interval):
                        scales[key] = "log" if formula.log else "linear"
        return scales


def common_value(key: str, value: Any, grids: Sequence[Grid]) -> Any:
    """The value of a key of the whole command, such as `out`. What it follows must be the same in every setting."""
    if not is_interpolated(value):
        return value
    interpolation = Interpolation(key, value, set.intersection(*(grid.space.known for grid in grids)))
    values: Point = {}
    for grid in grids:
        for point in grid.space.points(interpolation.references, grid.point):
            for followed in interpolation.references:
                if values.setdefault(followed, point[followed]) != point[followed]:
                    raise InputError(
                        f"{interpolation} follows {followed}, which has several values, but a command has one {key} "
                        f"for all its settings. Leave ${{{followed}}} out."
                    )
    return interpolation(values)
