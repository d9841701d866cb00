"""This module records what a run was measured on: the machine, its state, and the exact code."""

import hashlib
import os
import platform
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from edgegaze import __version__
from edgegaze.system.machine import package_version, read_condition, read_machine

PACKAGE = Path(__file__).parents[1]


def condition() -> dict[str, Any]:
    """Return the fields of `system.machine.Condition` at this moment, and the one-minute `load` average."""
    return {**read_condition()._asdict(), "load": round(os.getloadavg()[0], 1)}


def described(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    """Return the entries of a run's `setting` that describe the machine and the software.

    `before` and `after` are the results of `condition` at the run's two ends.
    """
    return {
        **read_machine()._asdict(),
        **_version(),
        "python": platform.python_version(),
        **{package: package_version(package) for package in ("numba", "numpy", "onnxruntime")},
        **{f"{key}_before": value for key, value in before.items()},
        **{f"{key}_after": value for key, value in after.items()},
    }


def _version() -> dict[str, str | None]:
    """Return edgegaze's version, its commit, and a hash of its source.

    All three are needed, since a version stays the same over many commits, and a commit over local edits.
    """
    files = sorted(file for pattern in ("*.py", "*.npz") for file in PACKAGE.rglob(pattern))
    digest, commit = hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:12], None
    command = ["git", "--git-dir=.git", "describe", "--always", "--dirty", "--abbrev=12"]
    with suppress(OSError):
        commit = subprocess.run(command, cwd=PACKAGE.parent, capture_output=True, text=True).stdout.strip()
    return {"edgegaze": __version__, "commit": commit or None, "source_hash": digest}
