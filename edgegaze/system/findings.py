"""What a check reports."""

from enum import StrEnum
from typing import NamedTuple


class Level(StrEnum):
    OK = "ok"
    NOTE = "note"
    """Something that only some uses need."""
    PROBLEM = "problem"


class Finding(NamedTuple):
    topic: str
    text: str
    level: Level = Level.OK
    cure: str | None = None
    """Given whenever the level is not `ok`."""
