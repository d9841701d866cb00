"""This package takes the measurements of `edgegaze bench`, whose manual is docs/benchmarking.md.

This file imports no NumPy, since `--help` reads it.

Its modules use these terms:

- A *run* is one execution of the command. Its results are *rows*, each with the statistics of one kind of
  timed call, and *figures*, which are single numbers.
- The *subject* is what is timed: a model, a detector and a *clip*, which is a list of frames held in memory.
- A *lane* is an iterator that processes one frame at each step, and yields the times that it took.
- A *round* is one of the turns into which a row's timed calls are divided, so that rows are interleaved.
- The *yardstick* is a fixed workload that measures the machine's own speed.
- A *side* is a set of runs that is compared with another.
"""

from enum import StrEnum


class Part(StrEnum):
    """A part of the benchmark, as `--only` names it."""

    TRACKING = "tracking"
    FACES = "faces"
    STAGES = "stages"
    KERNELS = "kernels"
    LIBRARY = "library"
    WATCH = "watch"
    SEARCH = "search"
    BACK_ENDS = "back-ends"
    METHODS = "methods"
    WARM_START = "warm-start"
    COLD_START = "cold-start"


USUAL_PARTS = frozenset({Part.TRACKING, Part.FACES, Part.STAGES, Part.WARM_START})
"""The parts that run when `--only` is not given."""


class Delivery(StrEnum):
    """An output that `--output` can time on this machine. MQTT needs a broker, and has its own option."""

    CSV = "csv"
    WEBSOCKET = "websocket"
    OSC = "osc"
