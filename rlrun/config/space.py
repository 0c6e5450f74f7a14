"""The combinations of values that a sweep runs over: lists multiply, intervals are drawn, and `${...}` follows."""

import itertools
import math
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, get_args

import numpy as np

from rlrun.config.interpolation import Interpolation, is_interpolated
from rlrun.config.limits import MAX_SETTINGS
from rlrun.config.overrides import Interval, is_interval, read_interval
from rlrun.errors import InputError
from rlrun.grid import Grid
from rlrun.values import NO_DEFAULT, Annotation, Array, Key, Range, Value, Values, as_typed, checked, swept_values

SAMPLE = "sample number"  # not an identifier, so no key can clash with it

Point = Values  # one value for each of some keys
Formula = Interpolation | Interval  # a candidate that is no plain value


class Space:
    """Each key has *candidates*: the values that it is swept over, any of which may be a formula.

    All intervals follow one further key, the sample's number, so they are drawn jointly and do not multiply.
    """

    def __init__(self, keys: Mapping[str, Key], values: Values, constants: Values) -> None:
        """`values` are the merged layers. `constants` are further names that `${...}` can refer to."""
        self.keys = keys
        self.known = {*keys, *values, *constants}
        self.referenced: set[str] = set()  # by the formulas so far
        self._values = values
        self._constants = constants
        self._candidates: dict[str, list[Value]] = {}
        self._formulas: dict[str, list[Formula]] = {}
        self._draws: dict[tuple[str, Interval], list[float]] = {}

    def candidates(self, key: str) -> list[Value]:
        """What a key is swept over, each once."""
        if key not in self._candidates:
            by_text = {repr(candidate): candidate for candidate in self._read_candidates(key)}
            self._candidates[key] = list(by_text.values())
        return self._candidates[key]

    def formulas(self, key: str) -> list[Formula]:
        """The candidates that are no plain values."""
        if key not in self._formulas:
            self._formulas[key] = [one for one in self.candidates(key) if isinstance(one, Interpolation | Interval)]
        return self._formulas[key]

    def size(self, keys: Iterable[str], fixed: Point) -> int:
        """How many points these keys have."""
        return math.prod(len(self.candidates(key)) for key in self._with_followed(keys, fixed))

    def points(self, keys: Iterable[str], fixed: Point) -> Iterator[Point]:
        """Each combination of the keys' values, with the values of what they follow and the fixed ones."""
        free = self._with_followed(keys, fixed)
        order = self._followed_first(free)
        for combination in itertools.product(*map(self.candidates, free)):
            point = fixed | dict(zip(free, combination, strict=True))
            for key in order:
                point[key] = self._value(key, point[key], point)
            yield point

    def grid(self, parameters: Sequence[str], fixed: Point) -> Grid:
        """The values of a learner's parameters. Only those that vary together are listed setting by setting."""
        together = self._with_followed([name for name in parameters if self.formulas(name)], fixed)
        points = list(self.points(together, fixed))
        crossed = {}
        coupled = {}
        for name in parameters:
            if name in together:
                coupled[name] = [float(point[name]) for point in points]
            elif name in fixed:
                crossed[name] = [float(fixed[name])]
            else:
                crossed[name] = [float(value) for value in self.candidates(name)]
        formulas = {key: self._as_written(key) for key in self.keys if self.formulas(key)}
        return Grid(crossed, coupled, formulas)

    def tied(self) -> list[str]:
        """The keys that follow others."""
        return [key for key in self.keys if any(isinstance(one, Interpolation) for one in self.formulas(key))]

    def sampled(self) -> dict[str, str]:
        """The keys that a random search draws, or that follow a drawn one, and the scale of each."""
        scales: dict[str, str] = {}
        for key in self.keys:
            for followed in self._with_followed([key], {}):
                for formula in self.formulas(followed):
                    if isinstance(formula, Interval):
                        scales.setdefault(key, "log" if formula.log else "linear")
        return scales

    def checked(self, key: str, value: Value) -> Value:
        """A value in the form that its key gives it. A key of the user's own can have any value."""
        if key in self.keys:
            return checked(key, value, self.keys[key].annotation)
        return as_typed(value)

    def _read_candidates(self, key: str) -> Sequence[Value]:
        if key in self._constants:
            return [self._constants[key]]
        if key == SAMPLE:
            return range(self._samples)
        value = self._values[key] if key in self._values else self.keys[key].default
        if value is NO_DEFAULT or (isinstance(value, str) and value == "???"):
            raise InputError(f"{key} has no default. Give it, as in {key}=...")
        if isinstance(value, str) and is_interpolated(value):
            interpolation = Interpolation(key, value, self.known)
            if not interpolation.references:  # such as ${oc.env:ALPHAS}, which may give a sweep
                value = interpolation({})
        return [self._candidate(key, one) for one in swept_values(key, value, self._annotation(key))]

    def _candidate(self, key: str, value: Value) -> Value:
        if is_interpolated(value):
            interpolation = Interpolation(key, value, self.known)
            self.referenced.update(interpolation.references)
            return interpolation
        if is_interval(value):
            return self._interval(key, value)
        return self.checked(key, value)

    def _interval(self, key: str, text: str) -> Interval:
        interval = read_interval(key, text)
        if key in ("seed", "runs"):
            raise InputError(f"{key} cannot be drawn from an interval.")
        if self._values.get("samples") is None:
            raise InputError(f"{key}={text} is a random search. Say how many settings to draw, as in samples=50.")
        self.referenced.add("samples")
        self.checked(key, interval.low)
        self.checked(key, interval.high)
        return interval

    def _annotation(self, key: str) -> Annotation:
        return self.keys[key].annotation if key in self.keys else Value

    def _as_written(self, key: str) -> Value:
        written = [one.source if isinstance(one, Interpolation | Interval) else one for one in self.candidates(key)]
        return written[0] if len(written) == 1 else written

    @cached_property
    def _samples(self) -> int:
        samples: int = checked("samples", self._values["samples"], Annotated[int, Range(1, MAX_SETTINGS)])
        return samples

    def _followed_by(self, key: str) -> list[str]:
        """The keys whose values this one needs."""
        followed = []
        for formula in self.formulas(key):
            if isinstance(formula, Interpolation):
                followed += formula.references
            else:
                followed.append(SAMPLE)
        return followed

    def _with_followed(self, keys: Iterable[str], fixed: Point) -> list[str]:
        """These keys and all that they follow, but for the fixed ones."""
        found: list[str] = []
        waiting = list(keys)
        while waiting:
            key = waiting.pop(0)
            if key not in found and key not in fixed:
                found.append(key)
                waiting += self._followed_by(key)
        return found

    def _followed_first(self, keys: Sequence[str]) -> list[str]:
        """The keys in an order in which each comes after those that it follows."""
        graph = {key: [followed for followed in self._followed_by(key) if followed in keys] for key in keys}
        try:
            return list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            circle = " follows ".join(reversed(error.args[1]))
            raise InputError(f"{circle}. Give one of them a value of its own.") from None

    def _value(self, key: str, candidate: Value, point: Point) -> Value:
        if isinstance(candidate, Interval):
            return self.checked(key, self._drawn(key, candidate)[point[SAMPLE]])
        if not isinstance(candidate, Interpolation):
            return candidate
        value = candidate(point)
        try:
            return self.checked(key, value)
        except InputError as error:
            raise InputError(f"With {candidate}, {error}") from error

    def _drawn(self, key: str, interval: Interval) -> list[float]:
        """A key's draws depend only on the seed and its name, so more samples extend the earlier ones."""
        if (key, interval) not in self._draws:
            if self.formulas("seed"):
                raise InputError("A random search is drawn from seed, so seed cannot follow another key.")
            generator = np.random.default_rng([min(self.candidates("seed")), zlib.crc32(key.encode())])
            shares = generator.random(self._samples)
            whole = interval.whole or _takes_whole_numbers(self._annotation(key))
            self._draws[key, interval] = _scaled(shares, interval, whole)
        return self._draws[key, interval]


def _takes_whole_numbers(annotation: Annotation) -> bool:
    while get_args(annotation):  # such as Annotated[int, ...] | None
        annotation = get_args(annotation)[0]
    return annotation is int


def _scaled(shares: Array, interval: Interval, whole: bool) -> list[float]:
    """Numbers from 0 to 1, spread over an interval."""
    low = interval.low
    high = interval.high + 1 if whole else interval.high
    if interval.log:
        values = low * (high / low) ** shares
    else:
        values = low + (high - low) * shares
    if whole:
        return [int(value) for value in np.floor(values)]
    # The last digits of a power differ between machines, and a setting must be the same on all.
    return [float(f"{value:.12g}") for value in values]
