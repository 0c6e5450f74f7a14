"""A `${...}` in a file can point at any place in that file. This frees the file's values from it."""

import re
from collections.abc import Callable
from typing import NamedTuple

from rlrun.config.interpolation import REFERENCE, constant, is_interpolated
from rlrun.errors import InputError
from rlrun.values import Value, Values

Place = tuple[str | int, ...]  # the keys and indices that lead to a value in a file


class Assignment(NamedTuple):
    """The key that a place in a file sets."""

    key: str
    section: Place = ()  # the sweep or the protocol's section that it is confined to


def key_at(place: Place) -> str:
    """The name of the key at a place. The items of a list are part of its key."""
    return ".".join(step for step in place if isinstance(step, str)).removeprefix("learner.")


def detached(content: Values, package: Place, assignment: Callable[[Place], Assignment | None]) -> Values:
    """A file's content, with no reference left that needs the file.

    One key's reference to another is kept, by the other's full name, so that it follows whatever value that key gets.
    Any other reference is replaced by what it points at. `package` is the place of the file's top, and `assignment`
    tells which places set keys.
    """
    result: Values = _File(content, package, assignment).rewritten(content, package, trail=())
    return result


class _File(NamedTuple):
    content: Values
    package: Place
    assignment: Callable[[Place], Assignment | None]

    def rewritten(self, node: Value, place: Place, trail: tuple[Place, ...]) -> Value:
        """`trail` has the places that references have led to so far."""
        if isinstance(node, dict):
            return {key: self.rewritten(item, (*place, key), trail) for key, item in node.items()}
        if isinstance(node, list):
            return [self.rewritten(item, (*place, index), trail) for index, item in enumerate(node)]
        if not is_interpolated(node):
            return node

        if whole := REFERENCE.fullmatch(node):
            value = self._followed(whole, place, trail)
        else:
            value = REFERENCE.sub(lambda reference: str(self._followed(reference, place, trail)), node)
        if isinstance(value, str) and not self.assignment(place):  # it is no key, so nothing later will resolve it
            name = ".".join(map(str, place[len(self.package) :]))
            return constant(name, value)
        return value

    def _followed(self, reference: re.Match[str], place: Place, trail: tuple[Place, ...]) -> Value:
        written = reference["key"]
        if not written or written.startswith("hydra:"):
            return reference[0]
        target = _target(written, place)
        own = self.assignment(place)
        other = self.assignment(target)
        if own and other and own.key != other.key and other.section in ((), own.section):
            return "${" + other.key + "}"
        if target in trail:
            raise InputError(f"{reference[0]} refers to itself.")
        try:
            return self.rewritten(self._at(target), target, (*trail, target))
        except LookupError:  # it may be a key of another file
            return "${" + ".".join(map(str, target)) + "}"

    def _at(self, place: Place) -> Value:
        """Raises LookupError if the file has no such place."""
        if place[: len(self.package)] != self.package:
            raise LookupError
        node: Value = self.content
        for step in place[len(self.package) :]:
            can_step = isinstance(node, dict) or (isinstance(node, list) and isinstance(step, int))
            if not can_step:
                raise LookupError
            node = node[step]
        return node


def _target(written: str, place: Place) -> Place:
    """The place that a reference points at. Each leading dot goes up one level from the place where it stands."""
    names = re.findall(r"[^.\[\]]+", written)
    steps = [int(name) if name.isdigit() else name for name in names]
    dots = len(written) - len(written.lstrip("."))
    if dots:
        return (*place[:-dots], *steps)
    return tuple(steps)
