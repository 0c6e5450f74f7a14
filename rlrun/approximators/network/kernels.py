"""A network's kernels: a forward pass over a batch of states, and each stage of a lifted learner's update."""

from collections.abc import Mapping

from rlrun.approximators.network.layout import NetworkLayout, Slot
from rlrun.approximators.network.matrices import MatrixBuilder
from rlrun.approximators.network.parameter_pass import ParameterPass
from rlrun.approximators.network.passes import Passes
from rlrun.approximators.network.stage_inputs import StageInputs
from rlrun.approximators.network.stages import ParameterPassWriter
from rlrun.compiler.builder import FLOAT32
from rlrun.compiler.graph.symbols import Symbol
from rlrun.compiler.machine import kernel_address


def forward_kernel(layout: NetworkLayout, network: str, slot: Slot) -> int:
    """The address of `kernel(parameters, slot, activations, _)`. A head needs w's activations in the slot."""
    architecture = layout.architecture(network)
    body = slot.passes["w"] if layout.is_head(network) else None

    def write() -> str:
        builder = MatrixBuilder(3, architecture.lanes)
        passes = Passes(builder, architecture, slot)
        parameters = builder.address(0, FLOAT32)
        contents = builder.address(1, FLOAT32)
        activations = builder.address(2, FLOAT32)
        if body is None:
            passes.forward(parameters, contents, activations)
        else:
            passes.last_layer(parameters, contents.offset(body), activations)
        return builder.finish()

    return kernel_address(["forward", repr(architecture), slot.width, slot.batch, body], write)


def stage_kernel(layout: NetworkLayout, parameter_pass: ParameterPass | None) -> int:
    """The address of a kernel that does a parameter pass, or with None stores the new numbers of the state.

    `StageInputs` says what it takes.
    """

    def write() -> str:
        inputs = StageInputs(layout)
        if parameter_pass is None:
            _store_numbers(inputs)
        else:
            ParameterPassWriter(inputs, parameter_pass).write()
        return inputs.builder.finish()

    return kernel_address(_stage_recipe(layout, parameter_pass), write)


def _store_numbers(inputs: StageInputs) -> None:
    """All are worked out before any is stored, since they read each other's old values."""
    new = {name: inputs.numbers.evaluate(node) for name, node in inputs.layout.lifted.numbers.items()}
    for name, value in new.items():
        inputs.scalar(name).store(value)


def _stage_recipe(layout: NetworkLayout, parameter_pass: ParameterPass | None) -> list[object]:
    """All that a stage's kernel depends on."""
    if parameter_pass is None:
        graphs = _keys(layout.lifted.numbers)
    else:
        gradients = [[name, _keys(factors)] for name, factors in parameter_pass.gradients.items()]
        graphs = [parameter_pass.field, gradients, _keys(parameter_pass.totals), _keys(parameter_pass.arrays)]
    arrays = []
    for name, first in layout.arrays.items():
        arrays.append([name, first, repr(layout.architecture(name)), layout.is_head(name)])
    places = [layout.slot.passes, layout.width, vars(layout.samples), vars(layout.work)]
    return ["stage", layout.batch, graphs, arrays, places, layout.numbers, layout.update.parameters]


def _keys(nodes: Mapping[str, Symbol]) -> list[object]:
    """A list, since their order matters."""
    return [[name, node.key] for name, node in nodes.items()]
