"""What the kernel of a stage is given, and how it works out a learner's numbers from that."""

from collections.abc import Callable
from functools import partial

from rlrun.approximators.network.layout import PRIOR, NetworkLayout, side_of
from rlrun.approximators.network.matrices import MatrixBuilder
from rlrun.approximators.network.parameter_pass import MEAN
from rlrun.approximators.network.passes import Passes
from rlrun.compiler.builder import FLOAT32, FLOAT64, Index, Pointer, Type, Value
from rlrun.compiler.graph.evaluate import Evaluator
from rlrun.compiler.graph.symbols import Symbol

NUMBER = Type(FLOAT64, 1)  # a learner's numbers stay float64
_MAX_UNROLLED = 4  # a sum of more terms becomes a loop


class StageInputs:
    """The arguments of `kernel(arrays, this slot, next slot, work, scalars, parameters, samples, _)`.

    The arrays and the scalars are those of one weight set. A *row* is the number of a sample in the batch.
    """

    def __init__(self, layout: NetworkLayout) -> None:
        self.layout = layout
        self.builder = MatrixBuilder(7, layout.architecture("w").lanes)
        self._arrays = self.builder.address(0, FLOAT32)
        self.slots = [self.builder.address(1, FLOAT32), self.builder.address(2, FLOAT32)]
        self.work = self.builder.address(3, FLOAT32)
        self._scalars = self.builder.address(4)
        self._parameters = self.builder.address(5)
        self._samples = self.builder.address(6)
        self._passes = Passes(self.builder, layout.architecture("w"), layout.slot)  # all have the same outputs
        self.numbers = self.numbers_at(0)  # also serves for those that are the same for all samples

    def array(self, name: str) -> Pointer:
        """Where one of the weight set's arrays begins."""
        return self._arrays.offset(self.layout.arrays[name])

    def scalar(self, name: str) -> Pointer:
        """Where one of the weight set's numbers lies."""
        return self._scalars.offset(self.layout.numbers.index(name))

    def activations(self, network: str, side: int) -> Pointer:
        """Where a network's forward pass at the batch's first or next states begins."""
        return self.slots[side].offset(self.layout.slot.passes[network])

    def point_weight(self, point: str, row: Index, output: Index) -> Value:
        """The weight that a sample's point puts on one of the networks' outputs."""
        return self._sample(row).offset(self.layout.samples.points[point]).offset(output).load(1)

    def numbers_at(self, row: Index) -> Evaluator:
        """A new evaluator of the learner's numbers for one sample."""
        return Evaluator(self.builder, NUMBER, partial(self._load, row))

    def _sample(self, row: Index) -> Pointer:
        return self._samples.offset(row, self.layout.samples.width)

    def _load(self, row: Index, node: Symbol) -> Value | None:
        layout = self.layout
        if node.op == MEAN:
            return self._total(layout.batch, lambda each_row: self.numbers_at(each_row).evaluate(node.args[0]))
        if node.op != "input":
            return None
        if node.label in layout.lifted.outputs:
            network, point = layout.lifted.outputs[node.label]
            return self._value_at(network, point, row)
        owner, _, name = node.label.partition(".")
        if owner == "t":
            return self._sample(row).offset(layout.samples.numbers.index(name)).load(1)
        if owner == "p":
            return self._parameters.offset(layout.update.parameters.index(name)).load(1)
        return self.scalar(name).load(1)

    def _value_at(self, network: str, point: str, row: Index) -> Value:
        """A network's outputs at a point, weighted and summed."""

        def term(output: Index) -> Value:
            return self.point_weight(point, row, output) * self._output(network, side_of(point), row, output)

        return self._total(self.layout.outputs, term)

    def _output(self, network: str, side: int, row: Index, output: Index) -> Value:
        outputs = self._passes.units(self.activations(network, side), -1)
        value = outputs.load(row, output, 1).convert("fpext", FLOAT64)
        if self.layout.adds_prior(network):
            return value + self._output(PRIOR, side, row, output)
        return value

    def _total(self, count: int, term: Callable[[Index], Value]) -> Value:
        """The sum of `term(index)` over the indices below `count`."""
        total = self.builder.literal(0, NUMBER)
        if count <= _MAX_UNROLLED:
            for index in range(count):
                total = total + term(index)
        else:
            [total] = self.builder.accumulate(count, [total], lambda index, totals: [totals[0] + term(index)])
        return total
