"""Writes a parameter pass: the backward passes for its gradients, and then the new value of each of its arrays.

The gradient of a layer's weights is never stored. Each tile of it is used up while it is still in the registers.
The one exception is a first layer with sparse inputs, whose gradient is scattered into the work area.
"""

from collections.abc import Iterator, Mapping

from rlrun.approximators.network.layout import side_of, sides_of
from rlrun.approximators.network.lift import ParameterPass
from rlrun.approximators.network.matrices import Matrix, Position, Product, Tile
from rlrun.approximators.network.passes import Passes
from rlrun.approximators.network.stage_inputs import NUMBER, StageInputs
from rlrun.approximators.network.zeros import skipping_zeros
from rlrun.compiler.builder import FLOAT32, Pointer, Type, Value
from rlrun.compiler.graph.evaluate import Evaluator
from rlrun.compiler.graph.symbols import Symbol, walk


class ParameterPassWriter:
    """Writes one parameter pass into the kernel that `inputs` belong to. Gradients go by their numbers in the pass."""

    def __init__(self, inputs: StageInputs, parameter_pass: ParameterPass) -> None:
        self.inputs = inputs
        self.builder = inputs.builder
        self.layout = inputs.layout
        self.field = parameter_pass.field
        self.gradients = parameter_pass.gradients
        self.arrays = parameter_pass.arrays
        self.is_head = self.layout.is_head(self.field)
        self.passes = Passes(self.builder, self.layout.architecture(self.field), self.layout.slot)
        self.factors: dict[str, Value] = {}  # the numbers that the arrays use, in every lane, by their keys

    def write(self) -> None:
        """Write the whole pass."""
        for gradient, factors in enumerate(self.gradients.values()):
            self._store_output_errors(gradient, factors)
            if not self.is_head:
                for side in sides_of(factors):
                    self._backward(gradient, side)
        self._compute_factors()
        layers = len(self.passes.layers)
        first_layer = layers - 1 if self.is_head else 0
        for index in range(first_layer, layers):
            self._update_layer(index)

    def _errors(self, gradient: int, side: int) -> Pointer:
        return self.inputs.work.offset(self.layout.work.errors[gradient][side])

    def _scattered(self, gradient: int) -> Pointer:
        return self.inputs.work.offset(self.layout.work.scattered[gradient])

    def _store_output_errors(self, gradient: int, factors: Mapping[str, Symbol]) -> None:
        """An output's error is the sum, over the points on its side, of the point's factor times its weight."""
        builder = self.builder
        with builder.each(self.layout.batch) as row:
            numbers = self.inputs.numbers if self.layout.batch == 1 else self.inputs.numbers_at(row)
            values = {point: numbers.evaluate(factor) for point, factor in factors.items()}
            with builder.each(self.layout.outputs) as output:
                for side in sides_of(factors):
                    error = builder.literal(0, NUMBER)
                    for point, value in values.items():
                        if side_of(point) == side:
                            error = builder.multiply_add(value, self.inputs.point_weight(point, row, output), error)
                    error = error.convert("fptrunc", FLOAT32)
                    self.passes.units(self._errors(gradient, side), -1).store(row, output, error)

    def _backward(self, gradient: int, side: int) -> None:
        errors = self._errors(gradient, side)
        activations = self.inputs.activations(self.field, side)
        parameters = self.inputs.array(self.field)
        spare = self.inputs.work.offset(self.layout.work.transposed)
        self.passes.backward(parameters, activations, errors, spare)
        if self.passes.active:
            self.passes.scatter(self.inputs.slots[side], errors, self._scattered(gradient))

    def _compute_factors(self) -> None:
        for node in walk(self.arrays.values()):
            if node.ndim == 0:
                continue
            operands = [_reciprocal(node)] if _divides_by_number(node) else node.args
            for operand in operands:
                if operand.ndim == 0:
                    number = self.inputs.numbers.evaluate(operand).convert("fptrunc", FLOAT32)
                    self.factors[operand.key] = number.broadcast(self.builder.lanes)

    def _update_layer(self, index: int) -> None:
        """Store the new arrays, at one layer's weights and then at its biases."""
        layer = self.passes.layers[index]
        weight_gradients, bias_gradients = self._gradient_products(index)
        is_scattered = index == 0 and self.passes.active > 0
        matrices = self._matrices(layer.start, layer.stride)
        if is_scattered:
            weight_gradients = []
            for gradient, name in enumerate(self.gradients):
                matrices[name] = Matrix(self._scattered(gradient), layer.stride)
        self._update_tiles(self.builder.multiply(layer.rows, layer.stride, weight_gradients), matrices)
        if layer.has_bias:
            matrices = self._matrices(layer.bias, stride=0)
            self._update_tiles(self.builder.multiply(1, layer.end - layer.bias, bias_gradients), matrices)

    def _gradient_products(self, index: int) -> tuple[list[list[Product]], list[list[Product]]]:
        """Each gradient of a layer's weights, and of its biases, as a sum with one product for each side."""
        layer = self.passes.layers[index]
        batch = self.layout.batch
        body = "w" if self.is_head else self.field
        weight_gradients = []
        bias_gradients = []
        for gradient, points in enumerate(self.gradients.values()):
            of_weights = []
            of_biases = []
            for side in sides_of(points):
                errors = self.passes.units(self._errors(gradient, side), index)
                below = self.passes.layer_inputs(self.inputs.slots[side], self.inputs.activations(body, side), index)
                if layer.has_row_per_unit:
                    product = Product(errors.transposed, below, batch)
                else:
                    product = Product(below.transposed, errors, batch)
                    if index > 0 and self.passes.has_zeros:
                        product = skipping_zeros(self.builder, product, layer.rows, layer.stride)
                of_weights.append(product)
                of_biases.append(Product(None, errors, batch))
            weight_gradients.append(of_weights)
            bias_gradients.append(of_biases)
        return weight_gradients, bias_gradients

    def _matrices(self, start: int, stride: int) -> dict[str, Matrix]:
        """The same part of every array that the pass reads or writes."""
        read = [node.label for node in walk(self.arrays.values()) if node.op == "input" and node.ndim > 0]
        matrices = {}
        for name in [*read, *self.arrays]:
            if name not in self.gradients and name not in matrices:
                matrices[name] = Matrix(self.inputs.array(name).offset(start), stride)
        return matrices

    def _update_tiles(self, tiles: Iterator[Tile], matrices: Mapping[str, Matrix]) -> None:
        """The gradients are in the tiles, unless they were scattered. Then they are among the matrices."""
        for tile in tiles:
            blocks = {name: matrix.block(tile.row, tile.column) for name, matrix in matrices.items()}
            for position, sums in tile.vectors.items():
                entries = self._entries(blocks, position, sums)
                new = {name: entries.evaluate(node) for name, node in self.arrays.items()}
                for name in self.gradients:
                    if name in blocks:  # the next update scatters into it again
                        new[name] = self.builder.zeros(self.builder.lanes)
                for name, value in new.items():
                    blocks[name].store(*position, value)

    def _entries(self, blocks: Mapping[str, Matrix], position: Position, sums: list[Value]) -> Evaluator:
        """An evaluator of the arrays' entries, at one SIMD vector of a tile."""
        lanes = self.builder.lanes

        def load(node: Symbol) -> Value | None:
            if node.key in self.factors:
                return self.factors[node.key]
            if node.op == "input" and node.label in blocks:
                return blocks[node.label].load(*position, lanes)
            if node.op == "input":
                return sums[list(self.gradients).index(node.label)]
            if _divides_by_number(node):
                return entries.evaluate(node.args[0]) * entries.evaluate(_reciprocal(node))
            return None

        entries = Evaluator(self.builder, Type(FLOAT32, lanes), load)
        return entries


def _divides_by_number(node: Symbol) -> bool:
    return node.op == "divide" and node.args[1].ndim == 0


def _reciprocal(division: Symbol) -> Symbol:
    """1 over the divisor. Multiplying every entry by it is much faster than dividing."""
    return 1 / division.args[1]
