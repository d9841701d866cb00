"""This module loads other trackers and ONNX graphs, to be timed in turn with edgegaze on the same frames.

A tracker is any callable that takes one frame. If it has a method `prepare`, each grey frame goes through
that method first, untimed. The tracker may return None for a frame that it refuses.
"""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from edgegaze.arrays import Bytes
from edgegaze.bench.frames import Lane, looped, timed
from edgegaze.errors import InputError
from edgegaze.exporters.runtime import open_session
from edgegaze.extras import require

TYPE_NAMES = {"float": "float32", "double": "float64"}
"""ONNX's names of element types, where NumPy's differ."""


class Contender(NamedTuple):
    """A tracker or an ONNX graph to time beside edgegaze."""

    name: str
    """The name of its row, as the user gave it."""
    call: Callable[[Any], object]
    """The function that is timed."""
    prepare: Callable[[Bytes], Any]
    """Makes the argument of `call` from a grey frame. It is not timed."""

    def lane(self, clip: list[Bytes]) -> Lane:
        """Yield {name: nanoseconds} for each call on a grey frame of `clip`, without end.

        An exception from the contender becomes an `InputError` of one line.
        """
        with _one_line(self.name, "failed on a frame"):
            inputs = [self.prepare(image.copy()) for image in clip]
            self.call(inputs[0])  # The first call often loads or compiles.
        for given, _ in looped(inputs):
            with _one_line(self.name, "failed on a frame"):
                taken, _ = timed(self.call, given)
            yield {self.name: taken}


def load_tracker(name: str) -> Contender:
    """Return the contender for a `name` like `MODULE:NAME`. A class is instantiated with no arguments.

    The module may lie in the current folder, which is appended to `sys.path`. Raises an `InputError` if the
    tracker cannot be loaded or is not callable.
    """
    if name.count(":") != 1:
        raise InputError(f"--tracker takes MODULE:NAME, such as my_tracker:track, not {name!r}")
    sys.path.append(os.getcwd())
    with _one_line(name, "cannot be loaded"):
        found = resolve_name(name)
        tracker = found() if isinstance(found, type) else found
    if not callable(tracker):
        raise InputError(f"{name} is a {type(tracker).__name__}, which cannot be called with a frame")
    return Contender(name, tracker, getattr(tracker, "prepare", lambda image: image))


def load_graph(path: Path) -> Contender:
    """Return a contender that runs the ONNX graph at `path` on one thread, with random inputs.

    The inputs have the graph's own shapes, with 1 for a dynamic axis. Raises an `InputError` if ONNX Runtime
    cannot load the file.
    """
    require("onnx", "--onnx")
    random = np.random.default_rng(0)
    with _one_line(str(path), "cannot be loaded as an ONNX graph"):
        session, inputs = open_session(str(path)), {}
        for each in session.get_inputs():
            kind = each.type.removeprefix("tensor(").removesuffix(")")
            shape = [side if isinstance(side, int) else 1 for side in each.shape]
            inputs[each.name] = np.asarray(random.random(shape)).astype(TYPE_NAMES.get(kind, kind))
    return Contender(path.name, lambda given: session.run(None, given), lambda _: inputs)


@contextmanager
def _one_line(name: str, what: str) -> Iterator[None]:
    """Run third-party code, with its prints sent to stderr and its exceptions turned into an `InputError`.

    The error's message is one line that begins with `name` and `what`, such as "cannot be loaded". On stdout,
    the prints would spoil the output of `bench --json`.
    """
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        raise InputError(
            f"{name} {what}: {type(error).__name__}: {' '.join(str(error).split())[:200]}"
        ) from error
