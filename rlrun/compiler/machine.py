"""LLVM text to machine code for this CPU, cached on disk."""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import llvmlite
import llvmlite.binding as llvm

from rlrun.compiler.builder import INDEPENDENT_LOOP
from rlrun.compiler.c_library import use_pythons_c_library
from rlrun.errors import InputError, nearest
from rlrun.files import atomic, digest

# What RLRUN_CPU may name, and what each needs of the real CPU. Given a name that it lacks, LLVM ends the process.
_SIMPLER_CPUS = {"generic": [], "haswell": ["avx2", "fma", "bmi2"]}


class _Loaded(NamedTuple):
    """A kernel in memory. Its address stays valid for as long as its engine lives."""

    address: int
    engine: llvm.ExecutionEngine


_loaded: dict[str, _Loaded] = {}
_lock = threading.Lock()


def cache_folder() -> Path:
    """The folder that keeps machine code from one command to the next. It can be deleted at any time."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "rlrun"
    return Path(os.environ.get("RLRUN_CACHE_DIR") or default).expanduser()


@cache
def cpu() -> tuple[str, str]:
    """The CPU's name and features. RLRUN_CPU names a simpler kind, whose instructions to keep to."""
    features = llvm.get_host_cpu_features()
    name = os.environ.get("RLRUN_CPU")
    if not name:
        return llvm.get_host_cpu_name(), features.flatten()
    if name not in _SIMPLER_CPUS:
        raise InputError(f"RLRUN_CPU={name} is not known. {nearest(name, _SIMPLER_CPUS)}")
    for feature in _SIMPLER_CPUS[name]:
        if not features.get(feature):
            raise InputError(f"RLRUN_CPU={name} needs {feature}, which this CPU lacks. Use RLRUN_CPU=generic.")
    return name, ""


def simd_width() -> int:
    """How many float64 numbers go into one SIMD vector."""
    _, features = cpu()
    return 8 if "+avx512f" in features.split(",") else 4


def is_x86() -> bool:
    """Whether this process runs on an x86-64 CPU."""
    return bool(llvm.get_process_triple().startswith("x86_64"))


@cache
def package_digest() -> str:
    """A digest of all of rlrun's own code."""
    return digest(b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))))


@cache
def _compiler() -> str:
    """A digest of all but its recipe that a kernel depends on. Any file of the package can hold a constant for one."""
    return digest([package_digest(), _target()])


@cache
def _target() -> str:
    """A digest of all but its text that machine code depends on."""
    return digest([digest(Path(__file__).read_bytes()), llvmlite.__version__, llvm.get_process_triple(), cpu()])


def _target_machine() -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    relocation = "static" if is_x86() else "default"
    return target.create_target_machine(*cpu(), opt=3, reloc=relocation, codemodel="jitdefault", jit=True)


def _machine_code(texts: Sequence[str], optimise: bool) -> bytes:
    """Link some modules into the first, and compile that to an object file."""
    machine = _target_machine()
    modules = [llvm.parse_assembly(text) for text in texts]
    for module in modules:
        module.triple = machine.triple
        module.data_layout = str(machine.target_data)
    main = modules[0]
    for module in modules[1:]:
        main.link_in(module)
    main.verify()
    if optimise:
        _optimise(main, machine, f"!llvm.loop {INDEPENDENT_LOOP}" in texts[0])
    return bytes(machine.emit_object(main))


def _optimise(module: llvm.ModuleRef, machine: llvm.TargetMachine, has_independent_loop: bool) -> None:
    """Inline all other functions into `kernel`, and run LLVM's passes on it."""
    for function in module.functions:
        if not function.is_declaration and function.name != "kernel":
            function.linkage = "internal"
            function.add_function_attribute("alwaysinline")
    if has_independent_loop:  # only a second round of passes moves checks out of it, and they bar the way to lanes
        _run_passes(module, machine, with_lanes=False)
    _run_passes(module, machine, with_lanes=True)


def _run_passes(module: llvm.ModuleRef, machine: llvm.TargetMachine, with_lanes: bool) -> None:
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_vectorization = with_lanes
    options.loop_interleaving = False
    options.slp_vectorization = with_lanes
    passes = llvm.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)


def _checksum(key: str, code: bytes) -> bytes:
    return digest(key.encode() + code).encode()


def _cached(key: str, make: Callable[[], bytes]) -> bytes:
    """The code from the cache, or else from `make`.

    A file starts with a checksum, so a damaged one is made anew. A full disk only costs time.
    """
    try:
        path = cache_folder() / "kernels" / f"{key}.o"
    except RuntimeError:  # a container's user may have no home folder
        return make()
    with suppress(OSError):
        content = path.read_bytes()
        code = content[len(key) :]  # the key is a digest too, so it is as long as the checksum
        if content == _checksum(key, code) + code:
            return code
    code = make()
    with suppress(OSError), atomic(path) as file:
        file.write(_checksum(key, code) + code)
    return code


def _address(key: str, make: Callable[[], bytes]) -> int:
    with _lock:
        if key not in _loaded:
            use_pythons_c_library()
            engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())
            engine.add_object_file(llvm.ObjectFileRef.from_data(_cached(key, make)))
            engine.finalize_object()
            _loaded[key] = _Loaded(engine.get_function_address("kernel"), engine)
        return _loaded[key].address


def kernel_address(recipe: object, write: Callable[[], str]) -> int:
    """Load the kernel that `recipe` describes in full. Only if no cache has it is `write` asked for its text.

    It gets no optimising passes: they would move loads out of its loops, and the registers would spill.
    """
    return _address(digest([recipe, _compiler()]), lambda: _machine_code([write()], optimise=False))


def optimised_address(texts: Sequence[str]) -> int:
    """Load the first module's `kernel`, with the other modules' functions inlined."""
    return _address(digest([texts, _target()]), lambda: _machine_code(texts, optimise=True))
