"""The tables from the functions of Python and NumPy to what is compiled in their place."""

from collections.abc import Callable
from typing import TypeVar

from rlrun.compiler.python.values import Value

Replacement = TypeVar("Replacement", bound=Callable[..., Value])


class Table(dict[object, Callable[..., Value]]):
    """A dict from functions to their replacements."""

    def enter(self, *functions: object) -> Callable[[Replacement], Replacement]:
        """A decorator that enters a replacement for each of these functions."""

        def add(replacement: Replacement) -> Replacement:
            for function in functions:
                self[function] = replacement
            return replacement

        return add


HANDLERS = Table()
SUBSTITUTES = Table()

handles = HANDLERS.enter
replaces = SUBSTITUTES.enter
