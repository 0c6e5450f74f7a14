"""Knowing a function by its compiled code, which Python keeps even where the source is gone or has been edited."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType, FunctionType

from rlrun.files import digest, is_installed
from rlrun.provenance.parts import as_json


def bytecode_digest(code: CodeType) -> str:
    """Return the digest of a function's code and of the functions within it, wherever they stand in their file."""
    instructions = []
    constants = []
    for inner in _nested(code):
        instructions.append([inner.co_code.hex(), inner.co_names])
        constants.append([as_json(one) for one in inner.co_consts if not isinstance(one, CodeType)])
    return digest([instructions, constants])


def names_used(code: CodeType) -> list[str]:
    """Return the names of the globals and the attributes that a function uses, or any function within it."""
    names: set[str] = set()
    for inner in _nested(code):
        names.update(inner.co_names)
    return sorted(names)


def outdated_files(functions: Iterable[FunctionType]) -> list[Path]:
    """Return the user's files that no longer hold the code of these functions, as after an edit with no reload."""
    in_memory = defaultdict(set)
    for function in functions:
        path = Path(function.__code__.co_filename)
        if path.suffix == ".py" and path.is_file() and not is_installed(path):
            in_memory[path].add(bytecode_digest(function.__code__))
    return [path for path, digests in in_memory.items() if not digests <= _digests_in(path)]


def _digests_in(path: Path) -> set[str]:
    """Of each function in a file, as the file is now."""
    try:
        module = compile(path.read_bytes(), path, "exec", dont_inherit=True)
    except SyntaxError:
        return set()
    return {bytecode_digest(code) for code in _nested(module)}


def _nested(code: CodeType) -> Iterator[CodeType]:
    """Some code, and then that of each function and class within it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
