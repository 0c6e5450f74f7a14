"""The lane form: one kernel call applies a transition to a tile of settings, side by side in SIMD lanes.

Behind the first two addresses, each number is a row with one entry for each setting of the tile. What lies behind
the other three is the same for all settings. Vectors are unrolled, so a kernel is for one number of features.
"""

from collections.abc import Mapping
from functools import partial

from rlrun.engine.emit import INDEX, Emitter, Value
from rlrun.engine.layout import PARAMETERS, Place
from rlrun.engine.machine import kernel_address, simd_width
from rlrun.engine.symbols import Symbol, walk

# A tile's rows must fit the first-level cache together. An odd number of cache lines keeps them from colliding in it.
TILE = 104
MOST_FEATURES = 32


def lane_kernel(places: Mapping[str, Place], outputs: Mapping[str, Symbol], n: int) -> int:
    """The address of a kernel that stores each output in the place of its name. Its count is that of the settings."""
    recipe = ["lanes", n, places, {name: node.key for name, node in outputs.items()}]
    return kernel_address(recipe, lambda: _LaneEmitter(places, n).kernel(outputs))


class _LaneEmitter(Emitter):
    def __init__(self, places: Mapping[str, Place], n: int) -> None:
        super().__init__()
        self.places, self.n, self.width = places, n, simd_width()
        self.values: dict[tuple[str, int], Value] = {}
        self.lane: Value = None

    def kernel(self, outputs: Mapping[str, Symbol]) -> str:
        varying: set[str] = set()
        for node in walk(outputs.values()):
            if self._has_lanes(node) or any(arg.key in varying for arg in node.args):
                varying.add(node.key)
            else:  # the same for all settings, so worked out once, before the loop
                for i in self._indices(node):
                    self._value(node, i)
        with self.loop(INDEX(0), self.count, self.width) as self.lane:
            new = [(name, i, self._value(node, i)) for name, node in outputs.items() for i in self._indices(node)]
            for name, i, value in new:
                self.store(value, self._lanes_of(self.places[name], i))
        return self.finish()

    def _indices(self, node: Symbol) -> range:
        return range(self.n if node.ndim else 1)

    def _has_lanes(self, node: Symbol) -> bool:
        return node.op == "input" and self.places[node.label].address <= PARAMETERS

    def _lanes_of(self, place: Place, i: int) -> Value:
        return self.pointer(place.address, self.lane, (place.offset(self.n) + i) * TILE)

    def _value(self, node: Symbol, i: int) -> Value:
        key = (node.key, i if node.ndim else 0)
        if key not in self.values:
            self.values[key] = self._emit(node, key[1])
        return self.values[key]

    def _emit(self, node: Symbol, i: int) -> Value:
        if node.op == "constant":
            return self.constant(node.label, self.width)
        if node.op == "input":
            place = self.places[node.label]
            if self._has_lanes(node):
                return self.load(self._lanes_of(place, i), self.width)
            return self.pick(self.load(self.pointer(place.address, place.offset(self.n) + i), 1), [0] * self.width)
        if node.op == "dot":
            total = self.builder.fmul(*(self._value(arg, 0) for arg in node.args))
            for j in range(1, self.n):
                total = self.intrinsic("fmuladd", *(self._value(arg, j) for arg in node.args), total)
            return total
        return self.elementwise(node, partial(self._value, i=i))
