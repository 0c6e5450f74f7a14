"""The lane kernels of prediction: a learner's update, with the measuring of errors built into it.

In a tile's memory, rows of *accumulators* follow the learner's state. Just before the weights move, their errors are
added there, times the number of measurements that those weights held for. Measuring the old weights lets the CPU
overlap the two jobs. On a series each row is measured by itself, and its area is a sum of squares.
"""

from functools import lru_cache
from typing import NamedTuple

from rlrun.compiler.graph.inputs import MAIN
from rlrun.compiler.graph.lanes import lane_kernel
from rlrun.compiler.graph.layout import NEXT_ROW, ROW, STATE, Layout, Place
from rlrun.compiler.graph.program import Program
from rlrun.compiler.graph.symbols import Symbol, apply, variable

# A kernel's sixth address leads to the number of measurements held, and then to each error's R, flattened.
SCALES = NEXT_ROW + 1
# The accumulators' rows: the largest RMSVE since the last checkpoint, each error's area, and then each error.
PEAK = 0
AREAS = 1
# On a series, these take the places of R and of the error.
RETURN = 1  # among the scales: the return of the row that is measured
RATE_FACTOR = 2  # and 1/(1 − γ)
PREDICTION = AREAS + 1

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
    measuring = _Measuring(layout)
    measuring.add_errors(errors)
    return _compiled(program, measuring, width, every_step)


@lru_cache(maxsize=512)
def series_kernels(program: Program, features: int, rate_field: str | None, width: int) -> Kernels:
    """Compile the kernels for a series with so many `features`. Their `measure` reads one row's features."""
    measuring = _Measuring(Layout(program.update, {MAIN: features}, program.numbers))
    measuring.add_return_error(rate_field)
    return _compiled(program, measuring, width, every_step=False)


def _compiled(program: Program, measuring: "_Measuring", width: int, every_step: bool) -> Kernels:
    update = program.changes
    at_zero_rho = program.given_zero(["t.rho"]).changes
    zero_rho_moves_w = "s.w" in at_zero_rho
    if every_step:
        update = measuring.sums | update
        if zero_rho_moves_w:
            at_zero_rho = measuring.sums | at_zero_rho

    def address(outputs: Outputs) -> int:
        return lane_kernel(measuring.places, outputs, measuring.layout.sizes, width)

    return Kernels(
        update=address(update),
        update_at_zero_rho=address(at_zero_rho),
        zero_rho_moves_w=zero_rho_moves_w,
        measure=address(measuring.sums | measuring.errors),
    )


class _Measuring:
    """The graph that measures w: `sums` has the new peak and areas, and `errors` has the errors themselves."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.places = dict(layout.places)
        self.sums: Outputs = {}
        self.errors: Outputs = {}
        self._held = self._number(SCALES, 0)
        self._w = [self._number(STATE, layout.offset("w") + j) for j in range(layout.sizes[MAIN])]

    def add_errors(self, errors: int) -> None:
        """Measure so many errors, each of the form ‖R(w, −1)‖."""
        for index in range(errors):
            error = _norm(self._triangle(index), self._w)
            area = self._accumulator(AREAS + index)
            self.sums[area.label] = area + self._held * error
            self.errors[self._accumulator(AREAS + errors + index).label] = error
            if index == 0:  # RMSVE
                self._add_peak(error)

    def add_return_error(self, rate_field: str | None) -> None:
        """Measure the prediction for one row of a series against its return."""
        prediction = self._w[0] * self._number(ROW, 0)
        for j in range(1, len(self._w)):
            prediction = prediction + self._w[j] * self._number(ROW, j)
        if rate_field:
            rate = self._number(STATE, self.layout.offset(rate_field))
            prediction = prediction + rate * self._number(SCALES, RATE_FACTOR)
        error = prediction - self._number(SCALES, RETURN)
        area = self._accumulator(AREAS)
        self.sums[area.label] = area + self._held * (error * error)
        self.errors[self._accumulator(PREDICTION).label] = prediction
        self._add_peak(abs(error))

    def _add_peak(self, error: Symbol) -> None:
        """A NaN is lost here, but shows in the area."""
        peak = self._accumulator(PEAK)
        self.sums[peak.label] = apply("where", error > peak, error, peak)

    def _number(self, address: int, index: int) -> Symbol:
        """The symbol for a number behind one of the kernel's addresses."""
        name = f"{address} {index}"
        self.places[name] = Place(address, index)
        return variable(name)

    def _accumulator(self, row: int) -> Symbol:
        return self._number(STATE, self.layout.state_size + row)

    def _triangle(self, error: int) -> list[list[Symbol]]:
        """The rows of an error's R, each from the diagonal on."""
        side = self.layout.sizes[MAIN] + 1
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
