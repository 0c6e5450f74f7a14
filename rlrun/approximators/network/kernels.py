"""A network's kernels: a forward pass over a batch of states, and each stage of a lifted learner's update."""

from collections.abc import Callable

from rlrun.approximators.network.emit import Finish, Index, Matrix, Product, Take
from rlrun.approximators.network.layout import PRIOR, NetworkLayout, Slot, side_of, sides_of
from rlrun.approximators.network.lift import ParameterPass
from rlrun.approximators.network.passes import PassEmitter
from rlrun.compiler.graph.emit import Value
from rlrun.compiler.graph.symbols import Symbol, walk
from rlrun.compiler.machine import kernel_address


def forward_kernel(plan: NetworkLayout, network: str, slot: Slot) -> int:
    """`kernel(parameters, slot, activations, _)`. A head needs w's activations in the slot."""
    architecture, body = plan.architecture(network), slot.passes["w"] if plan.is_head(network) else None

    def write() -> str:
        emitter = PassEmitter(3, architecture, slot)
        parameters, inputs, activations = map(emitter.floats, emitter.addresses)
        if body is None:
            emitter.forward(parameters, inputs, activations)
        else:
            emitter.last_layer(parameters, emitter.offset(inputs, body), activations)
        return emitter.finish()

    return kernel_address(["forward", repr(architecture), slot.width, slot.batch, body], write)


def stage_kernel(plan: NetworkLayout, sweep: ParameterPass | None) -> int:
    """`kernel(arrays, this slot, next slot, work, numbers, parameters, samples, _)`, for one member."""
    if sweep is None:
        graphs: object = [[name, node.key] for name, node in plan.lifted.numbers.items()]
    else:
        gradients = [[name, [[point, c.key] for point, c in own.items()]] for name, own in sweep.gradients.items()]
        graphs = [sweep.field, gradients, [[name, node.key] for name, node in sweep.arrays.items()]]
    arrays = [[name, first, repr(plan.architecture(name)), plan.is_head(name)] for name, first in plan.arrays.items()]
    places = [plan.slot.passes, plan.width, vars(plan.samples), vars(plan.work), plan.numbers, plan.update.parameters]
    return kernel_address(["stage", plan.batch, graphs, arrays, places], lambda: _StageEmitter(plan, sweep).write())


