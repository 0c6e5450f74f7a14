"""A learner's rule, ready to run in whichever form the `engine` key asks for."""

import inspect
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property, lru_cache
from pathlib import Path

from rlrun.engine.arrays import array_kernel
from rlrun.engine.layout import Layout
from rlrun.engine.plain import numpy_update, python_kernel
from rlrun.engine.program import Program
from rlrun.files import digest
from rlrun.learners.rule import Rule
from rlrun.values import Array


class Forms:
    def __init__(self, rule: Rule, plain: bool) -> None:
        self.rule, self.plain, self.layout = rule, plain, Layout(rule)
        # The plain form is never traced, so that a debugger only ever meets real numbers.
        untraced = [rule.update] * plain + ([rule.state_type.solve] if rule.solves else [])
        sources = [digest(Path(inspect.getfile(function)).read_bytes()) for function in untraced if _is_users(function)]
        self.fingerprint = digest([sources, None if plain else self.program.fingerprint])

    @cached_property
    def program(self) -> Program:
        return Program.trace(self.rule)

    def array_kernel(self, halt: Array, zeros: frozenset[str] = frozenset()) -> AbstractContextManager[int]:
        """The address of a kernel for one setting, in which the parameters in `zeros` are 0."""
        if self.plain:
            return python_kernel(numpy_update(self.layout), halt)
        return nullcontext(_compiled(self.program, zeros))


def _is_users(function: object) -> bool:
    return not function.__module__.startswith("rlrun.")


@lru_cache(maxsize=512)
def _compiled(program: Program, zeros: frozenset[str]) -> int:
    return array_kernel(program.given_zero(zeros))
