"""What users' code keeps outside of its objects: global generators, and the numbers in a module or a class."""

import random
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from types import ModuleType
from typing import Any

import numpy as np

from rlrun.seeds import GENERATORS

SMALL_SEEDS = 2**31  # every generator takes a seed below this
_STANDARD_GENERATORS = [random.seed.__self__, np.random.random.__self__]  # type: ignore[attr-defined]

# All threads see the same generators, so they take turns. For Python code that is also faster than sharing the GIL.
_turn = threading.RLock()


class GlobalState:
    """The generators of `random` and `np.random`, and the generators and numbers of a module and of its classes."""

    def __init__(self, module: ModuleType | None = None) -> None:
        self._owners: list[Any] = []
        if module is not None:
            classes = [one for one in vars(module).values() if isinstance(one, type)]
            self._owners = [module, *(one for one in classes if one.__module__ == module.__name__)]

    def _variables(self, *kinds: type) -> list[tuple[Any, str, Any]]:
        found = []
        for owner in self._owners:
            for name, value in list(vars(owner).items()):
                if type(value) in kinds:
                    found.append((owner, name, value))
        return found

    def generators(self) -> list[Any]:
        own = [value for _, _, value in self._variables(*GENERATORS)]
        return [*_STANDARD_GENERATORS, *own]

    @contextmanager
    def seeded(self, rng: np.random.Generator) -> Iterator[None]:
        """Seed the generators from `rng`, and put them back afterwards."""
        with _turn, _seeded(self.generators(), rng):
            yield

    @contextmanager
    def numbers_kept(self) -> Iterator[None]:
        """Put the numbers back afterwards, such as a clock that all instances of a class share."""
        numbers = self._variables(bool, int, float, np.int64, np.float64)
        try:
            yield
        finally:
            for owner, name, value in numbers:
                if vars(owner).get(name) is not value:
                    setattr(owner, name, value)

    @contextmanager
    def set_aside(self, rng: np.random.Generator) -> Iterator[None]:
        """What happens meanwhile has random numbers of its own, and changes nothing here."""
        with self.seeded(rng), self.numbers_kept():
            yield


def repeatable_import() -> AbstractContextManager[None]:
    """A module may draw numbers at its top level. This takes no turn, since it may also call `rlrun.run` there."""
    return _seeded(_STANDARD_GENERATORS, np.random.default_rng(1))


@contextmanager
def _seeded(generators: list[Any], rng: np.random.Generator) -> Iterator[None]:
    states = [_state_of(generator) for generator in generators]
    try:
        for generator in generators:
            _seed(generator, int(rng.integers(SMALL_SEEDS)))
        yield
    finally:
        for generator, state in zip(generators, states, strict=True):
            _set_state(generator, state)


def _seed(generator: Any, seed: int) -> None:
    if isinstance(generator, np.random.Generator):
        _set_state(generator, type(generator.bit_generator)(seed).state)
    else:
        generator.seed(seed)


def _state_of(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    if isinstance(generator, np.random.RandomState):
        return generator.get_state(legacy=False)
    return generator.getstate()


def _set_state(generator: Any, state: Any) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    elif isinstance(generator, np.random.RandomState):
        generator.set_state(state)
    else:
        generator.setstate(state)
