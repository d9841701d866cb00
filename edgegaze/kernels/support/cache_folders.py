"""This module chooses the folder for compiled kernels, whose name changes whenever their source does."""

import hashlib
import os
from functools import cache
from pathlib import Path

import numba

KERNELS = Path(__file__).parents[1]


def cache_root() -> Path:
    """Return the folder under which compiled kernels are kept.

    It is under `NUMBA_CACHE_DIR` if that is set, and otherwise under `XDG_CACHE_HOME` or `~/.cache`.
    """
    if named := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(named) / "edgegaze"
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "edgegaze" / "kernels"


@cache
def cache_folder() -> Path | None:
    """Create and return the cache folder for this version of the kernels, or None if it is not writable.

    Its name is a hash of all the kernels' sources, Numba's version, and the settings that change the code.
    Numba itself watches only a function's own file, and would run old code after a callee has changed.
    """
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK} {numba.config.OPT}".encode())
    try:
        for source in sorted(KERNELS.rglob("*.py")):
            digest.update(source.read_bytes())
        folder = cache_root() / digest.hexdigest()[:16]
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None
