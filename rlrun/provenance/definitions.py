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
from dataclasses import fields, is_dataclass
from functools import partial
from types import FunctionType, ModuleType, NotImplementedType
from typing import NamedTuple, get_type_hints

import numpy as np

from rlrun.tasks.simulation import Simulation

CHOSEN = "_chosen"  # the module's name for the value
MAX_VALUE_BYTES = 50_000_000
_MAX_LISTED_NUMBERS = 1_000  # a larger array is no use to a reader
_PUBLIC_MODULES = ("rlrun.learners", "rlrun.targets", "rlrun.exploration", "rlrun", "typing")
_LITERAL_TYPES = (list, tuple, set, dict, str, bytes, int, bool, float, complex, type(None))
_DOTTED_NAME = re.compile(r"(?<![\w.])\w+(?:\.\w+)+")  # such as scipy.linalg.solve
_RESTORED = """def _restored(kind, attributes):
    instance = object.__new__(kind)
    vars(instance).update(attributes)
    return instance"""


class Standalone(NamedTuple):
    """The source of a module that defines one value, under the name CHOSEN."""

    text: str
    imported: set[str]  # the modules that it needs
    gaps: list[str]  # what could not be written out


class _Home(NamedTuple):
    """Where a value can be imported from."""

    module: str
    name: str


def standalone(value: object) -> Standalone:
    """Write a value out as Python, with all that it uses."""
    writer = _Writer()
    writer.define(CHOSEN, value)
    blocks = writer.blocks
    if writer.imports:
        blocks = ["\n".join(sorted(writer.imports)), *blocks]
    return Standalone("\n\n".join(blocks) + "\n", writer.imported, writer.gaps)


def underlying_function(member: object) -> object:
    """Return the function behind a property, a static method or a class method. Any other member stays as it is."""
    if isinstance(member, property):
        return member.fget
    return getattr(member, "__func__", member)


