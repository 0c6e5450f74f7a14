"""What an update does in which order, and where its kernels find their inputs. None of it knows LLVM.

A *point* is one of a transition's vectors, such as x. It lies on one *side*: at the first state, or at the next.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from rlrun.approximators.network.architecture import Architecture
from rlrun.approximators.network.inputs import Part
from rlrun.approximators.network.lift import lift
from rlrun.approximators.network.options import Network
from rlrun.approximators.network.parameter_pass import ParameterPass
from rlrun.compiler import Constant
from rlrun.compiler.graph.program import Program
from rlrun.compiler.graph.update import Update

PRIOR = "w prior"  # a frozen network, whose outputs are added to w's
TARGET = "w target"
# Room for the forward passes of weight sets other than the one that learns.
SPARE = "spare pass"
SPARE_PRIOR = "spare prior"
# The two sides.
THIS = 0
NEXT = 1


def side_of(point: str) -> int:
    """Which of a transition's two states a point lies at."""
    return NEXT if point.endswith("_next") else THIS


def sides_of(points: Iterable[str]) -> list[int]:
    """The sides that some points lie on, in order."""
    return sorted({side_of(point) for point in points})


def can_be_head(update: Update, field: str) -> bool:
    """Whether `network.secondary=head` makes a field a last layer on top of w's hidden ones."""
    return field not in ("w", "theta") and update.features_of(field) == update.features_of("w")


class Activations:
    """Where each part of a forward pass over a batch begins. The errors of a backward pass have the same shape."""

    def __init__(self, architecture: Architecture, batch: int) -> None:
        self.size = 0
        sizes = [batch * architecture.padded(layer.units) for layer in architecture.layers]
        self.units = [self._take(size) for size in sizes]
        normalised = sizes[:-1] if architecture.network.layer_norm else []
        self.normalised = [self._take(size) for size in normalised]
        self.inverse_sds = [self._take(architecture.padded(batch)) for _ in normalised]

    def _take(self, size: int) -> int:
        start = self.size
        self.size += size
        return start


class Slot:
    """In float32: an input row of `width` numbers for each state of a batch, and then each network's activations."""

    def __init__(self, architecture: Architecture, width: int, batch: int, networks: Sequence[str]) -> None:
        self.width = width
        self.batch = batch
        self.activations = Activations(architecture, batch)
        self.first_pass = architecture.padded(batch * width)
        self.passes = {name: self.first_pass + index * self.activations.size for index, name in enumerate(networks)}
        self.size = self.first_pass + len(networks) * self.activations.size
        self.output_stride = architecture.padded(architecture.outputs)


class Samples:
    """In float64: a row for each transition, with its numbers, its share, and each point's weight on each output."""

    def __init__(self, numbers: Sequence[str], points: Iterable[str], outputs: int) -> None:
        self.numbers = [*numbers, "share"]
        self.points = {name: len(self.numbers) + index * outputs for index, name in enumerate(points)}
        self.width = len(self.numbers) + len(self.points) * outputs


class Work:
    """In float32: the errors of each gradient on each side, its sparse first layer, and one layer's transpose.

    Last comes one row, in which a total adds up each column.
    """

    def __init__(self, architectures: Iterable[Architecture], activations: Activations, gradients: int) -> None:
        largest_sparse_layer = 0
        largest_inner_layer = 0
        self.longest_row = 0
        for architecture in architectures:
            if architecture.input.active:
                largest_sparse_layer = max(largest_sparse_layer, architecture.layers[0].bias)
            for layer in architecture.layers[1:-1]:
                largest_inner_layer = max(largest_inner_layer, layer.bias - layer.start)
            for layer in architecture.layers:
                self.longest_row = max(self.longest_row, architecture.padded(layer.units))
        self.size = 0
        self.errors = []  # by gradient, and then by side
        for _ in range(gradients):
            self.errors.append([self.size, self.size + activations.size])
            self.size += 2 * activations.size
        self.scattered = []
        for _ in range(gradients):
            self.scattered.append(self.size)
            self.size += largest_sparse_layer
        self.transposed = self.size
        self.size += largest_inner_layer
        self.column_sums = self.size
        self.size += self.longest_row


class ForwardPass(NamedTuple):
    """A network, run on one side's states."""

    network: str
    side: Constant[int]


class Stage(NamedTuple):
    """One kernel of an update, with the forward passes that must come before it."""

    forward_passes: list[ForwardPass]
    parameter_pass: ParameterPass | None  # the last stage has none, and writes the new numbers


