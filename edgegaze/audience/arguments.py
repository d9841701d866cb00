"""What `watch` and `report` check in their arguments."""

import os
import re
import socket
from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo
from pathlib import Path

from edgegaze.audience.site import MAX_NAME
from edgegaze.errors import InputError
from edgegaze.files import PathLike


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
        for other in (*inputs, *outputs[:index]):
            both_exist = os.path.exists(output) and os.path.exists(other)
            if (
                os.path.samefile(output, other)
                if both_exist
                else os.path.realpath(output) == os.path.realpath(other)
            ):
                raise InputError(f"{output}: writing it would destroy {other}: choose another name")


def default_camera_id(source_name: str, *, live: bool) -> str:
    """Differs between the cameras of one machine, and between machines."""
    if not live:
        return "recording"
    words = re.sub(r"\W+", "-", source_name.rpartition("://")[2]).strip("-")
    return f"{socket.gethostname()[:20]}-{words[-(MAX_NAME - 21) :]}"
