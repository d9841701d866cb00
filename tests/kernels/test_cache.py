"""Compiled kernels are kept on disk, and never outlive a change to anything that they call."""

import ast
import fcntl
import importlib
import sys
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from edgegaze.kernels.support import cache_folders

CALLEE = """
from edgegaze.kernels.support.jit import kernel
from .constants import STEP

@kernel
def step(x):
    return x + STEP
"""
CALLER = """
from edgegaze.kernels.support.jit import kernel
from .callee import step

@kernel
def call(x):
    return step(x)"""


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """Writes files of a package, and returns its kernel `call` as a new process would find it."""
    (tmp_path / "toy").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(cache_folders, "KERNELS", tmp_path / "toy")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        for name in [name for name in sys.modules if name.split(".")[0] == "toy"]:
            del sys.modules[name]
        cache_folders.cache_folder.cache_clear()
        importlib.invalidate_caches()

    def start(**files):
        for name, text in files.items():
            (tmp_path / "toy" / f"{name}.py").write_text(text)
        forget()
        return importlib.import_module("toy.caller").call

    yield start
    forget()


def test_changing_a_callee_or_its_constant_recompiles(toy):
    assert toy(__init__="", constants="STEP = 1", callee=CALLEE, caller=CALLER)(10) == 11
    assert toy(callee=CALLEE.replace("x + STEP", "x - STEP"))(10) == 9
    assert toy(constants="STEP = 2")(10) == 8
    call = toy()
    assert call(10) == 8
    assert call.stats.cache_hits and not call.stats.cache_misses


def test_all_that_kernels_compile_is_in_the_hash():
    for source in cache_folders.KERNELS.parent.rglob("*.py"):
        imports = [
            node for node in ast.walk(ast.parse(source.read_text())) if isinstance(node, ast.ImportFrom)
        ]
        for node in imports:
            if source.is_relative_to(cache_folders.KERNELS):
                assert node.module.startswith("edgegaze.kernels") or "edgegaze" not in node.module, source
            elif node.module == "edgegaze.kernels.support.jit":
                assert not {"kernel", "inline", "internal", "merged"} & {name.name for name in node.names}, (
                    source
                )


def test_a_new_caller_links_a_callee_from_the_cache(toy):
    toy(__init__="", constants="STEP = 1", callee=CALLEE, caller=CALLER).py_func(10)
    call = toy()
    assert call(10) == 11
    step = call.py_func.__globals__["step"]
    assert call.stats.cache_misses and step.stats.cache_hits
    assert step(1) == 2


def test_a_kernel_that_another_process_is_compiling_is_awaited(toy, tmp_path):
    call = toy(__init__="", constants="STEP = 1", callee=CALLEE, caller=CALLER)
    with ThreadPoolExecutor(1) as thread:
        with (cache_folders.cache_folder() / "toy.caller.call.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            answer = thread.submit(call, 10)
            assert not wait([answer], 1).done and not call.stats.cache_misses
        assert answer.result(60) == 11


def test_a_damaged_cache_is_compiled_again(toy, tmp_path):
    toy(__init__="", constants="STEP = 1", callee=CALLEE, caller=CALLER)(10)
    entries = list((tmp_path / "cache").rglob("*.nbc"))
    assert len(entries) == 2
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:100])
    assert toy()(10) == 11
