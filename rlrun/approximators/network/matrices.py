"""Writes the float32 matrix arithmetic that a network's kernels are made of.

Every sum adds its terms in one fixed order. So tiles and lanes can suit the CPU without changing a digit.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from rlrun.compiler.builder import BOOL, FLOAT32, INT32, Index, KernelBuilder, Pointer, Type, Value

SUM_LANES = 8  # a sum across a row always uses this many partial sums
ROW_VECTORS = 8  # a tile of one row needs so many sums to keep the CPU busy
_UNROLL = 4  # the terms that a product's loop adds in each round
_TILE_ROWS = 4

# How `lane_sums` folds two vectors into one: it adds the lanes in the first list to those in the second.
_NEIGHBOURS = ([0, 2, 8, 10, 4, 6, 12, 14], [1, 3, 9, 11, 5, 7, 13, 15])
_HALVES = ([0, 1, 2, 3, 8, 9, 10, 11], [4, 5, 6, 7, 12, 13, 14, 15])

Position = tuple[int, int]  # a row and a column, counted from the corner of a tile


class Matrix(NamedTuple):
    """A matrix in memory. A stride is the distance from one row or column to the next."""

    pointer: Pointer
    row_stride: int
    column_stride: int = 1

    @property
    def transposed(self) -> "Matrix":
        """The same memory, with rows as columns."""
        return Matrix(self.pointer, self.column_stride, self.row_stride)

    def block(self, row: Index, column: Index) -> "Matrix":
        """The part of it that starts at an entry."""
        pointer = self.pointer.offset(row, self.row_stride).offset(column, self.column_stride)
        return self._replace(pointer=pointer)

    def load(self, row: Index, column: Index, width: int) -> Value:
        """Read a SIMD vector that starts at an entry."""
        return self.block(row, column).pointer.load(width)

    def store(self, row: Index, column: Index, value: Value) -> None:
        """Write a SIMD vector that starts at an entry."""
        self.block(row, column).pointer.store(value)


class Product(NamedTuple):
    """left × right, over `depth` terms. Without `left`, it is the sum of right's rows.

    With `terms`, each row of left has a whole number there, and only the terms whose bits are 1 are added.
    """

    left: Matrix | None
    right: Matrix
    depth: int
    terms: Pointer | None = None


class Tile(NamedTuple):
    """A part of a result that is small enough to stay in the registers."""

    row: Index
    column: Index
    vectors: dict[Position, list[Value]]  # at each position, a SIMD vector of each of the sums that were asked for


class MatrixBuilder(KernelBuilder):
    """Writes a kernel whose SIMD vectors hold `lanes` float32 numbers."""

    def __init__(self, addresses: int, lanes: int) -> None:
        super().__init__(addresses)
        self.lanes = lanes
        self._accumulators = lanes  # half of the registers, with AVX2 and with AVX-512

    def zeros(self, width: int) -> Value:
        """A SIMD vector of zeros."""
        return self.literal(0, Type(FLOAT32, width))

    def first_lanes(self, vector: Value, count: Value) -> Value:
        """A vector with its first `count` lanes, and 0 in any others."""
        numbers = ", ".join(f"{INT32} {lane}" for lane in range(vector.width))
        lanes = Value(self, Type(INT32, vector.width), f"<{numbers}>")
        is_kept = lanes < count.convert("trunc", INT32).broadcast(vector.width)
        return self.select_value(is_kept, vector, vector.like(0))

    @contextmanager
    def each(self, stop: int, step: int = 1) -> Iterator[Index]:
        """A loop over range(0, stop, step). One with a single round is written without the loop."""
        if stop <= step:
            yield 0
        else:
            with self.loop(0, stop, step, always_runs=True) as index:
                yield index

    def pieces(self, total: int, size: int) -> Iterator[tuple[Index, int]]:
        """Cut a length into pieces, and give the start and the size of each kind.

        The whole pieces come once, inside a loop that goes through all of them. What is left comes after that loop.
        """
        whole = total - total % size
        if whole > 0:
            with self.each(whole, size) as start:
                yield start, size
        if total > whole:
            yield whole, total - whole

    def accumulate(
        self, count: int, totals: list[Value], add: Callable[[Index, list[Value]], list[Value]]
    ) -> list[Value]:
        """The totals after `totals = add(index, totals)` for each index below `count`, which is at least 1."""
        if count == 1:
            return add(0, totals)
        return self.fold(0, count, 1, totals, add)

    def _accumulate_unrolled(
        self, count: int, totals: list[Value], add: Callable[[Index, int, list[Value]], list[Value]]
    ) -> list[Value]:
        """Like `accumulate`, with several terms in each round. `add(start, k, totals)` adds the term start + k."""

        def add_round(start: Value, totals: list[Value]) -> list[Value]:
            for k in range(_UNROLL):
                totals = add(start, k, totals)
            return totals

        in_loop = 0
        if count >= 2 * _UNROLL:
            in_loop = count - count % _UNROLL
            totals = self.fold(0, in_loop, _UNROLL, totals, add_round)
        for k in range(count - in_loop):
            totals = add(in_loop, k, totals)
        return totals

    def _accumulate_bits(
        self, bits: Value, totals: list[Value], add: Callable[[Index, int, list[Value]], list[Value]]
    ) -> list[Value]:
        """Like `_accumulate_unrolled`, for the terms whose bits are 1, from the lowest up."""
        is_never_zero = self.literal(1, Type(BOOL))

        def add_lowest(_: Value, carried: list[Value]) -> list[Value]:
            remaining, *totals = carried
            lowest = self.call_function(bits.type, "@llvm.cttz.i64", [remaining, is_never_zero])
            without_lowest = remaining.apply("and_", remaining - 1)
            return [without_lowest, *add(lowest, 0, totals)]

        def add_all() -> list[Value]:
            return self.fold(0, count, 1, [bits, *totals], add_lowest)[1:]

        count = self.call_function(bits.type, "@llvm.ctpop.i64", [bits])
        return self.compute_if(count > 0, add_all, otherwise=totals)

    def multiply(
        self, rows: int, columns: int, sums: Sequence[Sequence[Product]], bias: Matrix | None = None
    ) -> Iterator[Tile]:
        """Work out several sums of products side by side, with the columns in the lanes. Each starts from `bias`.

        The tiles come from inside loops, as in `pieces`, so what the caller writes for one is done for all.
        """
        tile_rows, tile_columns = self._tile_shape(rows, columns, sums)
        for row, height in self.pieces(rows, tile_rows):
            for column, width in self.pieces(columns, tile_columns):
                yield self._tile(sums, bias, row, column, range(height), range(0, width, self.lanes))

    def _tile_shape(self, rows: int, columns: int, sums: Sequence[Sequence[Product]]) -> tuple[int, int]:
        """The rows and the columns of the largest tile whose sums all fit the registers."""
        for products in sums:
            if any(product.terms is not None for product in products):  # each row skips other terms
                return 1, ROW_VECTORS * self.lanes
        accumulators = max(1, self._accumulators // max(1, len(sums)))
        # A tile of several rows reuses what it loads. An outer product has nothing to reuse, and goes row by row.
        wanted_rows = 1
        for products in sums:
            if any(product.depth > 1 for product in products):
                wanted_rows = min(rows, _TILE_ROWS)
        vectors_in_row = min(columns // self.lanes, max(1, accumulators // wanted_rows))
        return min(rows, accumulators // vectors_in_row), vectors_in_row * self.lanes

    def _tile(
        self,
        sums: Sequence[Sequence[Product]],
        bias: Matrix | None,
        row: Index,
        column: Index,
        rows: range,
        columns: range,
    ) -> Tile:
        starts = self.starting_totals(bias, column, columns)
        positions = list(itertools.product(rows, columns))
        tile = Tile(row, column, {position: [] for position in positions})
        for products in sums:
            totals = starts * len(rows)
            for product in products:
                totals = self._add_product(product, tile, totals)
            for position, total in zip(positions, totals, strict=True):
                tile.vectors[position].append(total)
        return tile

    def starting_totals(self, bias: Matrix | None, column: Index, columns: range) -> list[Value]:
        """The SIMD vectors that one row of a tile starts from: its biases, or zeros."""
        if bias is None:
            return [self.zeros(self.lanes)] * len(columns)
        biases = bias.block(0, column)
        return [biases.load(0, j, self.lanes) for j in columns]

    def _add_product(self, product: Product, tile: Tile, totals: list[Value]) -> list[Value]:
        """The totals at a tile's positions, with a product added."""
        positions = list(tile.vectors)
        columns = [j for i, j in positions if i == 0]

        def add(start: Index, k: int, totals: list[Value]) -> list[Value]:
            right = product.right.block(start, tile.column)
            if product.terms is not None:
                right = right._replace(pointer=right.pointer.in_register())
            vectors = {j: right.load(k, j, self.lanes) for j in columns}
            if product.left is None:
                return [total + vectors[j] for (_, j), total in zip(positions, totals, strict=True)]
            left = product.left.block(tile.row, start)
            new_totals = []
            for (i, j), total in zip(positions, totals, strict=True):
                if j == 0:
                    row_factor = left.load(i, k, 1).broadcast(self.lanes)
                new_totals.append(self.multiply_add(row_factor, vectors[j], total))
            return new_totals

        if product.terms is not None:
            return self._accumulate_bits(product.terms.offset(tile.row).load(), totals, add)
        return self._accumulate_unrolled(product.depth, totals, add)

    def dots(self, vector: Matrix, matrix: Matrix, count: int, length: int) -> Value:
        """The dot products of a row vector with `count` rows of a matrix, in the first of `SUM_LANES` lanes."""

        def add(start: Index, k: int, totals: list[Value]) -> list[Value]:
            left = vector.block(0, start * SUM_LANES)
            right = matrix.block(0, start * SUM_LANES)
            entries = left.load(0, k * SUM_LANES, SUM_LANES)
            new_totals = []
            for row, total in enumerate(totals):
                new_totals.append(self.multiply_add(entries, right.load(row, k * SUM_LANES, SUM_LANES), total))
            return new_totals

        zeros = [self.zeros(SUM_LANES)] * count
        return lane_sums(self._accumulate_unrolled(math.ceil(length / SUM_LANES), zeros, add))

    def row_sum(self, row: Pointer, length: int) -> Value:
        """The sum of a row that is padded with zeros, in each of `SUM_LANES` lanes."""

        def add(start: Index, k: int, totals: list[Value]) -> list[Value]:
            return [totals[0] + row.offset(start, SUM_LANES).offset(k, SUM_LANES).load(SUM_LANES)]

        return lane_sums(self._accumulate_unrolled(math.ceil(length / SUM_LANES), [self.zeros(SUM_LANES)], add))

    def transpose(self, source: Matrix, target: Matrix, rows: int, columns: int) -> None:
        """Write the transpose of `source` into `target`, one square of SIMD vectors at a time."""
        with self.each(rows, self.lanes) as row, self.each(columns, self.lanes) as column:
            square = source.block(row, column)
            vectors = _transposed([square.load(i, 0, self.lanes) for i in range(self.lanes)])
            square = target.block(column, row)
            for i, vector in enumerate(vectors):
                square.store(i, 0, vector)