class NetworkLayout:
    """A lifted learner, with a place for everything that it keeps.

    A weight set's state is float32 `arrays`, each in the shape of one field's parameters, and float64 `numbers`.
    `program` is the learner's before its step rule adapts the steps, and `update` has the whole rule.
    """

    def __init__(
        self,
        update: Update,
        program: Program,
        numbers: Sequence[str],
        network: Network,
        parts: Mapping[str, Part],
        outputs: int,
        batch: int,
        has_prior: bool,
        has_target: bool,
    ) -> None:
        self.update = update
        self.program = program
        self.unadapted_update = program.update
        self.network = network
        self.outputs = outputs
        self.batch = batch
        self.has_prior = has_prior
        self.width = max(part.end for part in parts.values())  # of a state's input row
        self.fields = update.weight_fields
        self.lifted = lift(update, program, batched=batch > 1)
        self.trials = [one.trial for one in self.lifted.parameter_passes if one.trial is not None]
        self._architectures = {name: Architecture(network, part, outputs) for name, part in parts.items()}
        self._field_of = self._arrays_fields(has_target)

        self.arrays: dict[str, int] = {}  # where each begins
        self.weight_set_size = 0
        for name in self._field_of:
            self.arrays[name] = self.weight_set_size
            self.weight_set_size += self.architecture(name).size
        self.numbers = [name for name, role in update.roles.items() if role.rank == 0]
        self.numbers += [name for name in self.lifted.numbers if name not in update.roles]
        self.numbers += self.lifted.totals

        self.samples = Samples(numbers, self.lifted.points, outputs)
        self.slot = self.slot_of(batch)
        gradients = max((len(one.gradients) for one in self.lifted.parameter_passes), default=0)
        self.work = Work(self._architectures.values(), self.slot.activations, gradients)

    def _arrays_fields(self, has_target: bool) -> dict[str, str]:
        """Each array, with the field whose shape it has."""
        field_of = {name: name for name in self.fields}
        if self.has_prior:
            field_of[PRIOR] = "w"
        if has_target:
            field_of[TARGET] = "w"
        for parameter_pass in self.lifted.parameter_passes:
            for name in parameter_pass.arrays:
                field_of[name] = parameter_pass.field
        return field_of

    def architecture(self, array: str) -> Architecture:
        """The layers that an array is laid out by."""
        return self._architectures[self.update.features_of(self._field_of[array])]

    @property
    def networks(self) -> list[str]:
        """The arrays that forward passes are run with."""
        networks = self.fields + self.trials
        if self.has_prior:
            networks.append(PRIOR)
        return networks

    def slot_of(self, batch: int) -> Slot:
        """The layout of a slot that holds `batch` states."""
        spares = [SPARE, SPARE_PRIOR] if self.has_prior else [SPARE]
        return Slot(self.architecture("w"), self.width, batch, self.networks + spares)

    def is_head(self, network: str) -> bool:
        """Whether a network is only a last layer, which reads w's last hidden layer and sends no gradient down."""
        has_heads = self.network.secondary == "head" and bool(self.network.hidden)
        return has_heads and can_be_head(self.update, self._field_of[network])

    def adds_prior(self, network: str) -> bool:
        """Whether the prior's outputs are added to this network's."""
        return self.has_prior and network != PRIOR and self._field_of[network] == "w"

    @cached_property
    def stages(self) -> list[Stage]:
        """The stages of an update. The old weights' forward passes all come first, and a trial's once it is made."""
        needed = self._forward_passes()
        due = [one for one in needed if one.network not in self.trials]
        stages = []
        for parameter_pass in self.lifted.parameter_passes:
            stages.append(Stage(due, parameter_pass))
            due = [one for one in needed if one.network == parameter_pass.trial]
        if self.lifted.numbers:
            stages.append(Stage(due, None))
        return stages

    def _forward_passes(self) -> list[ForwardPass]:
        """Those whose outputs the learner reads, and those that its gradients go back through."""
        needed = [ForwardPass(network, side_of(point)) for network, point in self.lifted.outputs.values()]
        needed += [ForwardPass(PRIOR, side) for network, side in needed if self.adds_prior(network)]
        for parameter_pass in self.lifted.parameter_passes:
            body = "w" if self.is_head(parameter_pass.field) else parameter_pass.field
            for factors in parameter_pass.gradients.values():
                needed += [ForwardPass(body, side) for side in sides_of(factors)]
        return list(dict.fromkeys(needed))
