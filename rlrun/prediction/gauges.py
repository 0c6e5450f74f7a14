"""The lane kernels of prediction: a learner's update, with the measuring of errors built into it.

Each question has a gauge: rows that follow its state in the tile's memory. Just before its weights move, their errors
are added to the gauge, times the ticks that they held for. Measuring the old weights lets the CPU overlap the two jobs.
"""

from functools import lru_cache
from typing import NamedTuple

from rlrun.engine.lanes import lane_kernel
from rlrun.engine.layout import NEXT_ROW, STATE, Place
from rlrun.engine.program import Program
from rlrun.engine.symbols import Symbol, apply, variable

# The sixth address leads to the number of held ticks, and then to each measure's flattened triangle.
SCALES = NEXT_ROW + 1
# A gauge's rows: the largest RMSVE since the last mark, each measure's area, and then each measure's error.
PEAK, AREAS = 0, 1


class Kernels(NamedTuple):
    """For one question. `update` and `moves` have a second entry for ρ = 0, where most learners have little to do."""

    update: tuple[int, ...]
    moves: tuple[bool, ...]  # whether the update can change w
    measure: int


@lru_cache(maxsize=512)
def kernels(program: Program, n: int, gauge: int, measures: int, width: int, every_step: bool) -> Kernels:
    """With `every_step`, each update that moves w measures it too. `gauge` is the gauge's first row."""
    places = dict(program.layout.places)

    def at(address: int, index: int) -> Symbol:
        places[f"{address} {index}"] = Place(address, 0, index)
        return variable(f"{address} {index}")

    side, held = n + 1, at(SCALES, 0)
    w = [at(STATE, program.layout.field("w").offset(n) + j) for j in range(n)]
    tallies, readings = {}, {}
    for measure in range(measures):
        first = 1 + measure * side**2
        error = _norm([[at(SCALES, first + i * side + j) for j in range(i, side)] for i in range(side)], w)
        area = at(STATE, gauge + AREAS + measure)
        tallies[area.label] = area + held * error
        readings[at(STATE, gauge + AREAS + measures + measure).label] = error
        if measure == 0:  # a NaN is lost here, but shows in the area
            peak = at(STATE, gauge + PEAK)
            tallies[peak.label] = apply("where", error > peak, error, peak)
    cases = (program.changes, program.given_zero(["t.rho"]).changes)
    moves = tuple("s.w" in changes for changes in cases)
    outputs = [tallies | changes if every_step and "s.w" in changes else changes for changes in cases]
    *update, measuring = (lane_kernel(places, one, n, width) for one in (*outputs, tallies | readings))
    return Kernels(tuple(update), moves, measuring)


def _norm(triangle: list[list[Symbol]], w: list[Symbol]) -> Symbol:
    """‖R(w, −1)‖, given the rows of R from the diagonal on."""
    squares = triangle[-1][0] * triangle[-1][0]
    for i in reversed(range(len(w))):
        first, *others = (entry * weight for entry, weight in zip(triangle[i], w[i:], strict=False))
        residual = sum(others, first - triangle[i][-1])
        squares = squares + residual * residual
    return apply("sqrt", squares)
