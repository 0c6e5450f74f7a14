"""`${...}` in a config. OmegaConf evaluates it, with the values that the keys have in each setting."""

import operator
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

from hydra.core.utils import setup_globals
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from rlrun.errors import InputError, nearest
from rlrun.values import as_typed

_ARITHMETIC: dict[str, Callable[[Decimal, Decimal], Decimal]] = {
    "mul": operator.mul,
    "div": operator.truediv,
    "add": operator.add,
    "sub": operator.sub,
    "pow": operator.pow,
}
# ${alpha}, ${hydra:job.name}, or the start of ${oc.select:alpha,0}. A backslash before it makes it plain text.
_REFERENCE = re.compile(r"(?<!\\)\$\{\s*(?:(?P<key>(?:hydra:)?[\w.\[\]=/@-]+)\s*\}|oc\.select:\s*(?P<optional>[\w.]+))")
_RESOLVER = re.compile(r"(?<!\\)\$\{\s*([\w.]+)\s*:")

Place = tuple[str | int, ...]  # the keys and indices that lead to a value in a file


def _calculate(operation: Callable[[Decimal, Decimal], Decimal], first: Any, second: Any) -> float:
    """In decimal, so that three times 0.1 is the same setting as a typed 0.3."""
    try:
        result = operation(Decimal(str(as_typed(first))), Decimal(str(as_typed(second))))
        return int(result) if result == result.to_integral_value() and abs(result) < 2**53 else float(result)
    except ArithmeticError:
        raise ValueError(f"it has no value for {first} and {second}") from None


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _rewritten(value: Any, rewrite: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _rewritten(item, rewrite) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_rewritten(item, rewrite) for item in value]
    return rewrite(value) if isinstance(value, str) else value


def is_interpolated(value: Any) -> bool:
    return any("${" in text for text in _texts(value))


def _key_of(reference: re.Match[str]) -> str:
    key = (reference["key"] or reference["optional"]).replace("hydra:", "hydra.")
    return key.removeprefix("hydra.runtime.choices.").removeprefix("learner.")


def references(value: Any) -> list[str]:
    return [_key_of(reference) for text in _texts(value) for reference in _REFERENCE.finditer(text)]


class Interpolation:
    """A value with `${...}` in it, as a function of the keys that it refers to."""

    def __init__(self, key: str, source: Any, known: Collection[str] = ()) -> None:
        self.key, self.source = key, source
        self.references: list[str] = []
        self._known = known
        self._numbered = _rewritten(source, self._number_references)
        self._results: dict[str, Any] = {}

    def _number_references(self, text: str) -> str:
        """OmegaConf is shown only the keys referred to, as _0, _1 and so on."""

        def numbered(reference: re.Match[str]) -> str:
            key = _key_of(reference)
            if key not in self._known:
                if reference["optional"]:
                    return reference[0]
                raise InputError(f"{self} refers to {key}, which has no value here. {nearest(key, self._known)}")
            self.references.append(key)
            name = f"_{len(self.references) - 1}"
            return f"${{oc.select:{name}" if reference["optional"] else f"${{{name}}}"

        return _RESOLVER.sub(self._resolver, _REFERENCE.sub(numbered, text))

    def _resolver(self, call: re.Match[str]) -> str:
        """Ours are registered under a prefix, so that a program may have resolvers of the same names."""
        name = call[1]
        if not OmegaConf.has_resolver("now"):
            setup_globals()
        if OmegaConf.has_resolver(name):
            return call[0]
        if name not in _ARITHMETIC:
            raise InputError(f"{self}: there is no resolver {name}. {nearest(name, [*_ARITHMETIC, 'now', 'oc.env'])}")
        if not OmegaConf.has_resolver(f"rlrun.{name}"):
            OmegaConf.register_new_resolver(f"rlrun.{name}", partial(_calculate, _ARITHMETIC[name]))
        return f"${{rlrun.{name}:"

    def __call__(self, values: Mapping[str, Any]) -> Any:
        arguments = [values[key] for key in self.references]
        if self._numbered == "${_0}":
            return arguments[0]
        if (signature := repr(arguments)) not in self._results:
            try:
                config = {f"_{index}": argument for index, argument in enumerate(arguments)} | {"value": self._numbered}
                resolved: Any = OmegaConf.to_container(OmegaConf.create(config), resolve=True)
            except OmegaConfBaseException as error:
                cause = str(error).splitlines()[0].split("while resolving interpolation: ")[-1]
                raise InputError(f"{self} cannot be resolved: {cause}.") from error
            self._results[signature] = resolved["value"]
        return self._results[signature]

    def __repr__(self) -> str:
        return f"{self.key}={self.source}"


def constant(key: str, value: Any) -> Any:
    """The value of something that cannot follow other keys, but may use a resolver such as `oc.env`."""
    if not is_interpolated(value):
        return value
    if followed := [one["key"] for text in _texts(value) for one in _REFERENCE.finditer(text) if one["key"]]:
        raise InputError(f"{key} cannot follow {followed[0]}. Give it a value of its own.")
    return Interpolation(key, value)({})


class Assignment(NamedTuple):
    """What a place in a file sets."""

    key: str
    section: Place = ()  # the sweep or the protocol's section that it is confined to


def detached(content: dict[str, Any], package: Place, assignment: Callable[[Place], Assignment | None]) -> Any:
    """A file's content, with no reference left that needs the file.

    One key's reference to another is kept, by the other's full name, so that it follows whatever value that key gets.
    Any other reference is replaced by what it points at.
    """

    def lookup(place: Place) -> Any:
        node: Any = content
        if place[: len(package)] != package:
            raise LookupError
        for step in place[len(package) :]:
            has_step = isinstance(node, dict) or (isinstance(node, list) and isinstance(step, int))
            if not has_step:
                raise LookupError
            node = node[step]
        return node

    def follow(reference: re.Match[str], place: Place, trail: tuple[Place, ...]) -> Any:
        if not (written := reference["key"]) or written.startswith("hydra:"):
            return reference[0]
        dots = len(written) - len(written.lstrip("."))
        steps = [int(step) if step.isdigit() else step for step in re.findall(r"[^.\[\]]+", written)]
        target = (*place[:-dots], *steps) if dots else tuple(steps)
        own, other = assignment(place), assignment(target)
        if own and other and own.key != other.key and other.section in ((), own.section):
            return f"${{{other.key}}}"
        if target in trail:
            raise InputError(f"{reference[0]} refers to itself.")
        try:
            return visit(lookup(target), target, (*trail, target))
        except LookupError:
            return f"${{{'.'.join(map(str, target))}}}"

    def visit(node: Any, place: Place, trail: tuple[Place, ...]) -> Any:
        if isinstance(node, dict):
            return {key: visit(item, (*place, key), trail) for key, item in node.items()}
        if isinstance(node, list):
            return [visit(item, (*place, index), trail) for index, item in enumerate(node)]
        if not is_interpolated(node):
            return node
        if whole := _REFERENCE.fullmatch(node):
            value = follow(whole, place, trail)
        else:
            value = _REFERENCE.sub(lambda reference: str(follow(reference, place, trail)), node)
        is_final = isinstance(value, str) and not assignment(place)
        return constant(".".join(map(str, place[len(package) :])), value) if is_final else value

    return visit(content, package, ())


def dotted(place: Place) -> str:
    """The name of the key at a place. The items of its list are part of it."""
    return ".".join(step for step in place if isinstance(step, str)).removeprefix("learner.")