def lane_sums(vectors: list[Value]) -> Value:
    """A vector whose lane i is the sum of vector i's `SUM_LANES` lanes. A single vector's sum fills all lanes."""
    for left_lanes, right_lanes in (_NEIGHBOURS, _NEIGHBOURS, _HALVES):
        if len(vectors) % 2 == 1:
            vectors = [*vectors, vectors[-1]]
        folded = []
        for first, second in zip(vectors[::2], vectors[1::2], strict=True):
            folded.append(first.shuffle(second, left_lanes) + first.shuffle(second, right_lanes))
        vectors = folded
    return vectors[0]


def _transposed(rows: list[Value]) -> list[Value]:
    """Exchange the off-diagonal quarters of a square, then those of each quarter, and so on."""
    rows = list(rows)
    size = len(rows)
    half = size // 2
    while half > 0:
        # A row or a lane is in the second half of its part if its number has the bit `half`.
        upper_lanes = [size + j - half if j & half else j for j in range(size)]
        lower_lanes = [size + j if j & half else j + half for j in range(size)]
        for i in range(size):
            if i & half == 0:
                upper = rows[i]
                lower = rows[i + half]
                rows[i] = upper.shuffle(lower, upper_lanes)
                rows[i + half] = upper.shuffle(lower, lower_lanes)
        half //= 2
    return rows
