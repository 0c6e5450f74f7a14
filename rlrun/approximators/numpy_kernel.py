"""The NumPy form: the learner's own function on NumPy values, where a debugger can follow."""

from rlrun.compiler.graph.comparisons import FloatComparisons
from rlrun.compiler.graph.layout import STATE, Layout
from rlrun.compiler.graph.program import Program
from rlrun.compiler.graph.symbols import COMPARISONS, walk
from rlrun.compiler.graph.update import Update
from rlrun.values import Array


class NumpyKernel:
    """Stands in for the array kernel. It ignores the extents, and always visits all features."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.needs_float_comparisons = _computes_with_comparisons(layout.update)

    def __call__(self, *memories: Array) -> None:
        """Update the state, which is the first of the kernel's arrays."""
        places = self.layout.places
        views = {name: self.layout.view(name, memories[place.address]) for name, place in places.items()}
        new = self.layout.update({name: self._copy(view) for name, view in views.items()})
        for name, place in places.items():
            if place.address == STATE:
                views[name][...] = new[name.removeprefix("s.")]

    def _copy(self, view: Array) -> Array:
        if self.needs_float_comparisons:
            return view.copy().view(FloatComparisons)
        return view.copy()[()]  # turns an array with no axes into a number


def _computes_with_comparisons(update: Update) -> bool:
    """Whether a comparison's result is used for anything but the condition of a `where`."""
    program = Program.trace_if_possible(update)
    if program is None:
        return False
    for node in walk(program.outputs.values()):
        operands = node.args[1:] if node.op == "where" else node.args
        if any(operand.op in COMPARISONS for operand in operands):
            return True
    return False
