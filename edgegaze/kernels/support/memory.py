"""This module gives freed memory back to the system, which matters on a Pi with little of it."""

import ctypes
from contextlib import suppress


def return_freed_memory() -> None:
    """Ask the C library to return its free pages. Otherwise it keeps them for the thread that freed them."""
    with suppress(AttributeError, OSError, TypeError):  # Only glibc has it.
        ctypes.CDLL(None).malloc_trim(0)
