"""How every kernel is compiled and cached."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from edgegaze.kernels.support.cache_folders import cache_folder
from edgegaze.kernels.support.internals import manage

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
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile `function` on its first call, for the types that it is given, and keep the code on disk."""
    dispatcher = numba.njit(forceinline=False, **OPTIONS)(function)  # Or it would take its first caller's.
    manage(dispatcher, cache_folder())
    return cast(Function, dispatcher)


def inline(function: Function, **options: bool) -> Function:
    """A small part of kernels, merged into each caller so that its loops vectorise."""
    dispatcher = numba.njit(forceinline=True, **options, **OPTIONS)(function)
    manage(dispatcher, None)
    return cast(Function, dispatcher)


def internal(function: Function) -> Function:
    """The same, for one that takes large plans. Python must never call it: the code for that is left out."""
    return inline(function, no_cpython_wrapper=True)


def merged(function: Function) -> Function:
    """A part of a kernel that calls large ones. Compiling it alone would compile those once more."""
    return cast(Function, numba.njit(inline="always", **OPTIONS)(function))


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