class _StageEmitter(PassEmitter):
    def __init__(self, plan: NetworkLayout, sweep: ParameterPass | None) -> None:
        super().__init__(7, plan.architecture(sweep.field if sweep else "w"), plan.slot)
        self.plan, self.sweep = plan, sweep
        self.arrays, *self.slots, self.work = map(self.floats, self.addresses[:4])
        self.numbers, self.parameters, self.samples = self.addresses[4:]
        self.shared: dict[str, Value] = {}  # numbers that are the same for all samples

    def write(self) -> str:
        if self.sweep is not None:
            self._apply(self.sweep)
        else:
            new = {name: self._number(node, 0, self.shared) for name, node in self.plan.lifted.numbers.items()}
            for name, number in new.items():
                self.store(number, self.offset(self.numbers, self.plan.numbers.index(name)))
        return self.finish()

    def _array(self, name: str) -> Value:
        return self.offset(self.arrays, self.plan.arrays[name])

    def _activations(self, network: str, side: int) -> Value:
        return self.offset(self.slots[side], self.slot.passes[network])

    def _errors(self, gradient: int, side: int) -> Value:
        return self.offset(self.work, self.plan.work.errors[gradient][side])

    def _sample(self, row: Index) -> Value:
        return self.offset(self.samples, row, self.plan.samples.width)

    def _weight(self, point: str, row: Index, output: Index) -> Value:
        return self.load(self.offset(self.offset(self._sample(row), self.plan.samples.points[point]), output), 1)

    def _output(self, network: str, side: int, row: Index, output: Index) -> Value:
        value = self.widen(self.get(self.units(self._activations(network, side), -1), row, output, 1))
        if self.plan.adds_prior(network):
            return self.builder.fadd(value, self._output(PRIOR, side, row, output))
        return value

    def _number(self, node: Symbol, row: Index, known: dict[str, Value]) -> Value:
        if node.key not in known:
            if node.op == "constant":
                known[node.key] = self.constant(node.label, 1)
            elif node.op == "input":
                known[node.key] = self._input(node.label, row)
            elif node.op == "sum":
                known[node.key] = self._total(self.batch, lambda row: self._number(node.args[0], row, {}))
            else:
                known[node.key] = self.elementwise(node, lambda arg: self._number(arg, row, known))
        return known[node.key]

    def _total(self, count: int, term: Callable[[Index], Value]) -> Value:
        def add(start: Index, offset: int, totals: list[Value]) -> list[Value]:
            return [self.builder.fadd(totals[0], term(start + offset if isinstance(start, int) else start))]

        return self.fold(count, [self.constant(0.0, 1)], add, unroll=count if count <= 4 else 1)[0]

    def _input(self, label: str, row: Index) -> Value:
        plan = self.plan
        if label in plan.lifted.outputs:
            network, point = plan.lifted.outputs[label]
            return self._total(
                plan.outputs,
                lambda i: self.builder.fmul(self._weight(point, row, i), self._output(network, side_of(point), row, i)),
            )
        owner, _, name = label.partition(".")
        if owner == "t":
            return self.load(self.offset(self._sample(row), plan.samples.numbers.index(name)), 1)
        if owner == "p":
            return self.load(self.offset(self.parameters, plan.update.parameters.index(name)), 1)
        return self.load(self.offset(self.numbers, plan.numbers.index(name)), 1)

    def _apply(self, sweep: ParameterPass) -> None:
        is_head, work = self.plan.is_head(sweep.field), self.plan.work
        for index, factors in enumerate(sweep.gradients.values()):
            self._output_errors(index, factors)
            for side in () if is_head else sides_of(factors):
                errors, activations = self._errors(index, side), self._activations(sweep.field, side)
                self.backward(self._array(sweep.field), activations, errors, self.offset(self.work, work.transposed))
                if self.architecture.input.active:
                    self.scatter(self.slots[side], errors, self.offset(self.work, work.scattered[index]))
        factors = self._array_factors(sweep)
        for index in [len(self.layers) - 1] if is_head else range(len(self.layers)):
            self._sweep_layer(sweep, index, factors)

    def _output_errors(self, gradient: int, factors: dict[str, Symbol]) -> None:
        with self.each(self.batch) as row:
            known = self.shared if self.batch == 1 else {}
            numbers = {point: self._number(factor, row, known) for point, factor in factors.items()}
            with self.each(self.plan.outputs) as output:
                for side in sides_of(factors):
                    error = self.constant(0.0, 1)
                    for point in (point for point in factors if side_of(point) == side):
                        error = self.intrinsic("fmuladd", numbers[point], self._weight(point, row, output), error)
                    self.put(self.narrow(error), self.units(self._errors(gradient, side), -1), row, output)

    def _array_factors(self, sweep: ParameterPass) -> dict[str, Value]:
        """The numbers that a sweep uses, in every lane. It multiplies by a divisor's reciprocal."""
        factors = {}
        for node in (node for node in walk(sweep.arrays.values()) if node.ndim):
            for number in [1 / node.args[1]] if _divides_by_number(node) else node.args:
                if number.ndim == 0:
                    factors[number.key] = self.spread(self._number(number, 0, self.shared))
        return factors

    def _sweep_layer(self, sweep: ParameterPass, index: int, factors: dict[str, Value]) -> None:
        layer, body = self.layers[index], "w" if self.plan.is_head(sweep.field) else sweep.field
        is_scattered = index == 0 and bool(self.architecture.input.active)
        of_weights, of_biases = [], []
        for gradient, points in enumerate(sweep.gradients.values()):
            of_weights.append(list[Product]())
            of_biases.append(list[Product]())
            for side in sides_of(points):
                errors = self.units(self._errors(gradient, side), index)
                below = self.units(self._activations(body, side), index - 1) if index else self.inputs(self.slots[side])
                left, right = (errors, below) if layer.has_row_per_unit else (below, errors)
                of_weights[-1].append(Product(left.transposed, right, self.batch))
                of_biases[-1].append(Product(None, errors, self.batch))
        finish = self._changing(sweep, layer.start, layer.stride, factors, is_scattered)
        self.multiply(layer.rows, layer.stride, [] if is_scattered else of_weights, finish)
        if layer.has_bias:
            finish = self._changing(sweep, layer.bias, 0, factors, is_scattered=False)
            self.multiply(1, layer.end - layer.bias, of_biases, finish)

    def _changing(
        self, sweep: ParameterPass, start: int, stride: int, factors: dict[str, Value], is_scattered: bool
    ) -> Finish:
        """What writes the new arrays, from each tile of the gradients while it is still in the registers."""
        names = [node.label for node in walk(sweep.arrays.values()) if node.op == "input" and node.ndim]
        names = [name for name in dict.fromkeys([*names, *sweep.arrays]) if name not in sweep.gradients]
        pointers = {name: self.offset(self._array(name), start) for name in names}
        for name, offset in zip(sweep.gradients, self.plan.work.scattered, strict=False) if is_scattered else ():
            pointers[name] = self.offset(self.work, offset)

        def finish(row: Index, column: Index) -> Take:
            tiles = {name: self.block(Matrix(pointer, stride), row, column) for name, pointer in pointers.items()}

            def take(i: int, j: int, sums: list[Value]) -> None:
                known, gradients = dict(factors), dict(zip(sweep.gradients, sums, strict=False))

                def read(name: str) -> Value:
                    return gradients[name] if name in gradients else self.get(tiles[name], i, j)

                new = {name: self._entries(node, read, known) for name, node in sweep.arrays.items()}
                cleared = dict.fromkeys(sweep.gradients if is_scattered else (), self.constant(0.0, self.lanes))
                for name, value in (new | cleared).items():
                    self.put(value, tiles[name], i, j)

            return take

        return finish

    def _entries(self, node: Symbol, read: Callable[[str], Value], known: dict[str, Value]) -> Value:
        def value_of(operand: Symbol) -> Value:
            return self._entries(operand, read, known)

        if node.key not in known:
            if node.op == "constant":
                known[node.key] = self.constant(node.label, self.lanes)
            elif node.op == "input":
                known[node.key] = read(node.label)
            elif _divides_by_number(node):
                known[node.key] = self.builder.fmul(value_of(node.args[0]), value_of(1 / node.args[1]))
            else:
                known[node.key] = self.elementwise(node, value_of)
        return known[node.key]


def _divides_by_number(node: Symbol) -> bool:
    return node.op == "divide" and node.args[1].ndim == 0
