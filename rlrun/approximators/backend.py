"""A learner's update, ready to run in whichever form the `engine` key asks for."""

import inspect
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from rlrun.approximators.numpy_kernel import NumpyKernel
from rlrun.compiler import call_address, call_inline
from rlrun.compiler.graph.arrays import array_kernel, array_kernel_text
from rlrun.compiler.graph.attributes import attributes_read
from rlrun.compiler.graph.inputs import NUMBERS
from rlrun.compiler.graph.layout import Layout
from rlrun.compiler.graph.program import Program
from rlrun.compiler.graph.update import Update
from rlrun.compiler.origin import is_users
from rlrun.files import digest
from rlrun.values import Array


class CalledKernel:
    """A kernel in machine code, which a loop calls by its address."""

    def __init__(self, address: int) -> None:
        self.address = address

    def __call__(self, *arguments: Array) -> None:
        """Run it on some arrays. Its last argument, a count, is not used."""
        call_address(self.address, *arguments, 0)


class InlinedKernel:
    """A kernel as LLVM text, which is so short that it becomes part of the loop that calls it."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __call__(self, *arguments: Array) -> None:
        """Run it on some arrays. Its last argument, a count, is not used."""
        call_inline(self.text, *arguments, 0)


Kernel = CalledKernel | InlinedKernel | NumpyKernel


class Backend:
    """Makes a learner's kernels, and keeps them for all settings and runs.

    With `use_numpy` the learner's function is called as it is, so it need not work on symbols.
    """

    def __init__(self, update: Update, use_numpy: bool) -> None:
        self.update = update
        self.use_numpy = use_numpy
        self.fingerprint = self._fingerprint()  # stored results know a user's learner by it
        self._programs: dict[frozenset[str], Program] = {}
        self._layouts: dict[object, Layout] = {}
        self._kernels: dict[object, Kernel] = {}
        if update.adapted:
            self._refuse_second_step_rule()

    def _refuse_second_step_rule(self) -> None:
        program = self.program_if_possible
        if program is not None and any(program.sets_own_step(field) for field in self.update.adapted):
            raise self.update.second_step_rule()

    def _fingerprint(self) -> str:
        """A digest of the graph, and of the files of the user's functions that are in no graph."""
        untraced = []
        if self.use_numpy:
            untraced.append(self.update.function)
        if self.update.solves:
            untraced.append(self.update.state_type.solve)
        files = [Path(inspect.getfile(function)) for function in untraced if is_users(function)]
        sources = [digest(file.read_bytes()) for file in files if file.is_file()]  # a notebook's cell is no file
        graph = None if self.use_numpy else self.program.fingerprint
        return digest([sources, graph])

    @cached_property
    def program(self) -> Program:
        """The update as a graph."""
        return Program.trace(self.update)

    @cached_property
    def program_if_possible(self) -> Program | None:
        """The graph, or None for a learner that runs only with engine=numpy."""
        return Program.trace_if_possible(self.update) if self.use_numpy else self.program

    def given_zero(self, zeros: frozenset[str]) -> Program:
        """The shorter program for the settings in which these parameters are 0."""
        if zeros not in self._programs:
            self._programs[zeros] = self.program.given_zero(zeros)
        return self._programs[zeros]

    def may_read(self, name: str) -> bool:
        """Whether the learner may read an input, such as `t.x_next`. With no graph to ask, it may read any."""
        return self.use_numpy or self.program.reads(name)

    def reads_number(self, name: str) -> bool:
        """Whether the learner reads one of a transition's numbers. If it has no graph, its code must tell."""
        if self.program_if_possible is None:
            return name in attributes_read(self.update.function, position=1)
        return name in self.program_if_possible.numbers

    @cached_property
    def numbers(self) -> tuple[str, ...]:
        """The names of the numbers that a transition must carry."""
        return NUMBERS if self.use_numpy else self.program.numbers

    def layout(self, sizes: Mapping[str, int]) -> Layout:
        """Where the inputs lie, given the length of the vectors on each set of features."""
        key = tuple(sizes.items())
        if key not in self._layouts:
            self._layouts[key] = Layout(self.update, sizes, self.numbers)
        return self._layouts[key]

    def kernel(
        self, layout: Layout, zeros: frozenset[str] = frozenset(), by_blocks: bool = False, inlined: bool = False
    ) -> Kernel:
        """The kernel that updates one setting, in which the parameters in `zeros` are 0."""
        key = (*layout.sizes.values(), zeros, by_blocks, inlined)
        if key not in self._kernels:
            if self.use_numpy:
                self._kernels[key] = NumpyKernel(layout)
            elif inlined:
                self._kernels[key] = InlinedKernel(array_kernel_text(self.given_zero(zeros), layout, by_blocks))
            else:
                self._kernels[key] = CalledKernel(array_kernel(self.given_zero(zeros), layout, by_blocks))
        return self._kernels[key]
