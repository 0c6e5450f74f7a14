"""The plain form: the learner's own function on NumPy values, where a debugger can follow."""

from rlrun.compiler.graph.comparisons import FloatComparisons
from rlrun.compiler.graph.layout import STATE, Layout
from rlrun.compiler.graph.program import Program, unwatched
from rlrun.compiler.graph.symbols import COMPARISONS, walk
from rlrun.compiler.graph.update import Update
from rlrun.errors import InputError
from rlrun.values import Array


class NumpyKernel:
    """Takes what the array kernel takes, and always visits all features."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.counts_truths = layout, _computes_with_comparisons(layout.update)

    def __call__(self, *memories: Array) -> None:
        layout = self.layout
        views = {name: layout.view(name, memories[place.address]) for name, place in layout.places.items()}
        new = layout.update(
            {
                name: view.copy().view(FloatComparisons) if self.counts_truths else view.copy()[()]
                for name, view in views.items()
            }
        )
        for name, place in layout.places.items():
            if place.address == STATE:
                views[name][...] = new[name.removeprefix("s.")]


def _computes_with_comparisons(update: Update) -> bool:
    try:
        with unwatched():
            nodes = walk(Program.trace(update).outputs.values())
    except InputError:
        return False
    operands = (arg for node in nodes for arg in (node.args[1:] if node.op == "where" else node.args))
    return any(arg.op in COMPARISONS for arg in operands)
