"""A function of a notebook or a script, written out as a module of its own with the definitions that it uses."""

import ast
import base64
import inspect
import io
import pickle
import re
import symtable
import sys
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import partial
from types import FunctionType, ModuleType
from typing import Any, NamedTuple, get_type_hints

import numpy as np

from rlrun.tasks.simulation import Simulation

CHOSEN = "_chosen"  # the module's name for the value
MAX_VALUE_BYTES = 50_000_000
_MAX_LISTED_NUMBERS = 1_000  # a larger array is no use to a reader
_PUBLIC_MODULES = ("rlrun.learners", "rlrun.targets", "rlrun.exploration", "rlrun", "typing")
_RESTORED = """def _restored(kind, attributes):
    instance = object.__new__(kind)
    vars(instance).update(attributes)
    return instance"""


class Standalone(NamedTuple):
    text: str
    imported: set[str]  # the modules that it needs
    gaps: list[str]  # what could not be written out


def standalone(value: Any) -> Standalone:
    module = _Module()
    module.define(CHOSEN, value)
    text = "\n\n".join(filter(None, ["\n".join(sorted(module.imports)), *module.blocks])) + "\n"
    return Standalone(text, module.imported, module.gaps)


class _Module:
    def __init__(self) -> None:
        self.imports: set[str] = set()
        self.imported: set[str] = set()
        self.blocks: list[str] = []
        self.gaps: list[str] = []
        self._values: dict[str, Any] = {}

    def define(self, name: str, value: Any) -> None:
        if name in self._values:
            if self._values[name] is not value:
                self.gaps.append(f"{name} has two meanings")
            return
        self._values[name] = value
        try:
            if isinstance(value, ModuleType):
                self._import(value.__name__, None, name)
            elif not _is_literal(value) and (home := _home(value)):
                self._import(*home, name)
            elif isinstance(value, FunctionType | type) and name == _written_name(value):
                self.blocks.append(self._function(value) if isinstance(value, FunctionType) else self._class(value))
                if name != value.__name__:
                    self.blocks.append(f"{name}.__name__ = {value.__name__!r}")
            else:
                self.blocks.append(f"{name} = {self._expression(value)}")
        except Exception as error:  # any object may be met here, and none is a reason to stop the work
            self.gaps.append(f"{'it' if name == CHOSEN else name} cannot be written out ({error})")

    def _import(self, module: str, member: str | None, name: str) -> None:
        alias = "" if (member or module) == name else f" as {name}"
        self.imports.add(f"from {module} import {member}{alias}" if member else f"import {module}{alias}")
        self.imported.add(module)

    def _expression(self, value: Any) -> str:
        if _is_literal(value):
            return repr(value)
        if type(value) is dict:
            return f"{{{', '.join(f'{self._expression(key)}: {self._expression(one)}' for key, one in value.items())}}}"
        if type(value) in (list, tuple):
            items = "".join(f"{self._expression(item)}, " for item in value)
            return f"[{items}]" if isinstance(value, list) else f"({items})"
        if type(value) is np.ndarray and 0 < value.size <= _MAX_LISTED_NUMBERS and _is_literal(value.tolist()):
            self.imports.add("import numpy")
            return f"numpy.array({value.tolist()!r}, {str(value.dtype)!r})"
        if isinstance(value, Simulation):
            return f"{self._expression(Simulation)}(**{self._expression(vars(value))})"
        if home := _home(value):
            self.define(home[1], value)
            return home[1]
        if isinstance(value, FunctionType | type):
            if not (name := _written_name(value)).isidentifier():
                raise TypeError("it is a lambda, so write it with def")
            self.define(name, value)
            return name
        if isinstance(value, partial):
            parts = map(self._expression, (partial, value.func, value.args, value.keywords))
            return "{}({}, *{}, **{})".format(*parts)
        return self._instance(value) if type(value).__module__ == "__main__" else self._pickled(value)

    def _instance(self, value: Any) -> str:
        """Of a class that no pickle could find again."""
        kind = self._expression(type(value))
        if isinstance(value, tuple):
            return f"{kind}(*{self._expression(tuple(value))})"
        attributes = self._expression(vars(value))
        if _RESTORED not in self.blocks:
            self.blocks.append(_RESTORED)
        return f"_restored({kind}, {attributes})"

    def _pickled(self, value: Any) -> str:
        content = io.BytesIO()
        (pickler := _Pickler(content)).dump(value)
        if content.tell() > MAX_VALUE_BYTES:
            raise ValueError(f"it is over {MAX_VALUE_BYTES / 1e6:.0f} MB")
        self.imported |= pickler.modules
        self.imports |= {"import base64", "import pickle"}
        return f"pickle.loads(base64.b64decode({base64.b64encode(content.getvalue()).decode()!r}))"

    def _function(self, function: FunctionType) -> str:
        inner = inspect.unwrap(function)
        source = textwrap.dedent(inspect.getsource(inner))
        cells = zip(inner.__code__.co_freevars, inner.__closure__ or (), strict=True)
        # An annotation may name a class of an enclosing function, which nothing else remembers.
        annotated = {kind.__name__: kind for kind in inner.__annotations__.values() if isinstance(kind, type)}
        scope = inner.__globals__ | annotated | {name: cell.cell_contents for name, cell in cells}
        self._define_used(source, scope)
        return source.rstrip()

    def _define_used(self, source: str, scope: Mapping[str, Any]) -> None:
        for name in dict.fromkeys(_global_names(symtable.symtable(source, "", "exec"))):
            if name in scope and name != "__class__":
                self.define(name, scope[name])
        for name, attributes in re.findall(r"(?<![\w.])(\w+)((?:\.\w+)+)", source):  # `import a.b` binds only `a`
            module = scope.get(name)
            for attribute in attributes.split(".")[1:]:
                module = vars(module).get(attribute) if isinstance(module, ModuleType) else None
                if isinstance(module, ModuleType):
                    self.imports.add(f"__import__({module.__name__!r})")
                    self.imported.add(module.__name__)

    def _class(self, kind: Any) -> str:
        """Python keeps no source of a notebook's classes, so one is written from its members."""
        is_tuple = issubclass(kind, tuple) and hasattr(kind, "_fields")
        if is_dataclass(kind):
            defaults = {part.name: getattr(kind, part.name) for part in fields(kind) if hasattr(kind, part.name)}
            self.imports.add("import dataclasses")
        else:
            defaults = kind._field_defaults if is_tuple else {}
        hints = get_type_hints(kind, include_extras=True) if is_tuple or is_dataclass(kind) else {}
        lines = [
            f"{name}: {self._expression(hint)}" + (f" = {self._expression(defaults[name])}" if name in defaults else "")
            for name, hint in hints.items()
        ]
        for name, member in vars(kind).items():
            method = member.fget if isinstance(member, property) else getattr(member, "__func__", member)
            if isinstance(method, FunctionType):
                if _is_written_in(kind, method):
                    lines.append(f"\n{self._function(method)}")
            elif name not in hints and not name.startswith(("__", "_abc", "_field", "_is_protocol")):
                lines.append(f"{name} = {self._expression(member)}")
        bases = ", ".join(map(self._expression, [NamedTuple] if is_tuple else kind.__bases__))
        heading = "@dataclasses.dataclass\n" * is_dataclass(kind) + f"class {kind.__name__}({bases}):\n"
        return heading + textwrap.indent("\n".join(lines).strip() or "pass", "    ")


