"""The measurements of `edgegaze bench`, whose manual is docs/benchmarking.md.

This file imports no NumPy, since `--help` reads it.
"""

from enum import StrEnum


class Part(StrEnum):
    """What `--only` can choose."""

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
"""Those of a run that chooses none."""


class Delivery(StrEnum):
    """The outputs that `--output` can time on this machine alone. MQTT needs a broker, and has its own
    option."""

    CSV = "csv"
    WEBSOCKET = "websocket"
    OSC = "osc"
