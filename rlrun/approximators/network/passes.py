"""Writes a network's forward and backward pass over a batch of states.

The *errors* of a layer are the derivatives of what is being learned with respect to its units.
"""

from collections.abc import Iterator

from rlrun.approximators.network.architecture import Architecture, Layer
from rlrun.approximators.network.layout import Slot
from rlrun.approximators.network.matrices import SUM_LANES, Matrix, MatrixBuilder, Product, Tile
from rlrun.approximators.network.units import LayerNorm, activated, through_activation
from rlrun.approximators.network.zeros import skipping_zeros
from rlrun.compiler.builder import INT64, Index, Pointer, Value

_SPARSE_TILE = 8  # the SIMD vectors of a sparse first layer that are summed together


class Passes:
    """In its methods, `slot` points to a `Slot`, and `activations` and `errors` each to an `Activations`."""

    def __init__(self, builder: MatrixBuilder, architecture: Architecture, slot: Slot) -> None:
        self.builder = builder
        self.architecture = architecture
        self.network = architecture.network
        self.layers = architecture.layers
        self.active = architecture.input.active or 0  # the entries of a sparse input
        self.has_zeros = self.network.activation == "relu"  # many of the hidden units are 0
        self.slot = slot
        self.batch = slot.batch

    def units(self, activations: Pointer, index: int) -> Matrix:
        """A layer's units, or their errors, with a row for each state."""
        stride = self.architecture.padded(self.layers[index].units)
        return Matrix(activations.offset(self.slot.activations.units[index]), stride)

    def layer_inputs(self, slot: Pointer, activations: Pointer, index: int) -> Matrix:
        """What a layer reads, with a row for each state."""
        if index == 0:
            return self._inputs(slot)
        return self.units(activations, index - 1)

    def forward(self, parameters: Pointer, slot: Pointer, activations: Pointer) -> None:
        """Work out every layer's units at the slot's states."""
        for index, layer in enumerate(self.layers):
            if layer.has_row_per_unit:
                self.last_layer(parameters, activations, activations)
            else:
                self._forward_layer(parameters, slot, activations, index)

    def last_layer(self, parameters: Pointer, body: Pointer, activations: Pointer) -> None:
        """Work out the outputs from the last hidden layer of the activations `body`."""
        layer = self.layers[-1]
        hidden = self.units(body, -2)
        with self.builder.each(self.batch) as row:
            for unit, count in self.builder.pieces(layer.units, SUM_LANES):
                weights = _weights(parameters, layer).block(unit, 0)
                products = self.builder.dots(hidden.block(row, 0), weights, count, layer.inputs)
                outputs = products + _biases(parameters, layer).load(0, unit, SUM_LANES)
                self.units(activations, -1).store(row, unit, outputs)

    def backward(self, parameters: Pointer, activations: Pointer, errors: Pointer, spare: Pointer) -> None:
        """From the errors at the outputs, work out those at every layer before its activation."""
        for index in reversed(range(1, len(self.layers))):
            above = self.units(errors, index)
            below = self.units(errors, index - 1)
            weights = _weights(parameters, self.layers[index])
            hidden = self.units(activations, index - 1)
            for tile in self._errors_below(self.layers[index], above, weights, below.row_stride, spare):
                self._store_through_activation(tile, hidden, below)
            if self.network.layer_norm:
                with self.builder.each(self.batch) as row:
                    row_errors = below.block(row, 0).pointer
                    self._norm(activations, index - 1, row).backward(row_errors)

    def scatter(self, slot: Pointer, errors: Pointer, gradient: Pointer) -> None:
        """For a sparse input, add the first layer's gradient to the rows of the active entries."""
        builder = self.builder
        stride = self.layers[0].stride
        with builder.each(self.batch) as row, builder.each(self.active) as k:
            entry, target = self._active_entry(slot, Matrix(gradient, stride), row, k)
            with builder.each(stride, builder.lanes) as unit:
                error = self.units(errors, 0).load(row, unit, builder.lanes)
                total = builder.multiply_add(entry, error, target.load(0, unit, builder.lanes))
                target.store(0, unit, total)

    def _inputs(self, slot: Pointer) -> Matrix:
        return Matrix(slot.offset(self.architecture.input.first), self.slot.width)

    def _forward_layer(self, parameters: Pointer, slot: Pointer, activations: Pointer, index: int) -> None:
        """Work out a layer that has its units in the lanes."""
        layer = self.layers[index]
        is_hidden = index < len(self.layers) - 1
        units = self.units(activations, index)
        bias = _biases(parameters, layer) if layer.has_bias else None
        if index == 0 and self.active:
            tiles = self._sparse_product(slot, _weights(parameters, layer), bias)
        else:
            product = Product(self.layer_inputs(slot, activations, index), _weights(parameters, layer), layer.inputs)
            if index > 0 and self.has_zeros:
                product = skipping_zeros(self.builder, product, self.batch, layer.stride)
            tiles = self.builder.multiply(self.batch, layer.stride, [[product]], bias)
        for tile in tiles:
            target = units.block(tile.row, tile.column)
            for (i, j), [value] in tile.vectors.items():
                if is_hidden and not self.network.layer_norm:
                    value = activated(self.builder, self.network.activation, value)
                target.store(i, j, value)
        if is_hidden and self.network.layer_norm:
            with self.builder.each(self.batch) as row:
                row_units = self.units(activations, index).block(row, 0).pointer
                self._norm(activations, index, row).forward(row_units, self.network.activation)

    def _sparse_product(self, slot: Pointer, weights: Matrix, bias: Matrix | None) -> Iterator[Tile]:
        """Like `MatrixBuilder.multiply`, for sparse inputs: it adds up only the active entries' rows of weights."""
        lanes = self.builder.lanes
        with self.builder.each(self.batch) as row:
            for unit, width in self.builder.pieces(weights.row_stride, _SPARSE_TILE * lanes):
                yield self._sparse_tile(slot, weights, bias, row, unit, range(0, width, lanes))

    def _sparse_tile(
        self, slot: Pointer, weights: Matrix, bias: Matrix | None, row: Index, unit: Index, columns: range
    ) -> Tile:
        builder = self.builder

        def add(k: Index, totals: list[Value]) -> list[Value]:
            entry, source = self._active_entry(slot, weights.block(0, unit), row, k)
            new_totals = []
            for j, total in zip(columns, totals, strict=True):
                new_totals.append(builder.multiply_add(entry, source.load(0, j, builder.lanes), total))
            return new_totals

        totals = builder.accumulate(self.active, builder.starting_totals(bias, unit, columns), add)
        return Tile(row, unit, {(0, j): [total] for j, total in zip(columns, totals, strict=True)})

    def _active_entry(self, slot: Pointer, matrix: Matrix, row: Index, k: Index) -> tuple[Value, Matrix]:
        """A sparse input's kth entry, in every lane, and the matrix's row for that entry's column."""
        pointer = self._inputs(slot).block(row, k).pointer
        column = pointer.offset(self.active).load()
        entry = pointer.load(1).broadcast(self.builder.lanes)
        return entry, matrix.block(column.convert("fptosi", INT64), 0)

    def _errors_below(
        self, layer: Layer, above: Matrix, weights: Matrix, columns: int, spare: Pointer
    ) -> Iterator[Tile]:
        """The errors at a layer's inputs: those `above` times the transpose of its inputs × units weights."""
        builder = self.builder
        if layer.has_row_per_unit:  # its weights already lie transposed
            yield from builder.multiply(self.batch, columns, [[Product(above, weights, layer.units)]])
        elif self.batch == 1:  # transposing would cost more than the product
            with builder.each(layer.inputs, SUM_LANES) as unit:
                errors = builder.dots(above, weights.block(unit, 0), SUM_LANES, layer.units)
                yield Tile(0, unit, {(0, 0): [errors]})
        else:
            transposed = Matrix(spare, columns)
            builder.transpose(weights, transposed, columns, layer.stride)
            product = Product(above, transposed, layer.units)
            if self.has_zeros and not self.network.layer_norm:  # normalising gives every unit an error
                product = skipping_zeros(builder, product, self.batch, columns)
            yield from builder.multiply(self.batch, columns, [[product]])

    def _store_through_activation(self, tile: Tile, hidden: Matrix, errors: Matrix) -> None:
        hidden = hidden.block(tile.row, tile.column)
        errors = errors.block(tile.row, tile.column)
        for (i, j), [after] in tile.vectors.items():
            units = hidden.load(i, j, after.width)
            errors.store(i, j, through_activation(self.builder, self.network.activation, after, units))

    def _norm(self, activations: Pointer, index: int, row: Index) -> LayerNorm:
        layer = self.layers[index]
        normalised = activations.offset(self.slot.activations.normalised[index])
        inverse_sds = activations.offset(self.slot.activations.inverse_sds[index])
        return LayerNorm(self.builder, layer.units, normalised.offset(row, layer.stride), inverse_sds.offset(row))


def _weights(parameters: Pointer, layer: Layer) -> Matrix:
    return Matrix(parameters.offset(layer.start), layer.stride)


def _biases(parameters: Pointer, layer: Layer) -> Matrix:
    return Matrix(parameters.offset(layer.bias), 0)
