"""This module provides the decorators that compile and cache every kernel."""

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
    # Without an explicit `forceinline`, Numba would inherit the calling kernel's setting.
    dispatcher = numba.njit(forceinline=False, **OPTIONS)(function)
    manage(dispatcher, cache_folder())
    return cast(Function, dispatcher)


def inline(function: Function, **options: bool) -> Function:
    """Compile a small `function` that LLVM inlines into each caller, so that its loops vectorise.

    It has no cache entry of its own. `options` are passed on to `numba.njit`.
    """
    dispatcher = numba.njit(forceinline=True, **options, **OPTIONS)(function)
    manage(dispatcher, None)
    return cast(Function, dispatcher)


def internal(function: Function) -> Function:
    """Compile a `function` as `inline` does, but without the wrapper through which Python would call it.

    It is for functions that take large plans. Python must never call the result.
    """
    return inline(function, no_cpython_wrapper=True)


def merged(function: Function) -> Function:
    """Mark a `function` that Numba inlines into each caller before compiling.

    It is for a part of a kernel that calls large kernels, since compiling it alone would compile those once
    more.
    """
    return cast(Function, numba.njit(inline="always", **OPTIONS)(function))


def bind(function: Function, *examples: Any) -> Function:
    """Return the compiled code of a kernel for the types of `examples`, without Numba's type check.

    That check, at every call, costs as much as a small kernel. The caller must always pass the same types.
    """
    entry_point = cast(Any, function).compile(tuple(numba.typeof(example) for example in examples))
    return cast(Function, entry_point)


def aligned(array: Array) -> Array:
    """Return a contiguous copy of `array` that starts on a cache line, so that fewer loads straddle two."""
    memory = np.empty(array.nbytes + 64, np.uint8)
    start = -memory.ctypes.data % 64
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy
