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
from rlrun.engine.symbols import Symbol, rounds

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
        for ready in rounds(outputs.values()):
            if dots := [node for node in ready if node.op == "dot"]:
                self._dots(dots)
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

    def _passes(self) -> Iterator[tuple[int, Value, Value]]:
        """The loops over the features: whole SIMD vectors first, and then the rest one by one."""
        whole = self.builder.and_(self.count, INDEX(-WIDTH))
        yield from ((WIDTH, INDEX(0), whole), (1, whole, self.count))

    def _dots(self, dots: list[Symbol]) -> None:
        builder, totals = self.builder, [self.constant(0.0, 1)] * len(dots)
        for width, start, stop in self._passes():
            before = builder.block
            with builder.if_then(builder.icmp_signed("<", start, stop)):
                entering = builder.block
                with self.loop(start, stop, width, runs=True) as index:
                    olds = [builder.phi(ir.VectorType(DOUBLE, width)) for _ in dots]
                    entry, sums = self._entries(width, index, None), []
                    for node, old, total in zip(dots, olds, totals, strict=True):
                        sums.append(self.intrinsic("fmuladd", *map(entry, node.args), old))
                        old.add_incoming(total if width == 1 else self.constant(0.0, width), entering)
                        old.add_incoming(sums[-1], builder.block)
                sums, leaving = list(map(self._lane_sum, sums)), builder.block
            skipped, totals = totals, [builder.phi(total.type) for total in totals]
            for total, old, new in zip(totals, skipped, sums, strict=True):
                total.add_incoming(old, before)
                total.add_incoming(new, leaving)
        self.numbers |= {node.key: total for node, total in zip(dots, totals, strict=True)}

    def _lane_sum(self, total: Value) -> Value:
        while (half := total.type.count // 2) > 0:
            total = self.builder.fadd(*(self.pick(total, list(range(first, first + half))) for first in (0, half)))
        return total

    def _write(self, outputs: Mapping[str, Symbol], row: Value) -> None:
        for width, start, stop in self._passes():
            with self.loop(start, stop, width) as index:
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
