"""This module builds the rows for gaze and for events, which are the same in CSV, JSON and MQTT.

docs/outputs.md lists their fields.
"""

import math
import time
from collections.abc import Sequence

from edgegaze.personal.events import Event, Region, region_at, steady_point
from edgegaze.records import Frame, Gaze

Row = dict[str, str | float | None]

EVENT_FIELDS = ("event", "frame", "time", "start", "duration", "x", "y", "region", "clock", "progress")
"""The columns of a table of events, in order."""


def gaze_row(frame: Frame, gaze: Gaze, regions: Sequence[Region] = (), file: str | None = None) -> Row:
    """Return the output row for `frame` and its `gaze`. An unknown value is None, since JSON has no NaN.

    regions: the named regions from which the field `region` is found
    file: the picture's name, which adds the field `file`

    Add new fields last, so that no column moves.
    """
    left_x, left_y, right_x, right_y = gaze.eyes or (math.nan,) * 4
    return {
        "frame": frame.number,
        "time": round(frame.time, 6),
        "x": _number(gaze.x),
        "y": _number(gaze.y),
        "status": str(gaze.status),
        "smooth_x": _number(gaze.smooth_x),
        "smooth_y": _number(gaze.smooth_y),
        "expected_error": _number(gaze.expected_error, "%.4g"),
        "confidence": _number(gaze.confidence, "%.3g"),
        "caution": str(gaze.caution) or None,
        "region": (region_at(regions, *steady_point(gaze)) or None) if regions else None,
        "left_eye_x": _hundredths(left_x),
        "left_eye_y": _hundredths(left_y),
        "right_eye_x": _hundredths(right_x),
        "right_eye_y": _hundredths(right_y),
        "clock": unix_time(frame),
        **({} if file is None else {"file": file}),
        "yaw": _hundredths(gaze.yaw),
        "pitch": _hundredths(gaze.pitch),
        "head_yaw": _hundredths(gaze.head_yaw),
        "head_pitch": _hundredths(gaze.head_pitch),
        "head_roll": _hundredths(gaze.head_roll),
        "openness": _hundredths(gaze.openness),
        "left_openness": _hundredths(gaze.left_openness),
        "right_openness": _hundredths(gaze.right_openness),
        "face": gaze.face,
        "looking": None if gaze.looking is None else int(gaze.looking),
    }


def event_row(frame: Frame, event: Event) -> Row:
    """Return the output row for `event`, with `EVENT_FIELDS`. `frame` is the one at which it became known."""
    times = (round(seconds, 6) for seconds in (frame.time, event.start, event.duration))
    place = (_number(event.x), _number(event.y), event.region or None)
    values = (
        str(event.kind),
        frame.number,
        *times,
        *place,
        unix_time(frame),
        _number(event.progress, "%.3g"),
    )
    return dict(zip(EVENT_FIELDS, values, strict=True))


def _number(value: float, form: str = "%.7g") -> float | None:
    """Return `value` rounded by the printf format `form`, or None if it is not finite."""
    return float(form % value) if math.isfinite(value) else None


def _hundredths(value: float) -> float | None:
    """Return `value` rounded to two decimals, or None if it is not finite."""
    return round(float(value) * 100) / 100 if math.isfinite(value) else None  # Quicker than round(value, 2).


def unix_time(frame: Frame) -> float | None:
    """Return the Unix time, in seconds, at which a live `frame` was captured, or None for a recorded one."""
    return None if frame.captured is None else round(time.time() - time.monotonic() + frame.captured, 3)
