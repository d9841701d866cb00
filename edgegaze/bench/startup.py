"""This module measures how long a new process takes to its first gaze, and how much memory it needs."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import cv2

from edgegaze.bench.subject import Subject
from edgegaze.errors import EdgegazeError
from edgegaze.files import PathLike


class Launch(NamedTuple):
    """The cost of running one program."""

    seconds: float
    """Wall-clock seconds until it ended."""
    cpu_seconds: float
    """Seconds of user and system CPU time."""
    first_gaze: float | None
    """Seconds until the first row with the status `ok` reached stdout, or None if there was none."""
    megabytes: float
    """Its peak resident memory."""


def time_program(command: Sequence[PathLike], **options: Any) -> Launch:
    """Run a `command` that may print rows of gaze, and return its cost.

    `options` are those of `subprocess.run`. Raises an `EdgegazeError` if the command fails.
    """
    stopwatch = [sys.executable, "-I", "-S", str(Path(__file__).with_name("stopwatch.py"))]
    result = subprocess.run([*stopwatch, *command], capture_output=True, text=True, **options)
    if result.returncode:
        cause = (result.stderr.splitlines() or ["it was killed, perhaps for lack of memory"])[-1]
        raise EdgegazeError(f"a command failed while it was timed: {cause}")
    return Launch(*json.loads(result.stdout))


def launch(*arguments: PathLike, cold: bool = False) -> Launch:
    """Run edgegaze with these `arguments` and return its cost. With `cold`, its kernel cache is empty."""
    with TemporaryDirectory() as empty:
        variables = {**os.environ, "NUMBA_CACHE_DIR": empty} if cold else None
        return time_program([sys.executable, "-m", "edgegaze", *arguments], env=variables)


def start(subject: Subject, *, cold: bool) -> dict[str, float]:
    """Return figures for the seconds to first gaze and the peak megabytes of `track` on one picture.

    The picture and the model are the `subject`'s, and each figure's key ends in its unit.

    With `cold`, Numba's cache is empty. Otherwise the figures are those of a second run, since the first may
    compile.
    """
    with TemporaryDirectory() as scratch:
        model, picture = Path(scratch, "model.gaze"), Path(scratch, "frame.png")
        if subject.model:
            subject.model.save(model)
        cv2.imwrite(str(picture), subject.clip[0])
        command: list[PathLike] = ["track", picture, "--detector", subject.detector.name]
        command += ["--model", model] if subject.model else []
        last = [launch(*command, cold=cold) for _ in range(1 if cold else 2)][-1]
    kind = "Cold start (compiles)" if cold else "Warm start"
    return {
        f"{kind}: first gaze, s": round(last.first_gaze or last.seconds, 3),
        f"{kind}: peak memory, MB": round(last.megabytes),
    }
