"""The array form: one kernel call applies a transition to one setting, with the features in SIMD lanes.

The count is the number of features, so one kernel serves any length. No temporary vector is ever stored: there is
one pass over the features for each round of dot products, and one that writes the new state.
"""

from collections.abc import Callable, Iterator, Mapping

from llvmlite import ir

from rlrun.engine.emit import DOUBLE, INDEX, Emitter, Value
from rlrun.engine.layout import Place
from rlrun.engine.machine import kernel_address
from rlrun.engine.program import Program
from rlrun.engine.symbols import Symbol, rounds, walk

# The same on every CPU, so that a dot product always adds its terms in the same order.
WIDTH = 8


def array_kernel(program: Program) -> int:
    places = program.layout.places
    return kernel_address(
        ["arrays", places, program.fingerprint], lambda: _ArrayEmitter(places).kernel(program.changes)
    )


class _ArrayEmitter(Emitter):
    def __init__(self, places: Mapping[str, Place]) -> None:
        super().__init__()
        self.places = places
        self.numbers: dict[str, Value] = {}

    def kernel(self, outputs: Mapping[str, Symbol]) -> str:
        dots = [node for node in walk(outputs.values()) if node.op == "dot"]
        sums = {node.key: self.builder.alloca(ir.VectorType(DOUBLE, WIDTH)) for node in dots}
        for ready in rounds(outputs.values()):
            if dots := [node for node in ready if node.op == "dot"]:
                self._dots(dots, sums)
            for node in ready:
                if node.op != "dot":
                    self.numbers[node.key] = self._emit(node, lambda arg: self.numbers[arg.key], 1, INDEX(0), None)
        # Matrices first: their entries need whole old vectors, and nothing else needs theirs.
        if matrices := {name: node for name, node in outputs.items() if node.ndim == 2}:
            with self.loop(INDEX(0), self.count, 1) as row:
                self._write(matrices, row)
        self._write({name: node for name, node in outputs.items() if node.ndim == 1}, None)
        for name, node in outputs.items():
            if node.ndim == 0:
                self.store(self.numbers[node.key], self._entry(self.places[name], INDEX(0), None))
        return self.finish()

    def _passes(self) -> Iterator[tuple[int, Value]]:
        """Loops over the features: whole SIMD vectors first, and then the rest one by one."""
        whole = self.builder.and_(self.count, INDEX(-WIDTH))
        for width, start, stop in ((WIDTH, INDEX(0), whole), (1, whole, self.count)):
            with self.loop(start, stop, width) as index:
                yield width, index

    def _dots(self, dots: list[Symbol], sums: Mapping[str, Value]) -> None:
        builder = self.builder
        for node in dots:
            self.store(self.constant(0.0, WIDTH), sums[node.key])
        for width, index in self._passes():
            entry = self._entries(width, index, None)
            for node in dots:
                old = builder.load(sums[node.key], align=8)
                new = self.intrinsic("fmuladd", *map(entry, node.args), self.pick(old, list(range(width))))
                if width == 1:
                    new = builder.insert_element(old, builder.extract_element(new, INDEX(0)), INDEX(0))
                self.store(new, sums[node.key])
        for node in dots:
            total = builder.load(sums[node.key], align=8)
            while (half := total.type.count // 2) > 0:
                total = builder.fadd(self.pick(total, list(range(half))), self.pick(total, list(range(half, 2 * half))))
            self.numbers[node.key] = total

    def _write(self, outputs: Mapping[str, Symbol], row: Value) -> None:
        for width, index in self._passes():
            entry = self._entries(width, index, row)
            for name, value in {name: entry(node) for name, node in outputs.items()}.items():
                self.store(value, self._entry(self.places[name], index, row))

    def _entries(self, width: int, index: Value, row: Value) -> Callable[[Symbol], Value]:
        """A way to get any node's entries at an index."""
        known: dict[str, Value] = {}

        def entry(node: Symbol) -> Value:
            if node.ndim == 0:
                return self.pick(self.numbers[node.key], [0] * width)
            if node.key not in known:
                known[node.key] = self._emit(node, entry, width, index, row)
            return known[node.key]

        return entry

    def _emit(self, node: Symbol, entry: Callable[[Symbol], Value], width: int, index: Value, row: Value) -> Value:
        if node.op == "constant":
            return self.constant(node.label, width)
        if node.op == "input":
            return self.load(self._entry(self.places[node.label], index, row), width)
        if node.op == "outer":
            left = self._entries(1, row, None)(node.args[0])
            return self.builder.fmul(self.pick(left, [0] * width), entry(node.args[1]))
        return self.elementwise(node, entry)

    def _entry(self, place: Place, index: Value, row: Value) -> Value:
        builder, n = self.builder, self.count
        vectors = builder.add(INDEX(place.vectors), builder.mul(n, INDEX(place.matrices)))
        if place.rank == 2:
            vectors = builder.add(vectors, row)
        return self.pointer(place.address, place.numbers, builder.mul(n, vectors), index)
