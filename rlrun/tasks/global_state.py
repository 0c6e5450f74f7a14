"""What users' code keeps outside of its objects: global generators, and the numbers in a module or a class."""

import random
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from types import ModuleType
from typing import NamedTuple

import numpy as np

from rlrun.seeds import GENERATORS

AnyGenerator = np.random.Generator | np.random.RandomState | random.Random

SMALL_SEEDS = 2**31  # every generator takes a seed below this
_NUMBER_TYPES = (bool, int, float, np.int64, np.float64)

# The functions of `random` and of `np.random` are methods of one hidden generator each, though not declared as such.
_STANDARD_GENERATORS: list[AnyGenerator] = [
    random.seed.__self__,  # type: ignore[attr-defined]
    np.random.random.__self__,  # type: ignore[attr-defined]
]

# All threads see the same generators, so they take turns. For Python code that is also faster than sharing the GIL.
_turn = threading.RLock()


class _Variable(NamedTuple):
    """A variable of a module or a class, with the value that it had when it was looked up."""

    owner: ModuleType | type
    name: str
    value: object


class GlobalState:
    """The generators of `random` and `np.random`, and the generators and numbers of a module and of its classes."""

    def __init__(self, module: ModuleType | None = None) -> None:
        self._owners: list[ModuleType | type] = []
        if module is not None:
            self._owners.append(module)
            for value in list(vars(module).values()):
                if isinstance(value, type) and value.__module__ == module.__name__:
                    self._owners.append(value)

    def _variables(self, kinds: tuple[type, ...]) -> list[_Variable]:
        """The variables whose values are of exactly these types."""
        found = []
        for owner in self._owners:
            for name, value in list(vars(owner).items()):
                if type(value) in kinds:
                    found.append(_Variable(owner, name, value))
        return found

    def generators(self) -> list[AnyGenerator]:
        """The two standard generators, and then those of the module and its classes."""
        generators = list(_STANDARD_GENERATORS)
        for variable in self._variables(GENERATORS):
            assert isinstance(variable.value, GENERATORS)
            generators.append(variable.value)
        return generators

    @contextmanager
    def seeded(self, rng: np.random.Generator) -> Iterator[None]:
        """Seed the generators from `rng`, and put them back afterwards."""
        with _turn, _seeded(self.generators(), rng):
            yield

    @contextmanager
    def numbers_kept(self) -> Iterator[None]:
        """Put the numbers back afterwards, such as a clock that all instances of a class share."""
        numbers = self._variables(_NUMBER_TYPES)
        try:
            yield
        finally:
            for owner, name, value in numbers:
                if vars(owner).get(name) is not value:
                    setattr(owner, name, value)

    @contextmanager
    def set_aside(self, rng: np.random.Generator) -> Iterator[None]:
        """Give the code in a `with` block random numbers of its own, and afterwards undo what it changed here."""
        with self.seeded(rng), self.numbers_kept():
            yield


def repeatable_import() -> AbstractContextManager[None]:
    """Seed the standard generators while a user's module is imported, since it may draw numbers at its top level.

    This does not wait for its turn among the threads, because the module may also call `rlrun.run` there.
    """
    return _seeded(_STANDARD_GENERATORS, np.random.default_rng(1))


@contextmanager
def _seeded(generators: list[AnyGenerator], rng: np.random.Generator) -> Iterator[None]:
    restorers = [_restorer(generator) for generator in generators]
    try:
        for generator in generators:
            _seed(generator, int(rng.integers(SMALL_SEEDS)))
        yield
    finally:
        for restore in restorers:
            restore()


def _seed(generator: AnyGenerator, seed: int) -> None:
    if isinstance(generator, np.random.Generator):  # it has no `seed` method
        algorithm = type(generator.bit_generator)
        generator.bit_generator.state = algorithm(seed).state
    else:
        generator.seed(seed)


def _restorer(generator: AnyGenerator) -> Callable[[], None]:
    """A function that puts the generator back into the state that it has now."""
    if isinstance(generator, np.random.Generator):
        return partial(setattr, generator.bit_generator, "state", generator.bit_generator.state)
    if isinstance(generator, np.random.RandomState):
        return partial(generator.set_state, generator.get_state(legacy=False))
    return partial(generator.setstate, generator.getstate())