class _Writer:
    """Collects the lines of a module. Whatever a definition uses is defined before it."""

    def __init__(self) -> None:
        self.imports: set[str] = set()  # the statements
        self.imported: set[str] = set()  # the names of their modules
        self.blocks: list[str] = []  # the definitions, in their order
        self.gaps: list[str] = []
        self._defined: dict[str, object] = {}

    def define(self, name: str, value: object) -> None:
        """Give a name its value in the module, or note a gap."""
        if name in self._defined:
            if self._defined[name] is not value:
                self.gaps.append(f"{name} has two meanings")
            return
        self._defined[name] = value
        try:
            self._write_definition(name, value)
        except Exception as error:  # any object may be met here, and none is a reason to stop the work
            subject = "it" if name == CHOSEN else name
            self.gaps.append(f"{subject} cannot be written out ({error})")

    def _write_definition(self, name: str, value: object) -> None:
        if isinstance(value, ModuleType):
            self._import(f"import {value.__name__}", value.__name__, value.__name__, name)
            return
        home = None if _is_literal(value) else _home(value)
        if home:
            self._import(f"from {home.module} import {home.name}", home.module, home.name, name)
        elif isinstance(value, FunctionType | type) and name == _written_name(value):
            source = self._function(value) if isinstance(value, FunctionType) else self._class(value)
            self.blocks.append(source)
            if name != value.__name__:
                self.blocks.append(f"{name}.__name__ = {value.__name__!r}")
        else:
            self.blocks.append(f"{name} = {self._expression(value)}")

    def _import(self, statement: str, module: str, own_name: str, wanted_name: str) -> None:
        if wanted_name != own_name:
            statement += f" as {wanted_name}"
        self.imports.add(statement)
        self.imported.add(module)

    def _expression(self, value: object) -> str:
        """Python code that makes a value."""
        if _is_literal(value):
            return repr(value)
        if type(value) is dict:
            items = [f"{self._expression(key)}: {self._expression(item)}" for key, item in value.items()]
            return "{" + ", ".join(items) + "}"
        if type(value) is list or type(value) is tuple:
            listed = "".join(f"{self._expression(item)}, " for item in value)
            return f"[{listed}]" if isinstance(value, list) else f"({listed})"
        if type(value) is np.ndarray and 0 < value.size <= _MAX_LISTED_NUMBERS and _is_literal(value.tolist()):
            self.imports.add("import numpy")
            return f"numpy.array({value.tolist()!r}, {str(value.dtype)!r})"
        if isinstance(value, Simulation):
            return f"{self._expression(Simulation)}(**{self._expression(vars(value))})"
        name = _name_of(value)
        if name:
            self.define(name, value)
            return name
        if isinstance(value, partial):
            maker = self._expression(partial)
            function = self._expression(value.func)
            return f"{maker}({function}, *{self._expression(value.args)}, **{self._expression(value.keywords)})"
        if type(value).__module__ == "__main__":
            return self._instance(value)
        return self._pickled(value)

    def _instance(self, value: object) -> str:
        """Code for an object of a notebook's class, which no pickle could find again."""
        kind = self._expression(type(value))
        if isinstance(value, tuple):
            return f"{kind}(*{self._expression(tuple(value))})"
        attributes = self._expression(vars(value))
        if _RESTORED not in self.blocks:
            self.blocks.append(_RESTORED)
        return f"_restored({kind}, {attributes})"

    def _pickled(self, value: object) -> str:
        content = io.BytesIO()
        pickler = _Pickler(content)
        pickler.dump(value)
        if content.tell() > MAX_VALUE_BYTES:
            raise ValueError(f"it is over {MAX_VALUE_BYTES / 1e6:.0f} MB")
        self.imported |= pickler.modules
        self.imports |= {"import base64", "import pickle"}
        encoded = base64.b64encode(content.getvalue()).decode()
        return f"pickle.loads(base64.b64decode({encoded!r}))"

    def _function(self, function: FunctionType) -> str:
        """A function's source, once all that it uses is defined."""
        inner = inspect.unwrap(function)
        source = textwrap.dedent(inspect.getsource(inner))
        scope = _scope_of(inner)
        for name in dict.fromkeys(_global_names(symtable.symtable(source, "", "exec"))):
            if name in scope and name != "__class__":
                self.define(name, scope[name])
        for dotted_name in _DOTTED_NAME.findall(source):
            self._import_submodules(dotted_name, scope)
        return source.rstrip()

    def _import_submodules(self, dotted_name: str, scope: Mapping[str, object]) -> None:
        """`import a.b` binds only `a`, so the use of `a.b` is the one sign that `b` must be imported too."""
        first, *attributes = dotted_name.split(".")
        value = scope.get(first)
        for attribute in attributes:
            if not isinstance(value, ModuleType):
                return
            value = vars(value).get(attribute)
            if isinstance(value, ModuleType):
                self.imports.add(f"__import__({value.__name__!r})")
                self.imported.add(value.__name__)

    def _class(self, kind: type) -> str:
        """Python keeps no source of a notebook's classes, so one is written from its members."""
        is_named_tuple = issubclass(kind, tuple) and hasattr(kind, "_fields")
        hints = {}
        if is_named_tuple or is_dataclass(kind):
            hints = get_type_hints(kind, include_extras=True)
        lines = [*self._field_lines(hints, _field_defaults(kind)), *self._member_lines(kind, hints)]
        body = "\n".join(lines).strip() or "pass"

        bases = (NamedTuple,) if is_named_tuple else kind.__bases__
        heading = f"class {kind.__name__}({', '.join(map(self._expression, bases))}):"
        if is_dataclass(kind):
            self.imports.add("import dataclasses")
            heading = f"@dataclasses.dataclass\n{heading}"
        return f"{heading}\n{textwrap.indent(body, '    ')}"

    def _field_lines(self, hints: Mapping[str, object], defaults: Mapping[str, object]) -> list[str]:
        lines = []
        for name, hint in hints.items():
            line = f"{name}: {self._expression(hint)}"
            if name in defaults:
                line += f" = {self._expression(defaults[name])}"
            lines.append(line)
        return lines

    def _member_lines(self, kind: type, hints: Mapping[str, object]) -> list[str]:
        """The methods and the constants that the user wrote."""
        lines = []
        for name, member in vars(kind).items():
            method = underlying_function(member)
            if isinstance(method, FunctionType):
                if _is_written_in(kind, method):
                    lines.append(f"\n{self._function(method)}")
            elif name not in hints and not name.startswith(("__", "_abc", "_field", "_is_protocol")):
                lines.append(f"{name} = {self._expression(member)}")
        return lines


