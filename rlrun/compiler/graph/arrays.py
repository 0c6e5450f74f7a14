"""The array form: one kernel call applies a transition to one setting, with the features in SIMD lanes.

No temporary vector is ever stored: there is one pass over the features for each round of dot products, and one that
writes the new state. After its five addresses, a kernel takes an *extent* for each set of features: whole numbers that
say which features to visit. That is either how many, from the first on, or else a count of blocks and then their
numbers. A block is WIDTH features, and those after the last whole block are always visited.
"""

from collections.abc import Callable, Iterator, Mapping

from llvmlite import ir

from rlrun.compiler.graph.emit import DOUBLE, INDEX, Emitter, Value
from rlrun.compiler.graph.layout import NEXT_ROW, Layout, Place
from rlrun.compiler.graph.program import Program
from rlrun.compiler.graph.symbols import Symbol, rounds
from rlrun.compiler.graph.update import MAIN
from rlrun.compiler.machine import kernel_address

# The same on every CPU, so that a dot product always adds its terms in the same order.
WIDTH = 8


def array_kernel(program: Program, layout: Layout, by_blocks: bool = False) -> int:
    recipe = ["arrays", layout.places, layout.sizes, by_blocks, program.fingerprint]
    return kernel_address(recipe, lambda: array_kernel_text(program, layout, by_blocks))


def array_kernel_text(program: Program, layout: Layout, by_blocks: bool = False) -> str:
    return _ArrayEmitter(layout, by_blocks).kernel(program.changes)


class _ArrayEmitter(Emitter):
    def __init__(self, layout: Layout, by_blocks: bool) -> None:
        super().__init__(addresses=NEXT_ROW + 1 + len(layout.sizes))
        self.places, self.sizes, self.by_blocks = layout.places, layout.sizes, by_blocks
        extents = (self.builder.bitcast(one, INDEX.as_pointer()) for one in self.addresses[NEXT_ROW + 1 :])
        self.extents = dict(zip(layout.sizes, extents, strict=True))
        self.numbers: dict[str, Value] = {}

    def kernel(self, outputs: Mapping[str, Symbol]) -> str:
        for ready in rounds(outputs.values()):
            for features in self.sizes:
                if dots := [node for node in ready if node.op == "dot" and (node.features or MAIN) == features]:
                    self._dots(dots, features)
            for node in ready:
                if node.op != "dot":
                    self.numbers[node.key] = self._emit(node, lambda arg: self.numbers[arg.key], 1, INDEX(0), None)
        for features, size in self.sizes.items():
            own = {name: node for name, node in outputs.items() if self.places[name].features == features}
            # Matrices first: their entries need whole old vectors, and nothing else needs theirs.
            if matrices := {name: node for name, node in own.items() if node.ndim == 2}:
                with self.loop(INDEX(0), INDEX(size), 1) as row:
                    self._write(matrices, features, row)
            self._write({name: node for name, node in own.items() if node.ndim == 1}, features, None)
        for name, node in outputs.items():
            if node.ndim == 0:
                self.store(self.numbers[node.key], self._entry(self.places[name], INDEX(0), None))
        return self.finish()

    def _passes(self, features: str) -> Iterator[tuple[int, Value, Value]]:
        """The loops over the features: whole SIMD vectors first, and then the rest one by one."""
        count, size = self.builder.load(self.extents[features]), self.sizes[features]
        if self.by_blocks:
            yield WIDTH, INDEX(0), self.builder.mul(count, INDEX(WIDTH))
            yield 1, INDEX(size - size % WIDTH), INDEX(size)
            return
        whole = self.builder.and_(count, INDEX(-WIDTH))
        if size >= WIDTH:
            yield WIDTH, INDEX(0), whole
        yield 1, whole, count

    def _feature(self, features: str, width: int, position: Value) -> Value:
        """The first feature at a position of a pass."""
        if not self.by_blocks or width == 1:
            return position
        builder = self.builder
        listed = builder.add(builder.udiv(position, INDEX(WIDTH)), INDEX(1))
        return builder.mul(builder.load(builder.gep(self.extents[features], [listed])), INDEX(WIDTH))

    def _dots(self, dots: list[Symbol], features: str) -> None:
        builder, totals = self.builder, [self.constant(0.0, 1)] * len(dots)
        for width, start, stop in self._passes(features):
            before = builder.block
            with builder.if_then(builder.icmp_signed("<", start, stop)):
                entering = builder.block
                with self.loop(start, stop, width, runs=True) as position:
                    olds = [builder.phi(ir.VectorType(DOUBLE, width)) for _ in dots]
                    entry, sums = self._entries(width, self._feature(features, width, position), None), []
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

    def _write(self, outputs: Mapping[str, Symbol], features: str, row: Value) -> None:
        for width, start, stop in self._passes(features):
            with self.loop(start, stop, width) as position:
                index = self._feature(features, width, position)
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
        if place.rank == 2:
            index = self.builder.add(index, self.builder.mul(row, INDEX(self.sizes[place.features or MAIN])))
        return self.pointer(place.address, place.offset, index)
