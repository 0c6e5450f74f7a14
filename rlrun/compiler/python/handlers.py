"""A table from the functions of Python and NumPy to what is compiled in their place."""

from collections.abc import Callable
from typing import Any


class Handlers(dict[Any, Callable[..., Any]]):
    def implements(self, *functions: Any) -> Callable[[Any], Any]:
        """A decorator that enters a handler for each of these functions."""

        def add(handler: Any) -> Any:
            for function in functions:
                self[function] = handler
            return handler

        return add
