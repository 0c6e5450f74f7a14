"""Short vectors, such as a state's action values, as one SIMD vector each.

A `Number` whose register holds a SIMD vector passes through the same arithmetic as any other. Where that has to branch
or to call a function of one number, it raises `NeedsSingleNumbers`, and the entries are taken one at a time after all.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from rlrun.compiler.builder import INT64, Type
from rlrun.compiler.python.builder import NeedsSingleNumbers
from rlrun.compiler.python.kinds import as_numpy, types_of
from rlrun.compiler.python.memory import MAX_UNROLLED, Memory
from rlrun.compiler.python.values import Array, Number, Value, is_vector


class Simd(Memory):
    """The layer of the compiler that works on all the entries of a short vector at once."""

    def elementwise(self, function: Callable[..., Value], *values: Value) -> Value:
        """Apply arithmetic to numbers, or to each entry of vectors. The function must have no side effect."""
        arrays = [value for value in values if isinstance(value, Array)]
        if not arrays:
            return function(*values)
        if all(map(self.fits_in_lanes, arrays)):
            self.common_length(arrays)
            with suppress(NeedsSingleNumbers):  # the instructions that were written until then do no harm
                return self._in_all_lanes(function, values, _lanes_of(arrays[0]))
        return self.mapped(function, *values)

    def fits_in_lanes(self, array: Array) -> bool:
        """Whether an array is a short vector, which can be one SIMD vector here."""
        if self.in_independent_loop or not is_vector(array) or isinstance(array.length, Number):
            return False
        return 1 < int(array.length) <= MAX_UNROLLED

    def count_true(self, truths: Array) -> Number:
        """How many entries are true, in a vector of truth values that `fits_in_lanes`."""
        vector = self._as_value(self._load_lanes(truths), bool)
        width = 1 << (vector.width - 1).bit_length()  # the CPU turns only whole registers into bits in one step
        padded = vector.pick([lane % vector.width for lane in range(width)])
        all_bits = self.new_value(Type(f"i{width}"), f"bitcast {padded} to i{width}").convert("zext", INT64)
        bits = all_bits.apply("and_", 2**vector.width - 1)
        return Number(int, self.call_function(Type(INT64), "@llvm.ctpop.i64", [bits]).text)

    def _in_all_lanes(self, function: Callable[..., Value], values: Sequence[Value], lanes: range) -> Array:
        operands = [self._load_lanes(value) if isinstance(value, Array) else value for value in values]
        result = function(*operands)
        entries = [self._lane(result, lane) for lane in lanes]
        return self.vector_with_types(entries, as_numpy(types_of(result)))

    def _load_lanes(self, array: Array) -> Number:
        """LLVM joins the loads of entries that follow each other."""
        first = self.entry_of(array, 0)
        assert isinstance(first, Number)
        lanes = _lanes_of(array)
        vector = self._single(first, first.kind).broadcast(len(lanes))
        for lane in lanes[1:]:
            vector = vector.with_lane(lane, self._single(self.entry_of(array, lane), first.kind))
        return replace(first, register=vector.text)

    def _lane(self, vector: Value, lane: int) -> Value:
        """One number of a SIMD vector. A single number counts as the same in every lane."""
        if not isinstance(vector, Number) or vector.register not in self.widths:
            return vector
        return replace(vector, register=self._as_value(vector, vector.kind).lane(lane).text)


def _lanes_of(array: Array) -> range:
    assert not isinstance(array.length, Number)
    return range(int(array.length))
