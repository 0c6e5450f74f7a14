"""The array form: one kernel call applies a transition to one setting, with the features in SIMD lanes.

No temporary vector is ever stored: there is one pass over the features for each round of dot products, and one that
writes the new state. After its five addresses, a kernel takes an *extent* for each set of features: whole numbers that
say which features to visit. That is either how many, from the first on, or else a count of blocks and then their
numbers. A block is WIDTH features, and those after the last whole block are always visited.
"""

from collections.abc import Iterator
from typing import NamedTuple

from rlrun.compiler.builder import FLOAT64, INT64, Index, KernelBuilder, Pointer, Type, Value
from rlrun.compiler.graph.evaluate import Evaluator
from rlrun.compiler.graph.inputs import MAIN
from rlrun.compiler.graph.layout import NEXT_ROW, Layout
from rlrun.compiler.graph.program import Program
from rlrun.compiler.graph.symbols import Symbol, rounds
from rlrun.compiler.machine import kernel_address

# The same on every CPU, so that a dot product always adds its terms in the same order.
WIDTH = 8
_FIRST_EXTENT = NEXT_ROW + 1


def array_kernel(program: Program, layout: Layout, by_blocks: bool = False) -> int:
    """The address of a kernel that applies a program. With `by_blocks`, its extents list blocks."""
    recipe = ["arrays", layout.places, layout.sizes, by_blocks, program.fingerprint]
    return kernel_address(recipe, lambda: array_kernel_text(program, layout, by_blocks))


def array_kernel_text(program: Program, layout: Layout, by_blocks: bool = False) -> str:
    """The LLVM text of `array_kernel`, for a loop that inlines it."""
    return _ArrayKernel(program, layout, by_blocks).write()


class _Span(NamedTuple):
    """One loop of a pass over a set of features, which takes `width` of them in each round."""

    features: str
    start: Index
    stop: Index
    width: int


