"""The lane form: one kernel call applies a transition to a *tile* of settings, side by side in SIMD lanes.

Behind the first two addresses, each number is a row with one entry for each setting of the tile. What lies behind
the others is the same for all settings. Vectors are unrolled, so a kernel is for one number of features.

A node is *varying* if it differs from setting to setting, and *shared* if it does not.
"""

from collections.abc import Mapping
from functools import partial

from rlrun.compiler.builder import FLOAT64, Index, KernelBuilder, Pointer, Type, Value
from rlrun.compiler.graph.evaluate import Evaluator
from rlrun.compiler.graph.inputs import MAIN
from rlrun.compiler.graph.layout import PARAMETERS, Place
from rlrun.compiler.graph.regroup import regrouped
from rlrun.compiler.graph.symbols import Symbol, rounds, walk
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
    keys = {name: node.key for name, node in outputs.items()}
    recipe = ["lanes", sizes, width, places, keys]
    return kernel_address(recipe, lambda: _LaneKernel(places, outputs, sizes, width).write())


def _has_lanes(place: Place) -> bool:
    return place.address <= PARAMETERS


def _varying_nodes(outputs: Mapping[str, Symbol], places: Mapping[str, Place]) -> set[str]:
    """The keys of the nodes that differ from setting to setting."""
    varying = set()
    for node in walk(outputs.values()):
        is_varying_input = node.op == "input" and _has_lanes(places[node.label])
        if is_varying_input or any(arg.key in varying for arg in node.args):
            varying.add(node.key)
    return varying


class _LaneKernel:
    """Has two evaluators for each feature: one for the settings in the lanes, and one for shared nodes.

    Numbers count as belonging to feature 0. Inputs are loaded again wherever they are used, since holding them all
    would spill the registers.
    """

    def __init__(
        self, places: Mapping[str, Place], outputs: Mapping[str, Symbol], sizes: Mapping[str, int], width: int
    ) -> None:
        self.builder = KernelBuilder(addresses=6)
        self.places = places
        self.sizes = sizes
        self.width = width
        self.outputs = regrouped(outputs, _varying_nodes(outputs, places))
        self.varying = _varying_nodes(self.outputs, places)
        self.first_setting: Index = 0  # of those in the lanes
        self.saved: dict[tuple[str, int], Pointer] = {}  # where shared nodes wait, by their keys and features
        self.in_lanes: list[Evaluator] = []
        self.shared: list[Evaluator] = []
        for feature in range(max(sizes.values())):
            load = partial(self._load_in_lanes, feature)
            self.in_lanes.append(
                Evaluator(self.builder, Type(FLOAT64, width), load, reloads=True, can_fuse=self._can_fuse)
            )
            load = partial(self._load_shared, feature)
            self.shared.append(Evaluator(self.builder, Type(FLOAT64, 1), load, reloads=True))

    def write(self) -> str:
        """The kernel's text."""
        with self.builder.loop(0, self.builder.count, self.width) as first_setting:
            self.first_setting = first_setting
            for numbers in rounds(self.outputs.values()):
                self._compute_numbers([node for node in numbers if node.key in self.varying])
            for features, size in self.sizes.items():
                vectors = [name for name in self.outputs if self.places[name].features == features]
                for feature in range(size):
                    self._store(vectors, feature)
            self._store([name for name, node in self.outputs.items() if node.ndim == 0], feature=0)
        return self.builder.finish()

    def _compute_numbers(self, numbers: list[Symbol]) -> None:
        self._compute_dots([node for node in numbers if node.op == "dot"], self.in_lanes)
        for node in numbers:
            self.in_lanes[0].evaluate(node)

    def _compute_dots(self, dots: list[Symbol], evaluators: list[Evaluator]) -> None:
        """Add up dot products side by side, so that the CPU can overlap them. They become known at feature 0."""
        totals = evaluators[0].known
        for feature, evaluator in enumerate(evaluators):
            for dot in dots:
                if feature >= self.sizes[dot.features or MAIN]:
                    continue
                left = evaluator.evaluate(dot.args[0])
                right = evaluator.evaluate(dot.args[1])
                if feature == 0:
                    totals[dot.key] = left * right
                else:
                    totals[dot.key] = self.builder.multiply_add(left, right, totals[dot.key])

    def _store(self, names: list[str], feature: int) -> None:
        """Store one entry of some outputs. All are worked out first, since they read each other's old values."""
        values = [self.in_lanes[feature].evaluate(self.outputs[name]) for name in names]
        for name, value in zip(names, values, strict=True):
            self._pointer(name, feature).store(value)

    def _can_fuse(self, product: Symbol, total: Symbol) -> bool:
        """A shared product is worked out once for all settings, so it stays out of a varying sum."""
        return (product.key in self.varying) == (total.key in self.varying)

    def _load_in_lanes(self, feature: int, node: Symbol) -> Value | None:
        if node.ndim == 0 and feature > 0:
            return self.in_lanes[0].evaluate(node)
        if node.key not in self.varying:
            return self._shared_value(node, feature).broadcast(self.width)
        if node.op == "input":
            return self._pointer(node.label, feature).load(self.width)
        return None

    def _load_shared(self, feature: int, node: Symbol) -> Value | None:
        if node.ndim == 0 and feature > 0:
            return self.shared[0].evaluate(node)
        if node.op == "input":
            return self._pointer(node.label, feature).load(1)
        if node.op == "dot":
            self._compute_dots([node], self.shared)
            return self.shared[0].evaluate(node)
        return None

    def _shared_value(self, node: Symbol, feature: int) -> Value:
        """Inside the loop, an entry of a shared node. Unless it is an input, it is worked out before the loop."""
        if node.op == "input":
            return self.shared[feature].evaluate(node)
        key = (node.key, feature)
        if key not in self.saved:
            with self.builder.before_loops():
                self.saved[key] = self.builder.new_local(FLOAT64)
                self.saved[key].store(self.shared[feature].evaluate(node))
        return self.saved[key].load(1)

    def _pointer(self, name: str, feature: int) -> Pointer:
        place = self.places[name]
        address = self.builder.address(place.address)
        if _has_lanes(place):
            return address.offset(self.first_setting).offset(place.offset + feature, stride=TILE)
        return address.offset(place.offset + feature)
