"""This module holds the code that uses private parts of Numba and llvmlite.

It lets the program survive a damaged cache, share that cache with other processes, and compile within the
memory of a 512 MB board.
"""

import fcntl
import gc
import zlib
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakSet

import numba
from llvmlite import binding
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.compiler_lock import global_compiler_lock

from edgegaze.kernels.support.memory import return_freed_memory

_DISPATCHERS: WeakSet[Any] = WeakSet()


def manage(dispatcher: Any, folder: Path | None) -> None:
    """Register a Numba `dispatcher`, so that the memory from compiling it is freed.

    Its compiled code is cached in `folder`, unless that is None.
    """
    if numba.config.DISABLE_JIT:
        return
    _DISPATCHERS.add(dispatcher)
    if folder is not None:
        # Numba reads the folder once, here; the host program's own setting is put back.
        host_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            with suppress(RuntimeError):
                dispatcher._cache = _ForgivingCache(dispatcher.py_func)
        finally:
            numba.config.CACHE_DIR = host_folder
        function = dispatcher.py_func
        lock = folder / f"{function.__module__}.{function.__name__}.lock"
        dispatcher.compile = partial(_compile_in_turn, dispatcher, lock)


def _compile_in_turn(dispatcher: Any, lock: Path, signature: Any) -> Any:
    """Load or compile a kernel for a `signature`, while no other process does so, and return its entry point.

    Of several processes that start together, one then compiles each kernel and the others load it. Numba's
    cache has no lock of its own, so two that saved at once could also file their code under each other's
    types. Callers are locked before their callees, and no kernel is recursive, so this cannot deadlock.
    A process that is suspended in the middle of a compilation does hold up the others that need that kernel.
    """
    if isinstance(signature, tuple) and (loaded := dispatcher.overloads.get(signature)):
        return loaded.entry_point
    with global_compiler_lock, ExitStack() as held:
        with suppress(OSError):  # As with the cache itself, a full disk must not stop the program.
            fcntl.flock(file := held.enter_context(lock.open("a")), fcntl.LOCK_EX)
            # Closing the file would not be enough if the program has forked meanwhile.
            held.callback(fcntl.flock, file, fcntl.LOCK_UN)
        return type(dispatcher).compile(dispatcher, signature)


def compiled_code(function: Any, *examples: Any) -> tuple[str, Any]:
    """Return a kernel's symbol name, and a copy of its optimised LLVM module with all that it calls.

    `function` is compiled for the types of the arguments `examples`. The public `inspect_llvm` gives nothing
    for a kernel that came from the cache.
    """
    signature = tuple(map(numba.typeof, examples))
    function.compile(signature)
    result = function.overloads[signature]
    return result.fndesc.mangled_name, result.library._get_module_for_linking().clone()


class _LazyEntries(CompileResultCacheImpl):  # type: ignore[misc]
    """A cache loader that parses an entry's bitcode only when it is needed.

    Beside its machine code an entry has bitcode, which only a caller that is being compiled needs.
    """

    def rebuild(self, context: Any, entry: Any) -> Any:
        """Load an entry's machine code, with a stub module in place of its bitcode."""
        (name, kind, (code, bitcode)), function, *rest = entry
        symbols = function.mangled_name, function.llvm_cpython_wrapper_name
        outline = binding.parse_assembly("".join(f'@"{symbol}" = global i8 0\n' for symbol in symbols))
        result = super().rebuild(context, ((name, kind, (code, outline.as_bitcode())), function, *rest))
        result.library._get_module_for_linking = partial(binding.parse_bitcode, bitcode)
        return result


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """A cache whose faults cause a recompilation and never an error.

    Numba's own cache raises, and takes no handler.
    """

    _impl_class = _LazyEntries

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Return the cached code for a `signature`, or None if it is missing or damaged."""
        try:
            # The public method first loads all of Numba's library, which these kernels never call.
            if found := self._load_overload(signature, context):
                return found
        except Exception:  # A file cut short by a power cut fails to unpickle in many ways.
            with suppress(OSError):
                self.flush()
        _mend_pass_managers()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        """Cache newly compiled code if that is possible, and free the compiler's memory."""
        with suppress(Exception):
            # The annotated code would be written out as text, which is large and serves only inspection.
            super().save_overload(signature, result._replace(type_annotation=None))
        _free_compilers_memory()


def _free_compilers_memory() -> None:
    """Drop the annotated code, which serves only inspection, and keep each LLVM module only as bitcode."""
    for dispatcher in list(_DISPATCHERS):
        for signature, result in list(dispatcher.overloads.items()):
            library = result.library
            if "_get_module_for_linking" in vars(library):
                continue
            # The machine code stays. A module takes ten times the memory of its bitcode.
            bitcode = zlib.compress(library._get_module_for_linking().as_bitcode(), 1)
            library._get_module_for_linking = partial(_module_of, bitcode)
            library.codegen._engine._ee.remove_module(library._final_module)
            result.fndesc.typemap = result.fndesc.calltypes = None
            library._final_module = library._shared_module = library._compiled_object = None
            dispatcher.overloads[signature] = result._replace(type_annotation=None, metadata=None)
    gc.collect()
    return_freed_memory()


def _module_of(compressed: bytes) -> Any:
    """Return the LLVM module whose bitcode has been `compressed`."""
    return binding.parse_bitcode(zlib.decompress(compressed))


def _mend_pass_managers() -> None:
    """Patch llvmlite's leak of its pass managers, in which an empty `_dispose` hides the real one.

    Numba makes one for each function and lets nobody else hold it, so only the class can be patched. That is
    done only when a kernel is about to be compiled, and not at all in a release without the fault.
    """
    managers = getattr(binding, "newpassmanagers", None)
    if dispose := getattr(getattr(managers, "NewPassManager", None), "_dispose", None):
        for manager in (binding.ModulePassManager, binding.FunctionPassManager):
            if manager._dispose is binding.ffi.ObjectRef._dispose:
                manager._dispose = dispose
