"""How every kernel is compiled and cached."""

import hashlib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numpy.typing import NDArray

Array = NDArray[Any]
Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]
Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath would make isnan() always false. Without Numba's runtime (_nrt) a kernel cannot allocate,
# and counts no references.
OPTIONS = {
    "nogil": True,
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "error_model": "numpy",
    "_nrt": False,
}


def kernel(function: Function) -> Function:
    """Compile `function` on its first call, for the types that it is given, and keep the code on disk."""
    dispatcher = numba.njit(**OPTIONS)(function)
    folder = _cache_folder(Path(function.__code__.co_filename))
    if folder is not None and not numba.config.DISABLE_JIT:
        # Numba reads the folder once, here; the host program's own setting is put back.
        host_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            with suppress(RuntimeError):
                dispatcher._cache = _ForgivingCache(function)
        finally:
            numba.config.CACHE_DIR = host_folder
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """A small part of kernels, merged into each caller so that its loops vectorise."""
    return cast(Function, numba.njit(forceinline=True, **OPTIONS)(function))


def bind(function: Function, *examples: Any) -> Function:
    """The compiled code for the types of `examples`, without Numba's type check at every call.

    That check costs as much as a small kernel. The caller must always pass the same types.
    """
    entry_point = cast(Any, function).compile(tuple(numba.typeof(example) for example in examples))
    return cast(Function, entry_point)


def aligned(array: Array) -> Array:
    """A contiguous copy that starts on a cache line, so that fewer vector loads straddle two."""
    memory = np.empty(array.nbytes + 64, np.uint8)
    start = -memory.ctypes.data % 64
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def cache_root() -> Path:
    """The folder under which compiled kernels are kept."""
    if named := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(named) / "edgegaze"
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "edgegaze" / "kernels"


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """A cache whose faults cost a compilation, never the run."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # The public method first loads all of Numba's library, which these kernels never call.
            return self._load_overload(signature, context)
        except Exception:  # A file cut short by a power cut fails to unpickle in many ways.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, result)


@cache
def _cache_folder(source: Path) -> Path | None:
    """A writable folder named after `source` and all the kernels that it imports.

    Numba itself watches only a function's own file, and would run old code after a callee has changed.
    """
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    sources = [source]
    try:
        for path in sources:
            text = path.read_bytes()
            digest.update(text)
            names = re.findall(rb"^from edgegaze\.kernels\.(\w+) import", text, re.MULTILINE)
            imported = [Path(__file__).with_name(f"{name.decode()}.py") for name in names]
            sources += [module for module in imported if module not in sources]
        folder = cache_root() / f"{source.stem}-{digest.hexdigest()[:16]}"
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None