class _Pickler(pickle.Pickler):
    """Notes the modules that a value needs, and refuses one that only the notebook could read back."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=5)
        self.modules: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, FunctionType | type):
            if value.__module__ == "__main__":
                raise TypeError(f"it is made with {value.__name__}, which is in no module")
            self.modules.add(value.__module__)
        return NotImplemented


def _written_name(value: FunctionType | type) -> str:
    """The name after `def` or `class`. The closures of one function may each have been given another."""
    return value.__name__ if isinstance(value, type) else inspect.unwrap(value).__code__.co_name


def _is_written_in(kind: type, method: FunctionType) -> bool:
    """As against the methods that NamedTuple and dataclass add."""
    return inspect.unwrap(method).__code__.co_qualname.startswith(f"{kind.__qualname__}.")


def _global_names(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (one.get_name() for one in table.get_symbols() if one.is_global() and one.is_referenced())
    for child in table.get_children():
        yield from _global_names(child)


def _is_literal(value: Any) -> bool:
    if type(value) in (list, tuple, set, dict, str, bytes, int, bool, float, complex, type(None)):
        with suppress(ValueError, SyntaxError):
            return type(ast.literal_eval(repr(value))) is type(value)
    return False


def _home(value: Any) -> tuple[str, str] | None:
    """The module and the name to import a value by. rlrun's public modules come first, as they do not move."""
    for module in filter(sys.modules.__contains__, _PUBLIC_MODULES):
        for name, member in vars(sys.modules[module]).items():
            if member is value and not name.startswith("_"):
                return module, name
    module, name = getattr(value, "__module__", None) or "__main__", getattr(value, "__name__", "")
    if module != "__main__" and getattr(sys.modules.get(module), name, None) is value:
        return module, name
    return None