class _ArrayKernel:
    def __init__(self, program: Program, layout: Layout, by_blocks: bool) -> None:
        self.builder = KernelBuilder(addresses=_FIRST_EXTENT + len(layout.sizes))
        self.outputs = program.changes
        self.places = layout.places
        self.sizes = layout.sizes
        self.by_blocks = by_blocks
        self.extents: dict[str, Pointer] = {}
        for address, features in enumerate(layout.sizes, start=_FIRST_EXTENT):
            self.extents[features] = self.builder.address(address, INT64)
        self.numbers = Evaluator(self.builder, Type(FLOAT64), self._load_number)

    def write(self) -> str:
        """The kernel's text."""
        for numbers in rounds(self.outputs.values()):
            self._compute_numbers(numbers)
        for features in self.sizes:
            self._store_arrays(features)
        for name, node in self.outputs.items():
            if node.ndim == 0:
                self._pointer(name).store(self.numbers.evaluate(node))
        return self.builder.finish()

    def _compute_numbers(self, numbers: list[Symbol]) -> None:
        """Work out one round's numbers, with one pass for the dot products on each set of features."""
        for features in self.sizes:
            dots = [node for node in numbers if node.op == "dot" and (node.features or MAIN) == features]
            if dots:
                self._compute_dots(dots, features)
        for node in numbers:
            self.numbers.evaluate(node)

    def _compute_dots(self, dots: list[Symbol], features: str) -> None:
        totals = [self.builder.literal(-0.0, Type(FLOAT64))] * len(dots)  # adding to -0.0 costs nothing
        for span in self._spans(features):
            totals = self._add_span(dots, span, totals)
        for dot, total in zip(dots, totals, strict=True):
            self.numbers.known[dot.key] = total

    def _add_span(self, dots: list[Symbol], span: _Span, totals: list[Value]) -> list[Value]:
        """The totals of some dot products, with the terms of one span added."""
        builder = self.builder

        def add_terms(position: Value, sums: list[Value]) -> list[Value]:
            entries = self._entries(span.width, self._first_feature(span, position))
            new_sums = []
            for dot, old_sum in zip(dots, sums, strict=True):
                left = entries.evaluate(dot.args[0])
                right = entries.evaluate(dot.args[1])
                new_sums.append(builder.multiply_add(left, right, old_sum))
            return new_sums

        def add_all_terms() -> list[Value]:
            sums = totals
            if span.width > 1:  # this span comes first, so the totals are still 0
                sums = [builder.literal(0, Type(FLOAT64, span.width))] * len(dots)
            sums = builder.fold(span.start, span.stop, span.width, sums, add_terms)
            return [_sum_of_lanes(vector) for vector in sums]

        has_terms = builder.as_index(span.start) < span.stop
        return builder.compute_if(has_terms, add_all_terms, otherwise=totals)

    def _store_arrays(self, features: str) -> None:
        """Matrices come first: their entries need whole old vectors, and nothing else needs theirs."""
        names = [name for name in self.outputs if self.places[name].features == features]
        matrices = [name for name in names if self.outputs[name].ndim == 2]
        vectors = [name for name in names if self.outputs[name].ndim == 1]
        if matrices:
            with self.builder.loop(0, self.sizes[features]) as row:
                self._store_entries(matrices, features, row)
        self._store_entries(vectors, features)

    def _store_entries(self, names: list[str], features: str, row: Index = 0) -> None:
        """Store some vectors, or one row of some matrices."""
        for span in self._spans(features):
            with self.builder.loop(span.start, span.stop, span.width) as position:
                feature = self._first_feature(span, position)
                entries = self._entries(span.width, feature, row)
                values = [entries.evaluate(self.outputs[name]) for name in names]
                for name, value in zip(names, values, strict=True):
                    self._pointer(name, feature, row).store(value)

    def _spans(self, features: str) -> Iterator[_Span]:
        """The loops of a pass: whole SIMD vectors first, and then the other features one by one."""
        count = self.extents[features].load()
        size = self.sizes[features]
        if self.by_blocks:
            yield _Span(features, 0, count * WIDTH, WIDTH)
            yield _Span(features, size - size % WIDTH, size, 1)
        else:
            whole = count.apply("and_", -WIDTH)  # rounded down to a multiple of WIDTH
            if size >= WIDTH:
                yield _Span(features, 0, whole, WIDTH)
            yield _Span(features, whole, count, 1)

    def _first_feature(self, span: _Span, position: Value) -> Value:
        """The first of the features that a span's loop takes at a position."""
        if not self.by_blocks or span.width == 1:
            return position
        blocks_done = self.builder.new_value(position.type, f"udiv {position}, {WIDTH}")
        block = self.extents[span.features].offset(blocks_done + 1).load()
        return block * WIDTH

    def _entries(self, width: int, feature: Index, row: Index = 0) -> Evaluator:
        """An evaluator of `width` entries from a feature on. Those of a matrix lie in `row`."""
        # One entry is a plain number, and no vector of one lane. Only then can LLVM give the lanes to a loop around it.
        lanes = width if width > 1 else None

        def in_all_lanes(number: Value) -> Value:
            return number.broadcast(lanes) if lanes else number

        def load(node: Symbol) -> Value | None:
            if node.ndim == 0:
                return in_all_lanes(self.numbers.evaluate(node))
            if node.op == "input":
                return self._pointer(node.label, feature, row).load(lanes)
            if node.op == "outer":
                left, right = node.args
                row_factor = in_all_lanes(self._entries(1, row).evaluate(left))
                return row_factor * entries.evaluate(right)
            return None

        entries = Evaluator(self.builder, Type(FLOAT64, lanes), load)
        return entries

    def _load_number(self, node: Symbol) -> Value | None:
        if node.op == "input":
            return self._pointer(node.label).load()
        return None

    def _pointer(self, name: str, feature: Index = 0, row: Index = 0) -> Pointer:
        place = self.places[name]
        index = feature
        if place.rank == 2:
            index = self.builder.as_index(feature) + row * self.sizes[place.features or MAIN]
        return self.builder.address(place.address).offset(place.offset).offset(index)


def _sum_of_lanes(vector: Value) -> Value:
    """Add a vector's halves until one lane is left."""
    if vector.width == 1:
        return vector
    while vector.width > 1:
        half = vector.width // 2
        vector = vector.pick(range(half)) + vector.pick(range(half, vector.width))
    return vector.lane(0)
