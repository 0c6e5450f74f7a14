"""LLVM text to machine code for this CPU, cached on disk."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import numba

from rlrun.files import atomic, digest
from rlrun.jit import cache_folder

_loaded: dict[str, tuple[int, Any]] = {}  # an address stays valid for as long as its engine lives
_lock = threading.Lock()


@cache
def cpu() -> tuple[str, str]:
    """The CPU's name and features. numba's variables choose them, so that one switch covers all compiled code."""
    features = numba.config.CPU_FEATURES
    return (
        numba.config.CPU_NAME or llvm.get_host_cpu_name(),
        llvm.get_host_cpu_features().flatten() if features is None else features,
    )


def simd_width() -> int:
    return 8 if "+avx512f" in cpu()[1].split(",") else 4


@cache
def _compiler() -> str:
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return digest([digest(sources), llvmlite.__version__, llvm.get_process_triple(), cpu()])


def _target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    relocation = "static" if target.name.startswith("x86") else "default"
    return target.create_target_machine(*cpu(), opt=3, reloc=relocation, codemodel="jitdefault", jit=True)


def _machine_code(text: str) -> bytes:
    machine = _target_machine()
    module = llvm.parse_assembly(text)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    # No optimising passes: they would move loads out of the loops, and the registers would spill.
    return bytes(machine.emit_object(module))


def kernel_address(recipe: object, write: Callable[[], str]) -> int:
    """Load the kernel that `recipe` describes in full. Only if no cache has it is `write` asked for its text."""
    key = digest([recipe, _compiler()])
    with _lock:
        if key not in _loaded:
            path = cache_folder() / "kernels" / f"{key}.o"
            try:
                code = path.read_bytes()
            except OSError:
                code = _machine_code(write())
                with suppress(OSError), atomic(path) as file:  # a read-only cache only costs time
                    file.write(code)
            engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())
            engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            engine.finalize_object()
            _loaded[key] = (engine.get_function_address("kernel"), engine)
        return _loaded[key][0]
