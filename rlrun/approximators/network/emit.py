"""The float32 instructions that a network's kernels are made of.

Every sum adds its terms in one fixed order, and multiply-adds are fused here and not by LLVM. So tiles and lanes can
suit the CPU without changing a digit.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from llvmlite import ir

from rlrun.compiler.graph.emit import DOUBLE, INDEX, Emitter, Value

FLOAT = ir.FloatType()
SUM_LANES = 8  # a sum across a row always uses this many partial sums
_UNROLL = 4
_TANH_LIMIT = 9.0  # beyond it, tanh rounds to 1

Index = int | Value
Take = Callable[[int, int, list[Value]], None]  # takes the sums at a place in a tile
Finish = Callable[[Index, Index], Take]  # for the tile that starts at a row and a column


class Matrix(NamedTuple):
    pointer: Value
    row_stride: int
    column_stride: int = 1

    @property
    def transposed(self) -> "Matrix":
        return Matrix(self.pointer, self.column_stride, self.row_stride)


class Product(NamedTuple):
    """left × right, over `depth` terms. Without `left`, the sum of right's rows."""

    left: Matrix | None
    right: Matrix
    depth: int


class FloatEmitter(Emitter):
    """Arrays are LLVM vectors of float32. A learner's numbers stay doubles, in vectors of length 1."""

    def __init__(self, addresses: int, lanes: int) -> None:
        super().__init__(addresses)
        self.lanes = lanes
        self._accumulators = lanes  # half of the registers, with AVX2 and with AVX-512

    def constant(self, number: float, width: int) -> Value:
        return ir.Constant(ir.VectorType(DOUBLE if width == 1 else FLOAT, width), [number] * width)

    def intrinsic(self, name: str, *args: Value) -> Value:
        kind = args[0].type
        suffix = f"v{kind.count}f{64 if kind.element == DOUBLE else 32}"
        signature = ir.FunctionType(kind, [kind] * len(args))
        return self.builder.call(self.module.declare_intrinsic(f"llvm.{name}.{suffix}", fnty=signature), args)

    def floats(self, pointer: Value) -> Value:
        return self.builder.bitcast(pointer, FLOAT.as_pointer())

    def offset(self, pointer: Value, index: Index, stride: int = 1) -> Value:
        if isinstance(index, int):
            return self.builder.gep(pointer, [INDEX(index * stride)], inbounds=True) if index * stride else pointer
        return self.builder.gep(pointer, [self.builder.mul(index, INDEX(stride))], inbounds=True)

    def block(self, matrix: Matrix, row: Index, column: Index) -> Matrix:
        """The part of a matrix that starts at an entry."""
        pointer = self.offset(self.offset(matrix.pointer, row, matrix.row_stride), column, matrix.column_stride)
        return matrix._replace(pointer=pointer)

    def get(self, matrix: Matrix, row: Index, column: Index, width: int | None = None) -> Value:
        kind = ir.VectorType(FLOAT, width or self.lanes)
        pointer = self.builder.bitcast(self.block(matrix, row, column).pointer, kind.as_pointer())
        return self.builder.load(pointer, align=4)

    def put(self, value: Value, matrix: Matrix, row: Index, column: Index) -> None:
        pointer = self.builder.bitcast(self.block(matrix, row, column).pointer, value.type.as_pointer())
        self.builder.store(value, pointer, align=4)

    def spread(self, number: Value, width: int | None = None) -> Value:
        """A vector of length 1, as a float32 in every lane."""
        if number.type.element == DOUBLE:
            number = self.narrow(number)
        return self.pick(number, [0] * (width or self.lanes))

    def narrow(self, doubles: Value) -> Value:
        return self.builder.fptrunc(doubles, ir.VectorType(FLOAT, doubles.type.count))

    def widen(self, floats: Value) -> Value:
        return self.builder.fpext(floats, ir.VectorType(DOUBLE, floats.type.count))

    def shuffle(self, first: Value, second: Value, lanes: Sequence[int]) -> Value:
        mask = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes))
        return self.builder.shuffle_vector(first, second, mask)

    @contextmanager
    def each(self, stop: int, step: int = 1) -> Iterator[Index]:
        if stop <= step:
            yield 0
        else:
            with self.loop(INDEX(0), INDEX(stop), step, runs=True) as index:
                yield index

    def tiles(self, total: int, size: int) -> Iterator[tuple[Index, int]]:
        """The start and size of whole tiles, inside a loop, and then of what is left."""
        whole = total - total % size
        if whole:
            with self.each(whole, size) as start:
                yield start, size
        if total > whole:
            yield whole, total - whole

    def fold(
        self, count: int, totals: list[Value], add: Callable[[Index, int, list[Value]], list[Value]], unroll: int = 1
    ) -> list[Value]:
        """`add(start, offset, totals)` gives the totals with the term at start + offset."""
        whole = count - count % unroll if count >= 2 * unroll else 0
        if whole:
            before = self.builder.block
            with self.loop(INDEX(0), INDEX(whole), unroll, runs=True) as start:
                olds = new = [self.builder.phi(total.type) for total in totals]
                for offset in range(unroll):
                    new = add(start, offset, new)
                for old, first, following in zip(olds, totals, new, strict=True):
                    old.add_incoming(first, before)
                    old.add_incoming(following, self.builder.block)
            totals = new
        for offset in range(count - whole):
            totals = add(whole, offset, totals)
        return totals

    def multiply(
        self,
        rows: int,
        columns: int,
        sums: Sequence[Sequence[Product]],
        finish: Finish,
        bias: Matrix | None = None,
    ) -> None:
        """Work out several sums of products side by side, a tile at a time, with the columns in the lanes."""
        accumulators = max(1, self._accumulators // max(1, len(sums)))
        # A tile of four rows reuses what it loads. An outer product has nothing to reuse, and goes row by row.
        is_deep = any(product.depth > 1 for products in sums for product in products)
        vectors = min(columns // self.lanes, max(1, accumulators // (min(rows, 4) if is_deep else 1)))
        for row, height in self.tiles(rows, min(rows, accumulators // vectors)):
            for column, width in self.tiles(columns, vectors * self.lanes):
                places = [(i, j) for i in range(height) for j in range(0, width, self.lanes)]
                first = {j: self.constant(0.0, self.lanes) for _, j in places}
                if bias is not None:
                    first = {j: self.get(self.block(bias, 0, column), 0, j) for j in first}
                tiles = []
                for products in sums:
                    tile = [first[j] for _, j in places]
                    for product in products:
                        tile = self._add_product(product, row, column, places, tile)
                    tiles.append(tile)
                take = finish(row, column)
                for index, (i, j) in enumerate(places):
                    take(i, j, [tile[index] for tile in tiles])

    def _add_product(
        self, product: Product, row: Index, column: Index, places: list[tuple[int, int]], tile: list[Value]
    ) -> list[Value]:
        def add(start: Index, k: int, totals: list[Value]) -> list[Value]:
            right = self.block(product.right, start, column)
            vectors = {j: self.get(right, k, j) for j in dict.fromkeys(j for _, j in places)}
            if product.left is None:
                return [self.builder.fadd(total, vectors[j]) for (_, j), total in zip(places, totals, strict=True)]
            left, numbers, new = self.block(product.left, row, start), {}, []
            for (i, j), total in zip(places, totals, strict=True):
                if i not in numbers:
                    numbers[i] = self.spread(self.get(left, i, k, 1))
                new.append(self.intrinsic("fmuladd", numbers[i], vectors[j], total))
            return new

        return self.fold(product.depth, tile, add, _UNROLL)

    def dots(self, vector: Matrix, matrix: Matrix, count: int, length: int) -> Value:
        """The dot products of a row vector with up to `SUM_LANES` rows of a matrix, in the first lanes."""

        def add(start: Index, offset: int, totals: list[Value]) -> list[Value]:
            left, right = (one._replace(pointer=self.offset(one.pointer, start, SUM_LANES)) for one in (vector, matrix))
            entries = self.get(left, 0, offset * SUM_LANES, SUM_LANES)
            return [
                self.intrinsic("fmuladd", entries, self.get(right, row, offset * SUM_LANES, SUM_LANES), total)
                for row, total in enumerate(totals)
            ]

        zeros = [self.constant(0.0, SUM_LANES)] * count
        return self.lane_sums(self.fold(-(-length // SUM_LANES), zeros, add, _UNROLL))

    def lane_sums(self, vectors: list[Value]) -> Value:
        """Lane i is the sum of vector i's lanes. A single vector's sum fills all lanes."""
        neighbours = [0, 2, 8, 10, 4, 6, 12, 14], [1, 3, 9, 11, 5, 7, 13, 15]
        halves = [0, 1, 2, 3, 8, 9, 10, 11], [4, 5, 6, 7, 12, 13, 14, 15]
        for masks in neighbours, neighbours, halves:
            pairs = [(vectors[i], vectors[min(i + 1, len(vectors) - 1)]) for i in range(0, len(vectors), 2)]
            vectors = [self.builder.fadd(*(self.shuffle(*pair, mask) for mask in masks)) for pair in pairs]
        return vectors[0]

    def transpose(self, source: Matrix, target: Matrix, rows: int, columns: int) -> None:
        size, half = self.lanes, self.lanes // 2
        with self.each(rows, size) as row, self.each(columns, size) as column:
            block = self.block(source, row, column)
            vectors = [self.get(block, i, 0) for i in range(size)]
            # Exchange the off-diagonal quarters of the block, then those of each quarter, and so on.
            while half:
                for i in (i for i in range(size) if not i & half):
                    pair = vectors[i], vectors[i + half]
                    vectors[i] = self.shuffle(*pair, [size + j - half if j & half else j for j in range(size)])
                    vectors[i + half] = self.shuffle(*pair, [size + j if j & half else j + half for j in range(size)])
                half //= 2
            block = self.block(target, column, row)
            for i, vector in enumerate(vectors):
                self.put(vector, block, i, 0)

    def at_least(self, value: Value, low: float) -> Value:
        """NaN stays NaN, so that divergence shows."""
        bound = self.constant(low, value.type.count)
        return self.builder.select(self.builder.fcmp_ordered(">", bound, value), bound, value)

    def tanh(self, x: Value) -> Value:
        """Lambert's continued fraction gives tanh(x/2) = p/q, and then tanh x = 2pq / (p² + q²)."""
        builder, width = self.builder, x.type.count
        clipped = builder.fneg(self.at_least(builder.fneg(self.at_least(x, -_TANH_LIMIT)), -_TANH_LIMIT))
        y = builder.fmul(clipped, self.constant(0.5, width))
        square = builder.fmul(y, y)

        def polynomial(*coefficients: float) -> Value:
            total = self.constant(coefficients[0], width)
            for coefficient in coefficients[1:]:
                total = self.intrinsic("fmuladd", total, square, self.constant(coefficient, width))
            return total

        p, q = builder.fmul(y, polynomial(1, 378, 17325, 135135)), polynomial(28, 3150, 62370, 135135)
        return builder.fdiv(builder.fmul(builder.fadd(p, p), q), self.intrinsic("fmuladd", p, p, builder.fmul(q, q)))
