"""The forward and the backward pass, as compiled code."""

from collections.abc import Callable

from rlrun.approximators.network.architecture import NORM_EPSILON, Architecture, Layer
from rlrun.approximators.network.emit import SUM_LANES, Finish, FloatEmitter, Index, Matrix, Product, Take
from rlrun.approximators.network.layout import Slot
from rlrun.compiler.graph.emit import INDEX, Value


class PassEmitter(FloatEmitter):
    """`slot` always points to a `Slot`, and `activations` and `errors` to an `Activations`."""

    def __init__(self, addresses: int, architecture: Architecture, slot: Slot) -> None:
        super().__init__(addresses, architecture.lanes)
        self.architecture, self.layers, self.slot, self.batch = architecture, architecture.layers, slot, slot.batch
        self.active = architecture.input.active or 0

    def weights(self, parameters: Value, layer: Layer) -> Matrix:
        return Matrix(self.offset(parameters, layer.start), layer.stride)

    def biases(self, parameters: Value, layer: Layer) -> Matrix:
        return Matrix(self.offset(parameters, layer.bias), 0)

    def units(self, activations: Value, index: int) -> Matrix:
        stride = self.architecture.padded(self.layers[index].units)
        return Matrix(self.offset(activations, self.slot.activations.units[index]), stride)

    def inputs(self, slot: Value) -> Matrix:
        return Matrix(self.offset(slot, self.architecture.input.first), self.slot.width)

    def forward(self, parameters: Value, slot: Value, activations: Value) -> None:
        for index, layer in enumerate(self.layers):
            if layer.has_row_per_unit:
                self.last_layer(parameters, activations, activations)
                continue
            is_hidden, is_normalised = index < len(self.layers) - 1, self.architecture.network.layer_norm
            finish = self._storing(
                self.units(activations, index), self._activate if is_hidden and not is_normalised else None
            )
            bias = self.biases(parameters, layer) if layer.has_bias else None
            if index == 0 and self.active:
                self._sum_rows(self.weights(parameters, layer), bias, slot, finish)
            else:
                left = self.units(activations, index - 1) if index else self.inputs(slot)
                product = Product(left, self.weights(parameters, layer), layer.inputs)
                self.multiply(self.batch, layer.stride, [[product]], finish, bias)
            if is_hidden and is_normalised:
                self._normalise(activations, index)

    def last_layer(self, parameters: Value, body: Value, activations: Value) -> None:
        """The outputs, from the last hidden layer of `body`."""
        layer, hidden = self.layers[-1], self.units(body, len(self.layers) - 2)
        with self.each(self.batch) as row:
            for unit, count in self.tiles(layer.units, SUM_LANES):
                weights = self.block(self.weights(parameters, layer), unit, 0)
                total = self.dots(self.block(hidden, row, 0), weights, count, layer.inputs)
                total = self.builder.fadd(total, self.get(self.biases(parameters, layer), 0, unit, SUM_LANES))
                self.put(total, self.units(activations, -1), row, unit)

    def backward(self, parameters: Value, activations: Value, errors: Value, spare: Value) -> None:
        """From the errors at the outputs to those at every layer, before its activation."""
        for index in reversed(range(1, len(self.layers))):
            layer, above, below = self.layers[index], self.units(errors, index), self.units(errors, index - 1)
            weights, hidden = self.weights(parameters, layer), self.units(activations, index - 1)
            finish = self._through_activation(hidden, below)
            if layer.has_row_per_unit:
                self.multiply(self.batch, below.row_stride, [[Product(above, weights, layer.units)]], finish)
            elif self.batch == 1:
                with self.each(layer.inputs, SUM_LANES) as unit:
                    finish(0, unit)(0, 0, [self.dots(above, self.block(weights, unit, 0), SUM_LANES, layer.units)])
            else:
                transposed = Matrix(spare, below.row_stride)
                self.transpose(weights, transposed, below.row_stride, layer.stride)
                self.multiply(self.batch, below.row_stride, [[Product(above, transposed, layer.units)]], finish)
            if self.architecture.network.layer_norm:
                self._through_norm(activations, below, index - 1)

    def scatter(self, slot: Value, errors: Value, gradient: Value) -> None:
        """Add the first layer's gradient for a sparse input."""
        stride = self.layers[0].stride
        with self.each(self.batch) as row, self.each(self.active) as k:
            entry, target = self._active(slot, Matrix(gradient, stride), row, k)
            with self.each(stride, self.lanes) as unit:
                error = self.get(self.units(errors, 0), row, unit)
                self.put(self.intrinsic("fmuladd", entry, error, self.get(target, 0, unit)), target, 0, unit)

    def _active(self, slot: Value, matrix: Matrix, row: Index, k: Index) -> tuple[Value, Matrix]:
        """A sparse input's entry, and the matrix's row for its column."""
        inputs = self.block(self.inputs(slot), row, k)
        column = self.builder.load(self.offset(inputs.pointer, self.active))
        return self.spread(self.get(inputs, 0, 0, 1)), self.block(matrix, self.builder.fptosi(column, INDEX), 0)

    def _sum_rows(self, weights: Matrix, bias: Matrix | None, slot: Value, finish: Finish) -> None:
        with self.each(self.batch) as row:
            for unit, width in self.tiles(weights.row_stride, 8 * self.lanes):
                self._sum_tile(weights, bias, slot, row, unit, range(0, width, self.lanes), finish(row, unit))

    def _sum_tile(
        self, weights: Matrix, bias: Matrix | None, slot: Value, row: Index, unit: Index, places: range, take: Take
    ) -> None:
        def add(k: Index, _: int, totals: list[Value]) -> list[Value]:
            entry, source = self._active(slot, self.block(weights, 0, unit), row, k)
            pairs = zip(places, totals, strict=True)
            return [self.intrinsic("fmuladd", entry, self.get(source, 0, j), total) for j, total in pairs]

        totals = [self.constant(0.0, self.lanes)] * len(places)
        if bias is not None:
            totals = [self.get(self.block(bias, 0, unit), 0, j) for j in places]
        for j, total in zip(places, self.fold(self.active, totals, add), strict=True):
            take(0, j, [total])

    def _storing(self, target: Matrix, function: Callable[[Value], Value] | None) -> Finish:
        def finish(row: Index, column: Index) -> Take:
            tile = self.block(target, row, column)
            return lambda i, j, sums: self.put(function(sums[0]) if function else sums[0], tile, i, j)

        return finish

    def _activate(self, value: Value) -> Value:
        return self.at_least(value, 0.0) if self.architecture.network.activation == "relu" else self.tanh(value)

    def _through_activation(self, hidden: Matrix, target: Matrix) -> Finish:
        def finish(row: Index, column: Index) -> Take:
            builder, units, tile = self.builder, self.block(hidden, row, column), self.block(target, row, column)

            def take(i: int, j: int, sums: list[Value]) -> None:
                error, width = sums[0], sums[0].type.count
                h, zero = self.get(units, i, j, width), self.constant(0.0, width)
                if self.architecture.network.activation == "relu":
                    error = builder.select(builder.fcmp_ordered(">", h, zero), error, zero)
                else:
                    error = builder.fmul(
                        error, self.intrinsic("fmuladd", builder.fneg(h), h, self.constant(1.0, width))
                    )
                self.put(error, tile, i, j)

            return take

        return finish

    def _norm_parts(self, activations: Value, index: int, row: Index) -> tuple[Matrix, Matrix]:
        """A row of normalised units, and the inverse of their standard deviation."""
        places, stride = self.slot.activations, self.layers[index].stride
        normalised = Matrix(self.offset(activations, places.normalised[index]), stride)
        inverse_sds = Matrix(self.offset(activations, places.inverse_sds[index]), 1)
        return self.block(normalised, row, 0), self.block(inverse_sds, row, 0)

    def _normalise(self, activations: Value, index: int) -> None:
        builder, count = self.builder, self.layers[index].units
        with self.each(self.batch) as row:
            units = self.block(self.units(activations, index), row, 0)
            normalised, inverse_sd = self._norm_parts(activations, index, row)
            mean = self._mean(count, units, None)
            self._map(count, units, normalised, lambda x, _: builder.fsub(x, mean))
            variance = builder.fadd(self._mean(count, normalised, normalised), self.constant(NORM_EPSILON, SUM_LANES))
            scale = builder.fdiv(self.constant(1.0, SUM_LANES), self.intrinsic("sqrt", variance))
            self.put(self.pick(scale, [0]), inverse_sd, 0, 0)
            self._map(count, normalised, normalised, lambda x, _: builder.fmul(x, scale))
            self._map(count, normalised, units, lambda x, _: self._activate(x))

    def _through_norm(self, activations: Value, errors: Matrix, index: int) -> None:
        """With n the normalised units, the error e becomes (e − mean(e) − n mean(e n)) / sd."""
        builder, count = self.builder, self.layers[index].units
        with self.each(self.batch) as row:
            error, (normalised, inverse_sd) = self.block(errors, row, 0), self._norm_parts(activations, index, row)
            mean, along = self._mean(count, error, None), builder.fneg(self._mean(count, error, normalised))
            scale = self.spread(self.get(inverse_sd, 0, 0, 1), SUM_LANES)

            def projected(e: Value, unit: Index) -> Value:
                n = self.get(normalised, 0, unit, SUM_LANES)
                return builder.fmul(self.intrinsic("fmuladd", n, along, builder.fsub(e, mean)), scale)

            self._map(count, error, error, projected)

    def _mean(self, count: int, row: Matrix, factors: Matrix | None) -> Value:
        def add(start: Index, _: int, totals: list[Value]) -> list[Value]:
            x = self.get(Matrix(row.pointer, SUM_LANES), start, 0, SUM_LANES)
            if factors is None:
                return [self.builder.fadd(totals[0], x)]
            factor = self.get(Matrix(factors.pointer, SUM_LANES), start, 0, SUM_LANES)
            return [self.intrinsic("fmuladd", x, factor, totals[0])]

        total = self.lane_sums(self.fold(-(-count // SUM_LANES), [self.constant(0.0, SUM_LANES)], add))
        return self.builder.fdiv(total, self.constant(count, SUM_LANES))

    def _map(self, count: int, source: Matrix, target: Matrix, function: Callable[[Value, Index], Value]) -> None:
        """Apply a function to a row's units, and leave its padding at 0."""
        for unit, size in self.tiles(count, SUM_LANES):
            value = function(self.get(source, 0, unit, SUM_LANES), unit)
            kept = [lane if lane < size else SUM_LANES for lane in range(SUM_LANES)]
            self.put(self.shuffle(value, self.constant(0.0, SUM_LANES), kept), target, 0, unit)
