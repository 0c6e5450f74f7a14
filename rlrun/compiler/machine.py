"""LLVM text to machine code for this CPU, cached on disk."""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from rlrun.errors import InputError, nearest
from rlrun.files import atomic, digest

# What RLRUN_CPU may name, and what each needs of the real CPU. Given a name that it lacks, LLVM ends the process.
_SIMPLER_CPUS = {"generic": [], "haswell": ["avx2", "fma", "bmi2"]}
_loaded: dict[str, tuple[int, Any]] = {}  # an address stays valid for as long as its engine lives
_lock = threading.Lock()


def cache_folder() -> Path:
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
    return 8 if "+avx512f" in cpu()[1].split(",") else 4


def is_x86() -> bool:
    return bool(llvm.get_process_triple().startswith("x86_64"))


@cache
def _compiler() -> str:
    """All but its recipe that a kernel depends on. Any file of the package can hold a constant that goes into one."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    return digest([digest(sources), _target()])


@cache
def _target() -> str:
    return digest([digest(Path(__file__).read_bytes()), llvmlite.__version__, llvm.get_process_triple(), cpu()])


def _target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    relocation = "static" if is_x86() else "default"
    return target.create_target_machine(*cpu(), opt=3, reloc=relocation, codemodel="jitdefault", jit=True)


def _machine_code(texts: Sequence[str], optimise: bool) -> bytes:
    machine = _target_machine()
    modules = [llvm.parse_assembly(text) for text in texts]
    for module in modules:
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
    main = modules[0]
    for module in modules[1:]:
        main.link_in(module)
    main.verify()
    if optimise:
        for function in main.functions:
            if not function.is_declaration and function.name != "kernel":
                function.linkage = "internal"
                function.add_function_attribute("alwaysinline")
        options = llvm.create_pipeline_tuning_options(speed_level=2)
        options.loop_vectorization, options.slp_vectorization = False, True
        passes = llvm.create_pass_builder(machine, options)
        passes.getModulePassManager().run(main, passes)
    return bytes(machine.emit_object(main))


def _cached(key: str, make: Callable[[], bytes]) -> bytes:
    """A file starts with a digest of its key and code, so a damaged one is made anew. A full disk only costs time."""
    try:
        path, size = cache_folder() / "kernels" / f"{key}.o", len(key)
    except RuntimeError:  # a container's user may have no home folder
        return make()
    with suppress(OSError):
        content = path.read_bytes()
        if content[:size] == digest(key.encode() + content[size:]).encode():
            return content[size:]
    code = make()
    with suppress(OSError), atomic(path) as file:
        file.write(digest(key.encode() + code).encode() + code)
    return code


def _address(key: str, make: Callable[[], bytes]) -> int:
    with _lock:
        if key not in _loaded:
            engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())
            engine.add_object_file(llvm.ObjectFileRef.from_data(_cached(key, make)))
            engine.finalize_object()
            _loaded[key] = (engine.get_function_address("kernel"), engine)
        return _loaded[key][0]


def kernel_address(recipe: object, write: Callable[[], str]) -> int:
    """Load the kernel that `recipe` describes in full. Only if no cache has it is `write` asked for its text.

    It gets no optimising passes: they would move loads out of its loops, and the registers would spill.
    """
    return _address(digest([recipe, _compiler()]), lambda: _machine_code([write()], optimise=False))


def optimised_address(texts: Sequence[str]) -> int:
    """Load the first module's `kernel`, with the other modules' functions inlined."""
    return _address(digest([texts, _target()]), lambda: _machine_code(texts, optimise=True))
