"""What an update does in which order, and where its kernels find their inputs. None of it knows LLVM."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from rlrun.approximators.network.architecture import Architecture
from rlrun.approximators.network.inputs import Part
from rlrun.approximators.network.lift import ParameterPass, lift
from rlrun.approximators.network.options import Network
from rlrun.compiler.graph.program import Program
from rlrun.compiler.graph.update import Update
from rlrun.learners.contract import Role

PRIOR, TARGET = "w prior", "w target"
SPARE, SPARE_PRIOR = "spare pass", "spare prior"  # for the passes of members other than the one that learns
THIS, NEXT = 0, 1


def side_of(point: str) -> int:
    """Which of a transition's two states a point lies at."""
    return NEXT if point.endswith("_next") else THIS


def sides_of(points: Iterable[str]) -> list[int]:
    return sorted({side_of(point) for point in points})


def can_be_head(update: Update, field: str) -> bool:
    return field not in ("w", "theta") and update.features_of(field) == update.features_of("w")


class Activations:
    """What one forward pass over a batch leaves for the backward pass. The errors have the same shape."""

    def __init__(self, architecture: Architecture, batch: int) -> None:
        self.size = 0
        sizes = [batch * architecture.padded(layer.units) for layer in architecture.layers]
        self.units = [self._take(size) for size in sizes]
        normalised = sizes[:-1] if architecture.network.layer_norm else []
        self.normalised = [self._take(size) for size in normalised]
        self.inverse_sds = [self._take(architecture.padded(batch)) for _ in normalised]

    def _take(self, size: int) -> int:
        self.size += size
        return self.size - size


class Slot:
    """In float32: an input row for each state of a batch, and then each network's activations at them."""

    def __init__(self, architecture: Architecture, width: int, batch: int, networks: Sequence[str]) -> None:
        self.width, self.batch, self.activations = width, batch, Activations(architecture, batch)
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
    """In float32: the errors of each gradient on each side, its sparse first layer, and one layer's transpose."""

    def __init__(self, architectures: Iterable[Architecture], activations: Activations, gradients: int) -> None:
        self.errors = [[(2 * index + side) * activations.size for side in (THIS, NEXT)] for index in range(gradients)]
        scattered = inner = 0
        for architecture in architectures:
            scattered = max(scattered, architecture.layers[0].bias if architecture.input.active else 0)
            inner = max([inner, *(layer.bias - layer.start for layer in architecture.layers[1:-1])])
        first = 2 * gradients * activations.size
        self.scattered = [first + index * scattered for index in range(gradients)]
        self.transposed = first + gradients * scattered
        self.size = self.transposed + inner


class Stage(NamedTuple):
    passes: tuple[tuple[str, int], ...]  # the networks, each with a side, to run before the sweep
    sweep: ParameterPass | None  # the last stage has none, and writes the new numbers


class NetworkLayout:
    """`program` is the learner's before its step rule adapts the steps, and `update` has the whole rule."""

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
        self.update, self.bare, self.batch, self.has_prior = update, program.update, batch, has_prior
        self.lifted = lifted = lift(update, program, batched=batch > 1)
        self.network, self.outputs, self.width = network, outputs, max(part.end for part in parts.values())
        self.fields = [name for name, role in update.own_roles.items() if role is Role.WEIGHTS]
        self.trials = {sweep.trial: sweep.field for sweep in lifted.sweeps if sweep.trial is not None}

        # A member's state: float32 arrays, each in the shape of one field's parameters, and float64 numbers.
        self._field_of = {name: name for name in self.fields} | {PRIOR: "w", TARGET: "w"}
        self._field_of |= {name: sweep.field for sweep in lifted.sweeps for name in sweep.arrays}
        self._architectures = {name: Architecture(network, part, outputs) for name, part in parts.items()}
        self.arrays, self.member_size = dict[str, int](), 0
        for name in self._field_of:
            if (name != PRIOR or has_prior) and (name != TARGET or has_target):
                self.arrays[name] = self.member_size
                self.member_size += self.architecture(name).size
        scalars = [name for name, role in update.roles.items() if role.rank == 0]
        self.numbers = list(dict.fromkeys([*scalars, *lifted.numbers]))

        points = {point for _, point in lifted.outputs.values()}
        points |= {point for sweep in lifted.sweeps for factors in sweep.gradients.values() for point in factors}
        self.samples, self.slot = Samples(numbers, sorted(points), outputs), self.slot_of(batch)
        gradients = max((len(sweep.gradients) for sweep in lifted.sweeps), default=0)
        self.work = Work(self._architectures.values(), self.slot.activations, gradients)

    def architecture(self, array: str) -> Architecture:
        return self._architectures[self.update.features_of(self._field_of[array])]

    @property
    def networks(self) -> list[str]:
        return [*self.fields, *self.trials, *([PRIOR] if self.has_prior else [])]

    def slot_of(self, batch: int) -> Slot:
        spares = [SPARE, SPARE_PRIOR] if self.has_prior else [SPARE]
        return Slot(self.architecture("w"), self.width, batch, [*self.networks, *spares])

    def is_head(self, network: str) -> bool:
        """Whether it is only a last layer, which reads w's last hidden layer and sends no gradient down."""
        has_heads = self.network.secondary == "head" and bool(self.network.hidden)
        return has_heads and can_be_head(self.update, self._field_of[network])

    def adds_prior(self, network: str) -> bool:
        return self.has_prior and network != PRIOR and self._field_of[network] == "w"

    @cached_property
    def stages(self) -> list[Stage]:
        """The old weights' passes all come before the first sweep, and a trial's right after its own."""
        passes = [(network, side_of(point)) for network, point in self.lifted.outputs.values()]
        passes += [(PRIOR, side) for network, side in passes if self.adds_prior(network)]
        for sweep in self.lifted.sweeps:
            body = "w" if self.is_head(sweep.field) else sweep.field
            passes += [(body, side) for factors in sweep.gradients.values() for side in sides_of(factors)]
        passes = list(dict.fromkeys(passes))
        stages, due = [], [one for one in passes if one[0] not in self.trials]
        for sweep in self.lifted.sweeps:
            stages.append(Stage(tuple(due), sweep))
            due = [one for one in passes if one[0] == sweep.trial]
        return [*stages, Stage(tuple(due), None)] if self.lifted.numbers else stages
