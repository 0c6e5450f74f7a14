"""The plain form: compiled loops call back into Python, where a debugger can follow."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from rlrun.engine.layout import STATE, Layout
from rlrun.values import Array

_KERNEL = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 6)


@contextmanager
def python_kernel(function: Callable[..., None], halt: Array) -> Iterator[int]:
    """An address at which a compiled loop can call `function`.

    An exception cannot pass through that loop. So it sets `halt`, and is raised again once the loop has returned.
    """
    errors: list[BaseException] = []

    def guarded(*arguments: int) -> None:
        try:
            if not errors:
                function(*arguments)
        except BaseException as error:
            errors.append(error)
            halt[0] = True

    callback = _KERNEL(guarded)
    yield ctypes.cast(callback, ctypes.c_void_p).value or 0
    if errors:
        raise errors[0]


def numpy_update(layout: Layout) -> Callable[..., None]:
    """What the array kernel does, by calling the learner's own function on NumPy values."""

    def update(*arguments: int) -> None:
        *addresses, n = arguments
        views = {}
        for name, place in layout.places.items():
            memory = (ctypes.c_double * n**place.rank).from_address(addresses[place.address] + 8 * place.offset(n))
            views[name] = np.frombuffer(memory).reshape((n,) * place.rank)
        with np.errstate(all="ignore"):
            new = layout.rule({name: view.copy()[()] for name, view in views.items()})
        for name, place in layout.places.items():
            if place.address == STATE:
                views[name][...] = new[name.removeprefix("s.")]

    return update
