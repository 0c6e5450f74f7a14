"""Giving some objects the state of others, attribute by attribute.

`copy.deepcopy` would not do. It shares closures between the copy and the original, it makes an `EzPickle` environment
anew from its arguments, and one attribute that it cannot copy, such as an open file, stops it. So values are pickled
and read back, by a pickler that has rules of its own for such objects.
"""

import io
import pickle
from collections.abc import Callable, Collection, Mapping, Sequence
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rlrun.seeds import GENERATORS
from rlrun.tasks.global_state import SMALL_SEEDS

T = TypeVar("T")
_Twins = Mapping[int, object]  # each twin, by the `id` of its original
_Recipe = tuple[object, ...]  # how pickle makes an object: a function, its arguments, and perhaps what to fill it with


class Pair(NamedTuple):
    """An object, and the one that takes its place in a copy."""

    original: object
    twin: object


class _Attribute(NamedTuple):
    pair: int  # whose it is, as a position among the pairs
    name: str


def copy_state(
    copied: Sequence[Pair], linked: Sequence[Pair], skipped: Collection[str], rng: np.random.Generator | None
) -> list[str]:
    """Copy attributes from originals to their twins, and return the names of those that cannot be copied.

    Those stay as the twin has them. In what is copied, a reference to any original becomes one to its twin.

    Args:
        copied: The pairs whose attributes are copied.
        linked: More pairs, which count only for such references.
        skipped: The names of attributes to leave out.
        rng: If given, the copy of each generator is seeded from it.
    """
    twins = {id(pair.original): pair.twin for pair in [*copied, *linked]}
    values = {}
    for position, pair in enumerate(copied):
        for name, value in vars(pair.original).items():
            if name not in skipped:
                values[_Attribute(position, name)] = value

    # All are copied at once, so that two names for one object stay that.
    try:
        copies = _copy(list(values.values()), twins, rng)
        uncopied = set()
    except Exception:
        uncopied = {attribute for attribute, value in values.items() if not _can_copy(value, twins)}
        values = {attribute: value for attribute, value in values.items() if attribute not in uncopied}
        copies = _copy(list(values.values()), twins, rng)

    for pair in copied:
        only_in_twin = vars(pair.twin).keys() - vars(pair.original).keys()
        for name in only_in_twin:
            del vars(pair.twin)[name]
    for attribute, value in zip(values, copies, strict=True):
        twin = copied[attribute.pair].twin
        vars(twin)[attribute.name] = value
    return sorted({attribute.name for attribute in uncopied})


def _can_copy(value: object, twins: _Twins) -> bool:
    try:
        _copy(value, twins, rng=None)
    except Exception:  # an object's own way of pickling may raise anything
        return False
    return True


def _copy(value: T, twins: _Twins, rng: np.random.Generator | None) -> T:
    file = io.BytesIO()
    writer = _Writer(file, twins, rng)
    writer.dump(value)
    file.seek(0)
    return _Reader(file, writer.kept).load()


def _look_up_kept(index: int) -> object:
    """A pickle calls this for an object that is passed on as it is. `_Reader` puts the real look-up in its place."""
    raise NotImplementedError


class _AsItIs:
    """Marks an argument in a recipe that is to be passed on, and not copied."""

    def __init__(self, value: object) -> None:
        self.value = value


class _Writer(pickle.Pickler):
    """A pickler that leaves some objects out of the file, and lists them in `kept`."""

    def __init__(self, file: io.BytesIO, twins: _Twins, rng: np.random.Generator | None) -> None:
        super().__init__(file)
        self._twins = twins
        self._rng = rng
        self.kept: list[object] = []

    def reducer_override(self, value: object) -> Any:
        """The recipe for a value's copy, or NotImplemented to pickle it in the usual way."""
        if value is _look_up_kept:
            return NotImplemented
        if id(value) in self._twins:
            return self._keep(self._twins[id(value)])
        if isinstance(value, _AsItIs):
            return self._keep(value.value)
        if isinstance(value, type | ModuleType) or type(value) is object:  # a bare object is known by its identity
            return self._keep(value)
        if isinstance(value, FunctionType):
            return self._function_recipe(value)
        if isinstance(value, CellType):
            return _cell_recipe(value)
        if isinstance(value, MethodType):
            return MethodType, (value.__func__, value.__self__)
        if self._rng is not None and type(value) in GENERATORS:
            seed = int(self._rng.integers(SMALL_SEEDS))
            make_generator: Callable[[int], object] = type(value)
            if isinstance(value, np.random.Generator):
                make_generator = np.random.default_rng
            return self._keep(make_generator(seed))
        if hasattr(type(value), "__del__"):
            raise TypeError("its copy would release what the original still uses")
        if "_ezpickle_args" in getattr(value, "__dict__", ()):
            return _make_then_fill(_blank, (type(value),), _fill_attributes, vars(value))
        return NotImplemented

    def _keep(self, value: object) -> _Recipe:
        """The recipe that gives this very object."""
        self.kept.append(value)
        return _look_up_kept, (len(self.kept) - 1,)

    def _function_recipe(self, function: FunctionType) -> _Recipe:
        """A function needs a copy only if it may hold state, in its closure or its defaults."""
        state = (function.__closure__, function.__defaults__, function.__kwdefaults__)
        if not any(state):
            return self._keep(function)
        return _make_then_fill(_function_like, (_AsItIs(function), *state), _fill_attributes, vars(function))


class _Reader(pickle.Unpickler):
    """Reads what a `_Writer` wrote, given the objects that it kept."""

    def __init__(self, file: io.BytesIO, kept: list[object]) -> None:
        super().__init__(file)
        self._kept = kept

    def find_class(self, module: str, name: str) -> object:
        if module == __name__ and name == _look_up_kept.__name__:
            return self._kept.__getitem__
        return super().find_class(module, name)


def _make_then_fill(
    make: Callable[..., object], arguments: tuple[object, ...], fill: Callable[..., None], content: object
) -> _Recipe:
    """The recipe for `fill(make(*arguments), content)`. In two steps, so the content can refer back to the object."""
    return make, arguments, content, None, None, fill


def _cell_recipe(cell: CellType) -> _Recipe:
    """A *cell* holds one variable of a closure."""
    try:
        content = [cell.cell_contents]  # in a list, since pickle would skip the filling for None
    except ValueError:  # the variable has no value yet
        return CellType, ()
    return _make_then_fill(CellType, (), _fill_cell, content)


def _function_like(
    original: FunctionType,
    closure: tuple[CellType, ...] | None,
    defaults: tuple[object, ...] | None,
    keyword_defaults: dict[str, object] | None,
) -> FunctionType:
    """A function with the code and the globals of the original, and this state."""
    function = FunctionType(original.__code__, original.__globals__, original.__name__, defaults, closure)
    function.__kwdefaults__ = keyword_defaults
    return function


def _blank(kind: type) -> object:
    """An instance with no attributes, made without calling `__init__`."""
    return object.__new__(kind)


def _fill_cell(cell: CellType, content: list[object]) -> None:
    cell.cell_contents = content[0]


def _fill_attributes(value: object, attributes: dict[str, object]) -> None:
    vars(value).update(attributes)