class _Pickler(pickle.Pickler):
    """Notes the modules that a value needs, and refuses one that only the notebook could read back."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=5)
        self.modules: set[str] = set()

    def reducer_override(self, value: object) -> NotImplementedType:
        if isinstance(value, FunctionType | type):
            if value.__module__ == "__main__":
                raise TypeError(f"it is made with {value.__name__}, which is in no module")
            self.modules.add(value.__module__)
        return NotImplemented  # so pickle it as usual


def _name_of(value: object) -> str | None:
    """The name under which a value is imported or defined. None for one that has no name of its own."""
    home = _home(value)
    if home:
        return home.name
    if not isinstance(value, FunctionType | type):
        return None
    name = _written_name(value)
    if not name.isidentifier():
        raise TypeError("it is a lambda, so write it with def")
    return name


def _written_name(value: FunctionType | type) -> str:
    """The name after `def` or `class`. The closures of one function may each have been given another."""
    if isinstance(value, type):
        return value.__name__
    return inspect.unwrap(value).__code__.co_name


def _home(value: object) -> _Home | None:
    """rlrun's public modules come first, as they do not move."""
    for module in _PUBLIC_MODULES:
        if module in sys.modules:
            for name, member in vars(sys.modules[module]).items():
                if member is value and not name.startswith("_"):
                    return _Home(module, name)
    module = getattr(value, "__module__", None) or "__main__"
    name = getattr(value, "__name__", "")
    if module != "__main__" and getattr(sys.modules.get(module), name, None) is value:
        return _Home(module, name)
    return None


def _scope_of(function: FunctionType) -> dict[str, object]:
    """What the names in a function's source stand for."""
    scope = dict(function.__globals__)
    for kind in function.__annotations__.values():
        if isinstance(kind, type):  # it may be a class of an enclosing function, which nothing else remembers
            scope[kind.__name__] = kind
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        scope[name] = cell.cell_contents
    return scope


def _global_names(table: symtable.SymbolTable) -> Iterator[str]:
    """The names that some source reads and does not define."""
    for symbol in table.get_symbols():
        if symbol.is_global() and symbol.is_referenced():
            yield symbol.get_name()
    for child in table.get_children():
        yield from _global_names(child)


def _field_defaults(kind: type) -> Mapping[str, object]:
    """Those of a dataclass or a NamedTuple."""
    if is_dataclass(kind):
        return {field.name: getattr(kind, field.name) for field in fields(kind) if hasattr(kind, field.name)}
    return getattr(kind, "_field_defaults", {})


def _is_written_in(kind: type, method: FunctionType) -> bool:
    """Whether a method stands in the class's source, as against those that NamedTuple and dataclass add."""
    return inspect.unwrap(method).__code__.co_qualname.startswith(f"{kind.__qualname__}.")


def _is_literal(value: object) -> bool:
    """Whether a value's `repr` is code that makes it again."""
    if type(value) not in _LITERAL_TYPES:
        return False
    try:
        return type(ast.literal_eval(repr(value))) is type(value)
    except (ValueError, SyntaxError):
        return False
