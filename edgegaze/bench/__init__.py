"""docs/benchmarking.md is the manual. This file imports no NumPy, since `--help` reads it."""

from enum import StrEnum


class Part(StrEnum):
    TRACKING = "tracking"
    LIBRARY = "library"
    WATCH = "watch"
    SEARCH = "search"
    BACK_ENDS = "back-ends"
    METHODS = "methods"
    WARM_START = "warm-start"
    COLD_START = "cold-start"
