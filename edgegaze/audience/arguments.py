"""What `watch` and `report` check in their arguments."""

import hashlib
import os
import re
import socket
from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo
from pathlib import Path

from edgegaze.audience.site import MAX_NAME
from edgegaze.errors import InputError
from edgegaze.files import PathLike, check_output


def parse_moment(
    option: str, text: str, time_zone: tzinfo | None = None, *, end_of_day: bool = False
) -> float:
    """The Unix time of an ISO 8601 date or time, which is in `time_zone` unless it has an offset."""
    try:
        moment = datetime.fromisoformat(text.strip())
        if not 1971 <= moment.year <= 9000:
            raise ValueError
    except ValueError:
        raise InputError(f"{option} must be like 2026-03-01 or 2026-03-01T14:30, not {text!r}") from None
    if end_of_day and len(text.strip()) <= len("2026-03-01"):
        moment += timedelta(days=1)
    return (moment if moment.tzinfo else moment.replace(tzinfo=time_zone)).timestamp()


def refuse_clashes(outputs: Sequence[Path], inputs: Sequence[PathLike]) -> None:
    """No output may be an input or another output, under whatever name."""
    for index, output in enumerate(outputs):
        check_output(output, inputs)
        if os.path.realpath(output) in map(os.path.realpath, outputs[:index]):
            raise InputError(f"{output}: named for two outputs: give each its own")


def default_camera_id(source: str, public_name: str, *, live: bool) -> str:
    """Differs between the cameras of one machine, and between machines."""
    if not live:
        return "recording"
    shown = public_name.rpartition("://")[2]
    words = re.sub(r"\W+", "-", shown).strip("-")
    # A recorder's channels may differ only in the part of the address that is not shown, since it can hold
    # a password. Twelve bits of its hash are too few to give one away.
    if "://" in source and (hidden := source.partition(shown)[2]):
        words += f"-{hashlib.sha256(os.fsencode(hidden)).hexdigest()[:3]}"
    return f"{socket.gethostname()[:20]}-{words[-(MAX_NAME - 21) :]}"
