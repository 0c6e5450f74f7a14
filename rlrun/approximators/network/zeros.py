"""Finds the zeros in a product's left matrix, so that their terms can be skipped.

About half of a ReLU layer's units are 0, and so are their errors. While the weights are finite, a sum has the same
digits without those terms.
"""

import math

from rlrun.approximators.network.matrices import ROW_VECTORS, Matrix, MatrixBuilder, Product
from rlrun.compiler.builder import INT32, INT64, Pointer, Type, Value

_MAX_DEPTH = 64  # a row's terms are the bits of one whole number
_MAX_ROWS = 256  # those numbers lie on the stack
_MAX_RIGHT = 8192  # every row reads the right matrix again, so its entries must fit the fastest cache


def skipping_zeros(builder: MatrixBuilder, product: Product, rows: int, columns: int) -> Product:
    """The product with a note of its terms that are not 0, or as it is if skipping them would not pay."""
    left = product.left
    assert left is not None
    is_batch = rows > 1 and product.depth > 1
    is_wide = columns >= ROW_VECTORS * builder.lanes
    fits = product.depth <= _MAX_DEPTH and rows <= _MAX_ROWS and product.depth * columns <= _MAX_RIGHT
    if not (is_batch and is_wide and fits):
        return product
    terms = builder.new_local(INT64, _MAX_ROWS)
    if left.column_stride == 1:
        _note_row_by_row(builder, left, rows, product.depth, terms)
    else:
        _note_rows_in_lanes(builder, left, rows, product.depth, terms)
    return product._replace(terms=terms)


def _note_row_by_row(builder: MatrixBuilder, left: Matrix, rows: int, depth: int, terms: Pointer) -> None:
    """A row's entries lie side by side, so one comparison gives all its bits. Its padding is 0."""
    width = math.ceil(depth / builder.lanes) * builder.lanes
    bits = Type(f"i{width}")
    with builder.each(rows) as row:
        is_term = left.load(row, 0, width).apply("ne", 0)
        terms.offset(row).store(_as_int64(builder.new_value(bits, f"bitcast {is_term} to {bits}")))


def _note_rows_in_lanes(builder: MatrixBuilder, left: Matrix, rows: int, depth: int, terms: Pointer) -> None:
    """In a transpose, a column's entries lie side by side. So each lane collects one row's bits, highest first."""
    element = INT32 if depth <= 32 else INT64
    with builder.each(rows, builder.lanes) as row:
        block = left.block(row, 0)
        bits = builder.literal(0, Type(element, builder.lanes))
        for k in reversed(range(depth)):
            is_term = block.load(0, k, builder.lanes).apply("ne", 0)
            bits = bits + bits + is_term.convert("zext", element)
        terms.offset(row).store(_as_int64(bits))


def _as_int64(bits: Value) -> Value:
    if bits.type.element == INT64:
        return bits
    return bits.convert("zext", INT64)
