"""The cache of machine code saves time, and can never change a result or stop a run."""

import ctypes
import errno
import importlib.util
import os
from pathlib import Path

import pytest

DAMAGES = {
    "emptied": lambda content: b"",
    "halved": lambda content: content[: len(content) // 2],
    "zeroed": lambda content: content[:16] + bytes(len(content) - 16),
}


def new_machine():
    """A copy of the module that has no kernel in memory yet."""
    spec = importlib.util.find_spec("rlrun.compiler.machine")
    machine = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(machine)
    return machine


@pytest.fixture
def load(monkeypatch):
    """Load a kernel as a new process would. Returns whether it had to be compiled."""
    monkeypatch.setenv("RLRUN_CACHE_DIR", "cache")

    def call(answer=42):
        written = []

        def write():
            written.append(answer)
            return f"define i64 @kernel() {{ ret i64 {answer} }}"

        machine = new_machine()
        address = machine.kernel_address(["answer", answer], write)
        kernel = ctypes.CFUNCTYPE(ctypes.c_int64)(address)
        assert kernel() == answer
        return bool(written)

    return call


def kernels():
    return sorted(Path("cache/kernels").iterdir())


@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
def test_a_damaged_file_is_compiled_again_once(damage, load):
    assert [load(), load()] == [True, False]
    (path,) = kernels()
    path.write_bytes(damage(path.read_bytes()))
    assert [load(), load()] == [True, False]


def test_another_kernels_file_is_not_taken_for_this_one(load):
    load(1)
    (first,) = kernels()
    load(2)
    (second,) = set(kernels()) - {first}
    second.write_bytes(first.read_bytes())
    assert load(2)


def test_a_full_disk_only_costs_time_and_leaves_nothing(load, monkeypatch):
    def refuse(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", refuse)
    assert [load(), load()] == [True, True]
    assert not kernels()


def test_a_cache_that_is_no_folder_is_done_without(load):
    Path("cache").write_text("")
    assert [load(), load()] == [True, True]


def test_a_user_with_no_home_folder_does_without(load, monkeypatch):
    for name in ("RLRUN_CACHE_DIR", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(os.path, "expanduser", lambda path: path)
    assert [load(), load()] == [True, True]
    assert not list(Path().iterdir())


@pytest.mark.parametrize("change", ["cpu", "constant"])
def test_code_is_not_shared_with_another_cpu_or_another_rlrun(change, load, monkeypatch):
    def read_with_an_edit(path, read=Path.read_bytes):
        if path.name == "values.py":
            return read(path) + b"#"
        return read(path)

    monkeypatch.delenv("RLRUN_CPU", raising=False)
    load()
    if change == "cpu":
        monkeypatch.setenv("RLRUN_CPU", "generic")
    else:
        monkeypatch.setattr(Path, "read_bytes", read_with_an_edit)
    assert [load(), load()] == [True, False]
