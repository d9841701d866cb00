"""The names of a run's parts, apart from the rest so that `--help` imports no NumPy."""

from enum import StrEnum


class Part(StrEnum):
    TRACKING = "tracking"
    SEARCH = "search"
    BACK_ENDS = "back-ends"
    METHODS = "methods"
    WARM_START = "warm-start"
    COLD_START = "cold-start"
