"""The lane form: one kernel call applies a transition to a tile of settings, side by side in SIMD lanes.

Behind the first two addresses, each number is a row with one entry for each setting of the tile. What lies behind
the others is the same for all settings. Vectors are unrolled, so a kernel is for one number of features.
"""

from collections.abc import Mapping
from functools import partial

from rlrun.compiler.graph.emit import DOUBLE, INDEX, Emitter, Value
from rlrun.compiler.graph.layout import PARAMETERS, Place
from rlrun.compiler.graph.regroup import regrouped
from rlrun.compiler.graph.symbols import Symbol, rounds, walk
from rlrun.compiler.graph.update import MAIN
from rlrun.compiler.machine import kernel_address

# A tile's rows must fit the first-level cache together. An odd number of cache lines keeps them from colliding in it.
TILE = 104
MAX_FEATURES = 32


def lane_kernel(
    places: Mapping[str, Place], outputs: Mapping[str, Symbol], sizes: Mapping[str, int], width: int
) -> int:
    """The address of a kernel that stores each output in the place of its name.

    It takes six addresses and the number of settings. Its results do not depend on its SIMD `width`.
    """
    recipe = ["lanes", sizes, width, places, {name: node.key for name, node in outputs.items()}]
    return kernel_address(recipe, lambda: _LaneEmitter(places, sizes, width).kernel(outputs))


class _LaneEmitter(Emitter):
    """Inputs are loaded again wherever they are used: holding them all would spill the registers."""

    def __init__(self, places: Mapping[str, Place], sizes: Mapping[str, int], width: int) -> None:
        super().__init__(addresses=6)
        self.places, self.sizes, self.width = places, sizes, width
        self.varying: set[str] = set()  # the nodes that differ from setting to setting
        self.values: dict[tuple[str, int], Value] = {}
        self.slots: dict[tuple[str, int], Value] = {}
        self.lane: Value = None

    def kernel(self, outputs: Mapping[str, Symbol]) -> str:
        self._find_varying(outputs)
        outputs = regrouped(outputs, self.varying)
        self._find_varying(outputs)
        with self.loop(INDEX(0), self.count, self.width) as self.lane:
            for numbers in rounds(outputs.values()):
                numbers = [node for node in numbers if node.key in self.varying]
                dots = [node for node in numbers if node.op == "dot"]
                for i in range(max(self.sizes.values())):
                    for node in dots:
                        if i < self._size(node):
                            self.values[node.key, 0] = self._add_product(self.values.get((node.key, 0)), node, i)
                for node in numbers:
                    self._value(node, 0)
            for features, size in self.sizes.items():
                for i in range(size):
                    self._write(
                        {name: node for name, node in outputs.items() if self.places[name].features == features}, i
                    )
            self._write({name: node for name, node in outputs.items() if not node.ndim}, 0)
        return self.finish()

    def fuses(self, product: Symbol, total: Symbol) -> bool:
        return (product.key in self.varying) == (total.key in self.varying)

    def _size(self, dot: Symbol) -> int:
        return self.sizes[dot.features or MAIN]

    def _find_varying(self, outputs: Mapping[str, Symbol]) -> None:
        for node in walk(outputs.values()):
            has_lanes = node.op == "input" and self.places[node.label].address <= PARAMETERS
            if has_lanes or any(arg.key in self.varying for arg in node.args):
                self.varying.add(node.key)

    def _write(self, outputs: Mapping[str, Symbol], i: int) -> None:
        for name, value in {name: self._value(node, i) for name, node in outputs.items()}.items():
            self.store(value, self._pointer(self.places[name], i))

    def _pointer(self, place: Place, i: int) -> Value:
        index = place.offset + i
        return self.pointer(place.address, *((self.lane, index * TILE) if place.address <= PARAMETERS else (index,)))

    def _add_product(self, total: Value, dot: Symbol, i: int) -> Value:
        entry = self._value if dot.key in self.varying else self._own
        factors = [entry(arg, i) for arg in dot.args]
        return self.builder.fmul(*factors) if total is None else self.intrinsic("fmuladd", *factors, total)

    def _value(self, node: Symbol, i: int) -> Value:
        """An entry of a node, for the loop's settings."""
        if node.key in self.varying:
            return self._own(node, i)
        if node.op == "constant":
            return self.constant(node.label, self.width)
        if node.op == "input":
            return self.pick(self._own(node, i), [0] * self.width)
        key = (node.key, i * node.ndim)
        if key not in self.slots:  # worked out once, before the loop
            with self.builder.goto_entry_block():
                self.slots[key] = self.builder.alloca(DOUBLE)
                self.store(self._own(node, i), self.slots[key])
        return self.pick(self.load(self.slots[key], 1), [0] * self.width)

    def _own(self, node: Symbol, i: int) -> Value:
        """An entry of a node at its own width, which is 1 if it is the same for all settings."""
        i *= node.ndim
        varies = node.key in self.varying
        if node.op == "constant":
            return self.constant(node.label, 1)
        if node.op == "input":
            return self.load(self._pointer(self.places[node.label], i), self.width if varies else 1)
        if (node.key, i) not in self.values:
            if node.op == "dot":
                for j in range(self._size(node)):
                    self.values[node.key, 0] = self._add_product(self.values.get((node.key, 0)), node, j)
            else:
                self.values[node.key, i] = self.elementwise(node, partial(self._value if varies else self._own, i=i))
        return self.values[node.key, i]
