"""The combinations of values that a sweep runs over: lists multiply, intervals are drawn, and `${...}` follows."""

import inspect
import itertools
import math
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any, get_args

import numpy as np

from rlrun.config.interpolation import Interpolation, is_interpolated
from rlrun.config.limits import MAX_SETTINGS
from rlrun.config.overrides import Interval, is_interval, read_interval
from rlrun.errors import InputError
from rlrun.values import Array, Key, Range, as_typed, checked, swept_values

SAMPLE = "sample number"  # not an identifier, so no key can clash with it

Point = dict[str, Any]  # one value for each of some keys


class Space:
    """Each key has candidates: plain values, intervals or interpolations.

    All intervals follow one further key, the sample's number, so they are drawn jointly and do not multiply.
    """

    def __init__(self, keys: Mapping[str, Key], given: Mapping[str, Any], constants: Mapping[str, Any]) -> None:
        self.keys, self.given, self._constants = keys, given, constants
        self.known = {*keys, *given, *constants}
        self.referenced: set[str] = set()
        self._candidates: dict[str, list[Any]] = {}
        self._formulas: dict[str, list[Interpolation | Interval]] = {}
        self._draws: dict[tuple[str, Interval], list[float]] = {}

    def candidates(self, key: str) -> list[Any]:
        if key not in self._candidates:
            found = [self._candidate(key, value) for value in self._swept(key)]
            self._candidates[key] = list({repr(candidate): candidate for candidate in found}.values())
        return self._candidates[key]

    def _swept(self, key: str) -> Sequence[Any]:
        if key in self._constants:
            return [self._constants[key]]
        if key == SAMPLE:
            return range(self._samples)
        value = self.given[key] if key in self.given else self.keys[key].default
        if value is inspect.Parameter.empty or (isinstance(value, str) and value == "???"):
            raise InputError(f"{key} has no default. Give it, as in {key}=...")
        if is_interpolated(value) and isinstance(value, str):
            interpolation = Interpolation(key, value, self.known)
            if not interpolation.references:  # such as ${oc.env:ALPHAS}, which may give a sweep
                return swept_values(key, interpolation({}), self._annotation(key))
        return swept_values(key, value, self._annotation(key))

    def _candidate(self, key: str, value: Any) -> Any:
        if key in self._constants or key == SAMPLE:
            return value
        if is_interpolated(value):
            interpolation = Interpolation(key, value, self.known)
            self.referenced.update(interpolation.references)
            return interpolation
        if is_interval(value):
            return self._interval(key, value)
        return self._checked(key, value)

    def _interval(self, key: str, text: str) -> Interval:
        interval = read_interval(key, text)
        if key in ("seed", "runs"):
            raise InputError(f"{key} cannot be drawn from an interval.")
        if self.given.get("samples") is None:
            raise InputError(f"{key}={text} is a random search. Say how many settings to draw, as in samples=50.")
        self.referenced.add("samples")
        for end in (interval.low, interval.high):
            self._checked(key, end)
        return interval

    def _annotation(self, key: str) -> Any:
        return self.keys[key].annotation if key in self.keys else Any

    def _checked(self, key: str, value: Any) -> Any:
        return checked(key, value, self.keys[key].annotation) if key in self.keys else as_typed(value)

    @cached_property
    def _samples(self) -> int:
        samples: int = checked("samples", self.given["samples"], Annotated[int, Range(1, MAX_SETTINGS)])
        return samples

    def _needs(self, key: str) -> list[str]:
        needs: list[str] = []
        for formula in self.formulas(key):
            needs += formula.references if isinstance(formula, Interpolation) else [SAMPLE]
        return needs

    def formulas(self, key: str) -> list[Interpolation | Interval]:
        """The candidates that are no plain values."""
        if key not in self._formulas:
            self._formulas[key] = [one for one in self.candidates(key) if isinstance(one, Interpolation | Interval)]
        return self._formulas[key]

    def is_plain(self, key: str) -> bool:
        return not self.formulas(key)

    def ordered(self, keys: Iterable[str], fixed: Point) -> list[str]:
        """These keys and all that they follow, but for the fixed ones. Each comes after those that it follows."""
        order: dict[str, None] = {}

        def visit(key: str, followers: tuple[str, ...]) -> None:
            if key in followers:
                circle = " follows ".join([*followers[followers.index(key) :], key])
                raise InputError(f"{circle}. Give one of them a value of its own.")
            if key not in order and key not in fixed:
                for needed in self._needs(key):
                    visit(needed, (*followers, key))
                order[key] = None

        for key in keys:
            visit(key, ())
        return list(order)

    def size(self, keys: Iterable[str], fixed: Point) -> int:
        return math.prod(len(self.candidates(key)) for key in self.ordered(keys, fixed))

    def points(self, keys: Iterable[str], fixed: Point) -> Iterator[Point]:
        """Each combination of the keys' values, with the values of what they follow and the fixed ones."""
        order = self.ordered(keys, fixed)
        for combination in itertools.product(*map(self.candidates, order)):
            point = dict(fixed)
            for key, candidate in zip(order, combination, strict=True):
                point[key] = self._value(key, candidate, point)
            yield point

    def matrix(self, keys: Sequence[str], fixed: Point) -> Array:
        """As `points`, for numbers: a row for each combination. Only keys that follow others are taken one by one."""
        coupled = self.ordered([key for key in keys if not self.is_plain(key)], fixed)
        names = [key for key in keys if key in coupled or key in fixed]
        rows = np.array([[point[key] for key in names] for point in self.points(coupled, fixed)], float)
        for key in keys:
            if key not in names:
                values = np.array(self.candidates(key), float)
                rows = np.column_stack([np.repeat(rows, len(values), axis=0), np.tile(values, len(rows))])
                names.append(key)
        return rows[:, [names.index(key) for key in keys]]

    def _value(self, key: str, candidate: Any, point: Point) -> Any:
        if isinstance(candidate, Interval):
            return self._checked(key, self._drawn(key, candidate)[point[SAMPLE]])
        if not isinstance(candidate, Interpolation):
            return candidate
        value = candidate(point)
        try:
            return self._checked(key, value)
        except InputError as error:
            raise InputError(f"With {candidate}, {error}") from error

    def _drawn(self, key: str, interval: Interval) -> list[float]:
        """A key's draws depend only on the seed and its name, so more samples extend the earlier ones."""
        if (key, interval) not in self._draws:
            if not self.is_plain("seed"):
                raise InputError("A random search is drawn from seed, so seed cannot follow another key.")
            generator = np.random.default_rng([min(self.candidates("seed")), zlib.crc32(key.encode())])
            shares = generator.random(self._samples)
            whole = interval.whole or _takes_whole_numbers(self._annotation(key))
            self._draws[key, interval] = _scaled(shares, interval, whole)
        return self._draws[key, interval]

    def held_to(self, choices: Point) -> Point:
        """Values that another space has chosen, in the form that this one's keys give them."""
        return {key: self._checked(key, value) for key, value in choices.items()}


def _takes_whole_numbers(annotation: Any) -> bool:
    return annotation is int or any(map(_takes_whole_numbers, get_args(annotation)[:1]))


def _scaled(shares: Array, interval: Interval, whole: bool) -> list[float]:
    low, high = interval.low, interval.high + 1 if whole else interval.high
    values = low * (high / low) ** shares if interval.log else low + (high - low) * shares
    if whole:
        return [int(value) for value in np.floor(values)]
    # The last digits of a power differ between machines, and a setting must be the same on all.
    return [float(f"{value:.12g}") for value in values]
