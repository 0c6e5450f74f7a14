"""Writes a parameter pass: each of its visits, after the backward passes of the gradients that the visit reads.

The gradient of a layer's weights is never stored. Each tile of it is used up while it is still in the registers.
The one exception is a first layer with sparse inputs, whose gradient is scattered into the work area.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rlrun.approximators.network.layout import side_of, sides_of
from rlrun.approximators.network.matrices import Matrix, Position, Product, Tile
from rlrun.approximators.network.parameter_pass import ParameterPass, Visit
from rlrun.approximators.network.passes import Passes
from rlrun.approximators.network.stage_inputs import NUMBER, StageInputs
from rlrun.approximators.network.zeros import skipping_zeros
from rlrun.compiler.builder import FLOAT32, FLOAT64, Pointer, Type, Value
from rlrun.compiler.graph.evaluate import Evaluator
from rlrun.compiler.graph.symbols import Symbol, inputs_of, walk


class _Patch(NamedTuple):
    """One tile of a layer's weights or biases, during a visit."""

    tile: Tile
    gradients: list[str]  # those whose sums are in the tile
    blocks: dict[str, Matrix]  # the same part of each array, and of each scattered gradient
    columns: int  # of the whole matrix, without its padding


class ParameterPassWriter:
    """Writes one parameter pass into the kernel that `inputs` belong to."""

    def __init__(self, inputs: StageInputs, parameter_pass: ParameterPass) -> None:
        self.inputs = inputs
        self.builder = inputs.builder
        self.layout = inputs.layout
        self.field = parameter_pass.field
        self.gradients = parameter_pass.gradients
        self.visits = parameter_pass.visits
        used = parameter_pass.reads.union(parameter_pass.arrays)
        self.array_names = [name for name in self.layout.arrays if name in used]
        self.is_head = self.layout.is_head(self.field)
        self.passes = Passes(self.builder, self.layout.architecture(self.field), self.layout.slot)
        self.done: list[str] = []  # the gradients whose backward passes are written, in their order in the work area
        self.factors: dict[str, Value] = {}  # the numbers that the graphs use, in every lane, by their keys

    def write(self) -> None:
        """Write the whole pass."""
        for visit in self.visits:
            self._write_visit(visit)

    def _write_visit(self, visit: Visit) -> None:
        """A total adds up each column from top to bottom, and then the columns. So no digit depends on the tiles."""
        builder = self.builder
        length = self.layout.work.longest_row
        column_sums = Matrix(self.inputs.work.offset(self.layout.work.column_sums), 0)
        if visit.total:
            with builder.each(length, builder.lanes) as column:
                column_sums.store(0, column, builder.zeros(builder.lanes))
        for patch in self._patches(list(visit.graphs.values())):
            self._write_patch(visit, patch, column_sums.block(0, patch.tile.column))
        if visit.total:
            total = builder.row_sum(column_sums.pointer, length).pick([0]).convert("fpext", FLOAT64)
            self.inputs.scalar(visit.total.removeprefix("s.")).store(total)

    def _write_patch(self, visit: Visit, patch: _Patch, column_sums: Matrix) -> None:
        sums = {}
        if visit.total:
            sums = {j: column_sums.load(0, j, self.builder.lanes) for i, j in patch.tile.vectors if i == 0}
        for i, j in patch.tile.vectors:
            entries = self._entries(patch, (i, j))
            new = {name: self._without_padding(entries.evaluate(node), patch, j) for name, node in visit.graphs.items()}
            if visit.total:
                sums[j] = sums[j] + new.pop(visit.total)
            else:  # this is the last visit, and the next update scatters into the same place
                new |= {name: self.builder.zeros(self.builder.lanes) for name in self.done if name in patch.blocks}
            for name, value in new.items():
                patch.blocks[name].store(i, j, value)
        for j, value in sums.items():
            column_sums.store(0, j, value)

    def _without_padding(self, entries: Value, patch: _Patch, j: int) -> Value:
        """A SIMD vector with 0 in any lanes past its row's end, where a graph may give anything, even 0/0."""
        _, last_j = list(patch.tile.vectors)[-1]
        if patch.columns % self.builder.lanes == 0 or j != last_j:
            return entries
        return self.builder.first_lanes(entries, self.builder.as_index(patch.columns - j) - patch.tile.column)

    def _patches(self, graphs: Sequence[Symbol]) -> Iterator[_Patch]:
        """Get ready to work out some graphs, and go through the parameters. The patches come from inside loops."""
        gradients = [name for name in self.gradients if name in inputs_of(graphs)]
        for name in gradients:
            if name not in self.done:
                self.done.append(name)
                self._backward(name)
        self._compute_factors(graphs)
        layers = len(self.passes.layers)
        first_layer = layers - 1 if self.is_head else 0
        for index in range(first_layer, layers):
            yield from self._layer_patches(index, gradients)

    def _errors(self, gradient: str, side: int) -> Pointer:
        return self.inputs.work.offset(self.layout.work.errors[self.done.index(gradient)][side])

    def _scattered(self, gradient: str) -> Pointer:
        return self.inputs.work.offset(self.layout.work.scattered[self.done.index(gradient)])

    def _backward(self, gradient: str) -> None:
        factors = self.gradients[gradient]
        self._store_output_errors(gradient, factors)
        if self.is_head:
            return
        for side in sides_of(factors):
            errors = self._errors(gradient, side)
            activations = self.inputs.activations(self.field, side)
            parameters = self.inputs.array(self.field)
            spare = self.inputs.work.offset(self.layout.work.transposed)
            self.passes.backward(parameters, activations, errors, spare)
            if self.passes.active:
                self.passes.scatter(self.inputs.slots[side], errors, self._scattered(gradient))

    def _store_output_errors(self, gradient: str, factors: Mapping[str, Symbol]) -> None:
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

    def _compute_factors(self, graphs: Sequence[Symbol]) -> None:
        for node in walk(graphs):
            if node.ndim == 0:
                continue
            operands = [_reciprocal(node)] if _divides_by_number(node) else node.args
            for operand in operands:
                if operand.ndim == 0:
                    number = self.inputs.numbers.evaluate(operand).convert("fptrunc", FLOAT32)
                    self.factors[operand.key] = number.broadcast(self.builder.lanes)

    def _layer_patches(self, index: int, gradients: list[str]) -> Iterator[_Patch]:
        """Go through one layer's weights, and then its biases."""
        layer = self.passes.layers[index]
        weight_gradients, bias_gradients = self._gradient_products(index, gradients)
        matrices = self._matrices(layer.start, layer.stride)
        if index == 0 and self.passes.active:
            weight_gradients = []
            for name in self.done:
                matrices[name] = Matrix(self._scattered(name), layer.stride)
        columns = layer.inputs if layer.has_row_per_unit else layer.units
        for tile in self.builder.multiply(layer.rows, layer.stride, weight_gradients):
            yield _Patch(tile, gradients, _blocks(matrices, tile), columns)
        if layer.has_bias:
            matrices = self._matrices(layer.bias, stride=0)
            for tile in self.builder.multiply(1, layer.end - layer.bias, bias_gradients):
                yield _Patch(tile, gradients, _blocks(matrices, tile), layer.units)

    def _gradient_products(self, index: int, gradients: list[str]) -> tuple[list[list[Product]], list[list[Product]]]:
        """Each gradient of a layer's weights, and of its biases, as a sum with one product for each side."""
        layer = self.passes.layers[index]
        batch = self.layout.batch
        body = "w" if self.is_head else self.field
        weight_gradients = []
        bias_gradients = []
        for gradient in gradients:
            of_weights = []
            of_biases = []
            for side in sides_of(self.gradients[gradient]):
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
        return {name: Matrix(self.inputs.array(name).offset(start), stride) for name in self.array_names}

    def _entries(self, patch: _Patch, position: Position) -> Evaluator:
        """An evaluator of the graphs, at one SIMD vector of a patch."""
        lanes = self.builder.lanes

        def load(node: Symbol) -> Value | None:
            if node.key in self.factors:
                return self.factors[node.key]
            if node.op == "input" and node.label in patch.blocks:
                return patch.blocks[node.label].load(*position, lanes)
            if node.op == "input":
                return patch.tile.vectors[position][patch.gradients.index(node.label)]
            if _divides_by_number(node):
                return entries.evaluate(node.args[0]) * entries.evaluate(_reciprocal(node))
            return None

        entries = Evaluator(self.builder, Type(FLOAT32, lanes), load)
        return entries


def _blocks(matrices: Mapping[str, Matrix], tile: Tile) -> dict[str, Matrix]:
    return {name: matrix.block(tile.row, tile.column) for name, matrix in matrices.items()}


def _divides_by_number(node: Symbol) -> bool:
    return node.op == "divide" and node.args[1].ndim == 0


def _reciprocal(division: Symbol) -> Symbol:
    """1 over the divisor. Multiplying every entry by it is much faster than dividing."""
    return 1 / division.args[1]
