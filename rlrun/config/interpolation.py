"""`${...}` in a config. OmegaConf evaluates it, with the values that the keys have in each setting."""

import operator
import re
from collections.abc import Callable, Collection, Iterator
from decimal import Decimal
from functools import partial

from hydra.core.utils import setup_globals
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from rlrun.errors import InputError, nearest
from rlrun.values import Value, Values, as_typed

_ARITHMETIC: dict[str, Callable[[Decimal, Decimal], Decimal]] = {
    "mul": operator.mul,
    "div": operator.truediv,
    "add": operator.add,
    "sub": operator.sub,
    "pow": operator.pow,
}
# ${alpha}, ${hydra:job.name}, or the start of ${oc.select:alpha,0}. A backslash before it makes it plain text.
REFERENCE = re.compile(r"(?<!\\)\$\{\s*(?:(?P<key>(?:hydra:)?[\w.\[\]=/@-]+)\s*\}|oc\.select:\s*(?P<optional>[\w.]+))")
_RESOLVER = re.compile(r"(?<!\\)\$\{\s*([\w.]+)\s*:")  # the start of ${mul:...}


class Interpolation:
    """A value with `${...}` in it, as a function of the keys that it refers to."""

    def __init__(self, key: str, source: Value, known: Collection[str] = ()) -> None:
        self.key = key
        self.source = source  # as it was written
        self.references: list[str] = []
        self._known = known
        self._numbered = _rewritten(source, self._for_omegaconf)
        self._results: Values = {}

    def __repr__(self) -> str:
        return f"{self.key}={self.source}"

    def __call__(self, values: Values) -> Value:
        """Its value, where the keys that it refers to have these values."""
        arguments = [values[key] for key in self.references]
        if self._numbered == "${_0}":
            return arguments[0]
        if repr(arguments) not in self._results:
            self._results[repr(arguments)] = self._evaluate(arguments)
        return self._results[repr(arguments)]

    def _evaluate(self, arguments: list[Value]) -> Value:
        config = {f"_{index}": argument for index, argument in enumerate(arguments)}
        config["value"] = self._numbered
        try:
            resolved: Value = OmegaConf.to_container(OmegaConf.create(config), resolve=True)
        except OmegaConfBaseException as error:
            first_line = str(error).splitlines()[0]
            cause = first_line.split("while resolving interpolation: ")[-1]
            raise InputError(f"{self} cannot be resolved: {cause}.") from error
        return resolved["value"]

    def _for_omegaconf(self, text: str) -> str:
        text = REFERENCE.sub(self._numbered_reference, text)
        return _RESOLVER.sub(self._resolver, text)

    def _numbered_reference(self, reference: re.Match[str]) -> str:
        """OmegaConf is shown only the keys that are referred to, as _0, _1 and so on."""
        key = _key_of(reference)
        if key not in self._known:
            if reference["optional"]:
                return reference[0]
            raise InputError(f"{self} refers to {key}, which has no value here. {nearest(key, self._known)}")
        name = f"_{len(self.references)}"
        self.references.append(key)
        if reference["optional"]:
            return "${oc.select:" + name
        return "${" + name + "}"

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
        return "${rlrun." + name + ":"


def is_interpolated(value: Value) -> bool:
    """Whether a value has `${...}` anywhere in it."""
    return any("${" in text for text in _texts(value))


def references(value: Value) -> list[str]:
    """The keys that a value refers to."""
    return [_key_of(reference) for reference in _matches(value)]


def constant(key: str, value: Value) -> Value:
    """The value of something that cannot follow other keys, but may use a resolver such as `oc.env`."""
    if not is_interpolated(value):
        return value
    for reference in _matches(value):
        if reference["key"]:
            raise InputError(f"{key} cannot follow {reference['key']}. Give it a value of its own.")
    return Interpolation(key, value)({})


def _calculate(operation: Callable[[Decimal, Decimal], Decimal], first: Value, second: Value) -> float:
    """In decimal, so that three times 0.1 is the same setting as a typed 0.3."""
    try:
        result = operation(Decimal(str(as_typed(first))), Decimal(str(as_typed(second))))
        if result == result.to_integral_value() and abs(result) < 2**53:
            return int(result)
        return float(result)
    except ArithmeticError:
        raise ValueError(f"it has no value for {first} and {second}") from None


def _key_of(reference: re.Match[str]) -> str:
    key = reference["key"] or reference["optional"]
    key = key.replace("hydra:", "hydra.")
    return key.removeprefix("hydra.runtime.choices.").removeprefix("learner.")


def _matches(value: Value) -> Iterator[re.Match[str]]:
    for text in _texts(value):
        yield from REFERENCE.finditer(text)


def _texts(value: Value) -> Iterator[str]:
    """All the texts in a value, however deep."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _texts(list(value.values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item)


def _rewritten(value: Value, rewrite: Callable[[str], str]) -> Value:
    if isinstance(value, str):
        return rewrite(value)
    if isinstance(value, dict):
        return {key: _rewritten(item, rewrite) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_rewritten(item, rewrite) for item in value]
    return value
