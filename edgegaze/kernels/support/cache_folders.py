"""Where compiled kernels are kept: in a folder that any change to their source renames."""

import hashlib
import os
from functools import cache
from pathlib import Path

import numba

KERNELS = Path(__file__).parents[1]


def cache_root() -> Path:
    """The folder under which compiled kernels are kept."""
    if named := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(named) / "edgegaze"
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "edgegaze" / "kernels"


@cache
def cache_folder() -> Path | None:
    """A writable folder named after all the kernels' sources, and the settings that change their code.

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
