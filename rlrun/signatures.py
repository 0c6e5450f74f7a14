"""Reading the arguments and the annotations of a function, in the same way on every version of Python."""

import inspect
import sys
from collections.abc import Callable
from typing import Any, get_type_hints

from rlrun.errors import InputError


def signature(function: Callable[..., object], follow_wrapped: bool = True) -> inspect.Signature:
    """Return the function's arguments, even if an annotation names something that only a type checker imports."""
    if sys.version_info >= (3, 14):  # which evaluates annotations when they are read, and by default would do so here
        from annotationlib import Format

        return inspect.signature(function, follow_wrapped=follow_wrapped, annotation_format=Format.FORWARDREF)
    return inspect.signature(function, follow_wrapped=follow_wrapped)


def hints_of(function: Callable[..., object]) -> dict[str, Any]:
    """Return the function's annotations by argument, with that of its result under "return"."""
    try:
        return get_type_hints(function, include_extras=True)
    except NameError as error:
        raise mistake(function, f"has an annotation that cannot be read: {error}.") from error


def mistake(function: Callable[..., object], complaint: str) -> InputError:
    """Return an error that names the function's file, line and name, and then makes the complaint."""
    code = function.__code__
    return InputError(f"{code.co_filename}, line {code.co_firstlineno}: {code.co_name} {complaint}")
