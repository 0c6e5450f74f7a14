"""The lane kernels of prediction: a learner's update, with the measuring of errors built into it.

Accumulators follow a state in the tile's memory. Just before its weights move, their errors are added there, times the
number of measurements that they held for. Measuring the old weights lets the CPU overlap the two jobs.
"""

from functools import lru_cache
from typing import NamedTuple

from rlrun.compiler.graph.lanes import lane_kernel
from rlrun.compiler.graph.layout import NEXT_ROW, STATE, Layout, Place
from rlrun.compiler.graph.program import Program
from rlrun.compiler.graph.symbols import Symbol, apply, variable
from rlrun.compiler.graph.update import MAIN

# The sixth address leads to the number of measurements held, and then to each error's flattened triangle.
SCALES = NEXT_ROW + 1
# The accumulators' rows: the largest RMSVE since the last checkpoint, each error's area, and then each error.
PEAK, AREAS = 0, 1


class Kernels(NamedTuple):
    """Most learners have little to do where ρ = 0, so that case has a kernel of its own."""

    update: int
    at_zero_rho: int
    zero_rho_moves_w: bool
    measure: int


@lru_cache(maxsize=512)
def kernels(program: Program, sizes: tuple[tuple[str, int], ...], errors: int, width: int, every_step: bool) -> Kernels:
    """With `every_step`, each update that moves w measures it too."""
    layout = Layout(program.update, dict(sizes), program.numbers)
    places, n, first_row = dict(layout.places), layout.sizes[MAIN], layout.state_size

    def at(address: int, index: int) -> Symbol:
        places[f"{address} {index}"] = Place(address, index)
        return variable(f"{address} {index}")

    side, held = n + 1, at(SCALES, 0)
    w = [at(STATE, layout.offset("w") + j) for j in range(n)]
    sums, readings = {}, {}
    for index in range(errors):
        first = 1 + index * side**2
        error = _norm([[at(SCALES, first + i * side + j) for j in range(i, side)] for i in range(side)], w)
        area = at(STATE, first_row + AREAS + index)
        sums[area.label] = area + held * error
        readings[at(STATE, first_row + AREAS + errors + index).label] = error
        if index == 0:  # a NaN is lost here, but shows in the area
            peak = at(STATE, first_row + PEAK)
            sums[peak.label] = apply("where", error > peak, error, peak)

    def address(outputs: dict[str, Symbol]) -> int:
        return lane_kernel(places, outputs, layout.sizes, width)

    changes, at_zero_rho = program.changes, program.given_zero(["t.rho"]).changes
    return Kernels(
        update=address(sums | changes if every_step else changes),
        at_zero_rho=address(sums | at_zero_rho if every_step and "s.w" in at_zero_rho else at_zero_rho),
        zero_rho_moves_w="s.w" in at_zero_rho,
        measure=address(sums | readings),
    )


def _norm(triangle: list[list[Symbol]], w: list[Symbol]) -> Symbol:
    """‖R(w, −1)‖, given the rows of R from the diagonal on."""
    squares = triangle[-1][0] * triangle[-1][0]
    for i in reversed(range(len(w))):
        first, *others = (entry * weight for entry, weight in zip(triangle[i], w[i:], strict=False))
        residual = sum(others, first - triangle[i][-1])
        squares = squares + residual * residual
    return apply("sqrt", squares)
