"""A learner's update, ready to run in whichever form the `engine` key asks for."""

import inspect
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from rlrun.approximators.numpy_kernel import NumpyKernel
from rlrun.compiler import call_address, call_inline
from rlrun.compiler.graph.arrays import array_kernel, array_kernel_text
from rlrun.compiler.graph.layout import Layout
from rlrun.compiler.graph.program import Program
from rlrun.compiler.graph.update import NUMBERS, Update
from rlrun.compiler.origin import is_users
from rlrun.files import digest


class CalledKernel:
    def __init__(self, address: int) -> None:
        self.address = address

    def __call__(self, *arguments: Any) -> None:
        call_address(self.address, *arguments, 0)


class InlinedKernel:
    def __init__(self, text: str) -> None:
        self.text = text

    def __call__(self, *arguments: Any) -> None:
        call_inline(self.text, *arguments, 0)


Kernel = CalledKernel | InlinedKernel | NumpyKernel


class Backend:
    def __init__(self, update: Update, use_numpy: bool) -> None:
        self.update, self.use_numpy = update, use_numpy
        # The plain form need not be traceable, so its source stands for it.
        untraced = [update.function] * use_numpy + ([update.state_type.solve] if update.solves else [])
        files = [Path(inspect.getfile(function)) for function in untraced if is_users(function)]
        sources = [digest(file.read_bytes()) for file in files if file.is_file()]  # a notebook's cell is no file
        self.fingerprint = digest([sources, None if use_numpy else self.program.fingerprint])
        self._programs: dict[frozenset[str], Program] = {}
        self._layouts: dict[tuple[Any, ...], Layout] = {}
        self._kernels: dict[tuple[Any, ...], Kernel] = {}

    @cached_property
    def program(self) -> Program:
        return Program.trace(self.update)

    def given_zero(self, zeros: frozenset[str]) -> Program:
        if zeros not in self._programs:
            self._programs[zeros] = self.program.given_zero(zeros)
        return self._programs[zeros]

    def may_read(self, name: str) -> bool:
        return self.use_numpy or self.program.reads(name)

    @cached_property
    def numbers(self) -> tuple[str, ...]:
        """Those that a transition must carry."""
        return NUMBERS if self.use_numpy else self.program.numbers

    def layout(self, sizes: Mapping[str, int]) -> Layout:
        if (key := tuple(sizes.items())) not in self._layouts:
            self._layouts[key] = Layout(self.update, sizes, self.numbers)
        return self._layouts[key]

    def kernel(
        self, layout: Layout, zeros: frozenset[str] = frozenset(), by_blocks: bool = False, inlined: bool = False
    ) -> Kernel:
        """For one setting, in which the parameters in `zeros` are 0."""
        if (key := (*layout.sizes.values(), zeros, by_blocks, inlined)) not in self._kernels:
            if self.use_numpy:
                self._kernels[key] = NumpyKernel(layout)
            elif inlined:
                self._kernels[key] = InlinedKernel(array_kernel_text(self.given_zero(zeros), layout, by_blocks))
            else:
                self._kernels[key] = CalledKernel(array_kernel(self.given_zero(zeros), layout, by_blocks))
        return self._kernels[key]
