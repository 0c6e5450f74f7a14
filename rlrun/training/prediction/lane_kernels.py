"""The lane kernels of prediction: a learner's update, with the measuring of errors built into it.

In a tile's memory, rows of *accumulators* follow the learner's state. Just before the weights move, their errors are
added there, times the number of measurements that those weights held for. Measuring the old weights lets the CPU
overlap the two jobs.
"""

from functools import lru_cache
from typing import NamedTuple

from rlrun.compiler.graph.inputs import MAIN
from rlrun.compiler.graph.lanes import lane_kernel
from rlrun.compiler.graph.layout import NEXT_ROW, STATE, Layout, Place
from rlrun.compiler.graph.program import Program
from rlrun.compiler.graph.symbols import Symbol, apply, variable

# A kernel's sixth address leads to the number of measurements held, and then to each error's R, flattened.
SCALES = NEXT_ROW + 1
# The accumulators' rows: the largest RMSVE since the last checkpoint, each error's area, and then each error.
PEAK = 0
AREAS = 1

Outputs = dict[str, Symbol]  # what a kernel writes, by the name of its place


class Kernels(NamedTuple):
    """The addresses of the kernels. Most learners have little to do where ρ = 0, so that case has one of its own."""

    update: int
    update_at_zero_rho: int
    zero_rho_moves_w: bool
    measure: int


@lru_cache(maxsize=512)
def kernels(program: Program, sizes: tuple[tuple[str, int], ...], errors: int, width: int, every_step: bool) -> Kernels:
    """Compile the kernels for some `sizes` of the feature sets, a number of `errors`, and a SIMD `width`.

    With `every_step`, each update that moves w measures it too.
    """
    layout = Layout(program.update, dict(sizes), program.numbers)
    measuring = _Measuring(layout, errors)
    update = program.changes
    at_zero_rho = program.given_zero(["t.rho"]).changes
    zero_rho_moves_w = "s.w" in at_zero_rho
    if every_step:
        update = measuring.sums | update
        if zero_rho_moves_w:
            at_zero_rho = measuring.sums | at_zero_rho

    def address(outputs: Outputs) -> int:
        return lane_kernel(measuring.places, outputs, layout.sizes, width)

    return Kernels(
        update=address(update),
        update_at_zero_rho=address(at_zero_rho),
        zero_rho_moves_w=zero_rho_moves_w,
        measure=address(measuring.sums | measuring.errors),
    )


class _Measuring:
    """The graph that measures w: `sums` has the new peak and areas, and `errors` has the errors themselves."""

    def __init__(self, layout: Layout, errors: int) -> None:
        self._layout = layout
        self.places = dict(layout.places)
        self.sums: Outputs = {}
        self.errors: Outputs = {}

        held = self._number(SCALES, 0)
        w = [self._number(STATE, layout.offset("w") + j) for j in range(layout.sizes[MAIN])]
        for index in range(errors):
            error = _norm(self._triangle(index), w)
            area = self._accumulator(AREAS + index)
            self.sums[area.label] = area + held * error
            self.errors[self._accumulator(AREAS + errors + index).label] = error
            if index == 0:  # RMSVE. A NaN is lost here, but shows in the area
                peak = self._accumulator(PEAK)
                self.sums[peak.label] = apply("where", error > peak, error, peak)

    def _number(self, address: int, index: int) -> Symbol:
        """The symbol for a number behind one of the kernel's addresses."""
        name = f"{address} {index}"
        self.places[name] = Place(address, index)
        return variable(name)

    def _accumulator(self, row: int) -> Symbol:
        return self._number(STATE, self._layout.state_size + row)

    def _triangle(self, error: int) -> list[list[Symbol]]:
        """The rows of an error's R, each from the diagonal on."""
        side = self._layout.sizes[MAIN] + 1
        first = 1 + error * side**2
        rows = []
        for i in range(side):
            rows.append([self._number(SCALES, first + i * side + j) for j in range(i, side)])
        return rows


def _norm(triangle: list[list[Symbol]], w: list[Symbol]) -> Symbol:
    """‖R(w, −1)‖, given the rows of R from the diagonal on."""
    corner = triangle[-1][0]
    squares = corner * corner
    for i in reversed(range(len(w))):
        row = triangle[i]
        residual = row[0] * w[i] - row[-1]
        for j in range(i + 1, len(w)):
            residual = residual + row[j - i] * w[j]
        squares = squares + residual * residual
    return apply("sqrt", squares)
