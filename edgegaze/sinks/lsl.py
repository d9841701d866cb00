"""This module publishes gaze and events as two Lab Streaming Layer (LSL) streams on the network.

A *live* source is a camera or a stream, as opposed to a *recording*, which can be read again.
"""

import json
import logging
import math
import re
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from edgegaze import __version__
from edgegaze.errors import InputError, OutputError
from edgegaze.extras import load_pylsl
from edgegaze.personal.events import Area, Event
from edgegaze.records import Caution, Frame, Gaze, Status
from edgegaze.sinks.base import Pace, Sink
from edgegaze.sinks.rows import event_row

log = logging.getLogger(__name__)

WAITING_SECONDS = 15.0
"""The seconds that a recording waits for its first receiver. A camera never waits. Raising it gives more time
to start a receiver."""
_OTHER_STREAM_SECONDS = 2.0
"""The seconds to wait for a receiver of the second stream once the first has one. Raising it delays the start
when only one stream is wanted."""
_SENDING_SECONDS = 0.5
"""The seconds allowed for the last samples to be sent before closing. Raising it delays the exit."""
_STATUSES, _CAUTIONS = list(Status), list(Caution)
# Each channel's label, type and unit, after the XDF format's conventions for gaze. A unit of None stands for
# the model's units.
_POINT = [
    ("x", "ScreenX", None),
    ("y", "ScreenY", None),
    ("confidence", "Confidence", "normalized"),
    ("smooth_x", "ScreenX", None),
    ("smooth_y", "ScreenY", None),
    ("expected_error", "Error", None),
]
_FACE = [
    ("yaw", "Azimuth", "degrees"),
    ("pitch", "Elevation", "degrees"),
    ("head_yaw", "OrientationH", "degrees"),
    ("head_pitch", "OrientationP", "degrees"),
    ("head_roll", "OrientationR", "degrees"),
    ("openness", "EyeOpenness", "normalized"),
]
_FRAME = [
    ("status", "Status", "index"),
    ("frame", "FrameNumber", "index"),
    ("caution", "Caution", "index"),
    ("face", "FaceNumber", "index"),
    ("left_openness", "EyeOpenness", "normalized"),
    ("right_openness", "EyeOpenness", "normalized"),
]
_EYES = {"left_openness": "right", "right_openness": "left"}  # The picture's left eye is the person's right.


class LslSink(Sink):
    """A sink that publishes gaze and events over LSL.

    liblsl sends from threads of its own, so a camera never waits. A recording is played in real time.

    stream: the name of the gaze stream; the events' stream has "-events" appended
    area: the calibrated area, whose size tells screen fractions from pixels; None leaves out the point's
        channels
    live: whether the source is live
    rate: the nominal frames a second, or None for an irregular rate

    Raises an `InputError` for an unusable name, and a `SetupError` if pylsl or liblsl is missing.
    """

    def __init__(self, stream: str, area: Area | None, *, live: bool, rate: float | None) -> None:
        # Receivers put the name into a query, between quotes.
        if not stream.isprintable() or re.search(r"^\s*$|^-|['\"]", stream):
            raise InputError(
                f"--lsl takes a name for the streams without quotes, such as edgegaze, not {stream!r}"
            )
        self.name = f"LSL stream {stream}"
        self._stream, self._live, self._rate = stream, live, rate
        self._measures = [*(_POINT if area else []), *_FACE]
        self._unit = "normalized" if area and max(map(abs, area)) <= 1 else "pixels"
        self._lsl = load_pylsl()
        self._pace = Pace()

    @contextmanager
    def _lifetime(self) -> Iterator[None]:
        """Describe and open both outlets for the block. For a recording, first wait for receivers."""
        lsl = self._lsl
        channels = [*self._measures, *_FRAME]
        gaze = self._info(
            self._stream, "Gaze", len(channels), self._rate or lsl.IRREGULAR_RATE, lsl.cf_double64
        )
        described = gaze.desc().append_child("channels")
        for label, kind, unit in channels:
            fields = {
                "label": label,
                "eye": _EYES.get(label, "both"),
                "type": kind,
                "unit": unit or self._unit,
            }
            _describe(described.append_child("channel"), fields)
        for title, names in (("statuses", _STATUSES), ("cautions", _CAUTIONS)):
            _describe(
                gaze.desc().append_child(title), {name or "none": str(n) for n, name in enumerate(names)}
            )
        # Without this, a reader would space the samples evenly, and misdate all that follow a dropped frame.
        _describe(gaze.desc().append_child("synchronization"), {"can_drop_samples": "true"})
        events = self._info(f"{self._stream}-events", "Markers", 1, lsl.IRREGULAR_RATE, lsl.cf_string)
        try:
            self._gaze, self._events = lsl.StreamOutlet(gaze), lsl.StreamOutlet(events)
        except RuntimeError as error:
            raise OutputError(f"{self.name}: {error}") from error
        self._clock_offset = lsl.local_clock() - time.monotonic()
        try:
            if not self._live:
                self._wait_for_receivers()
            yield
        finally:
            if self._gaze.have_consumers() or self._events.have_consumers():
                time.sleep(_SENDING_SECONDS)  # An outlet that closes discards what it has not yet sent.
            del self._gaze, self._events

    def write_gaze(self, frame: Frame, gaze: Gaze) -> None:
        """Push `gaze` as one sample, stamped with the time of `frame` on LSL's clock."""
        if not self._live:
            self._pace.wait(frame)
        values = [getattr(gaze, label) for label, _, _ in self._measures]
        values += _STATUSES.index(gaze.status), frame.number, _CAUTIONS.index(gaze.caution)
        values += gaze.face or math.nan, gaze.left_openness, gaze.right_openness
        self._gaze.push_sample(values, self._pace.moment(frame) + self._clock_offset)

    def write_event(self, frame: Frame, event: Event) -> None:
        """Push `event` as a JSON marker, stamped with the time of the `frame` at which it became known."""
        self._events.push_sample(
            [json.dumps(event_row(frame, event))], self._pace.moment(frame) + self._clock_offset
        )

    def _info(self, name: str, kind: str, channels: int, rate: float, form: int) -> Any:
        """Return the `StreamInfo` of one stream, with edgegaze's name and version in it.

        `kind` is LSL's content type, `rate` the nominal samples a second, and `form` LSL's channel format.
        """
        # With the same source id, a recorder finds the stream again after a restart.
        info = self._lsl.StreamInfo(
            name, kind, channels, rate, form, f"edgegaze/{socket.gethostname()}/{name}"
        )
        _describe(
            info.desc().append_child("acquisition"), {"manufacturer": "edgegaze", "version": __version__}
        )
        return info

    def _wait_for_receivers(self) -> None:
        """Wait until both streams have a receiver, or the time for that has run out."""
        log.info("%s: waiting up to %g s for a receiver", self.name, WAITING_SECONDS)
        deadline = time.monotonic() + WAITING_SECONDS
        while not all(heard := [self._gaze.have_consumers(), self._events.have_consumers()]):
            if any(heard):
                deadline = min(deadline, time.monotonic() + _OTHER_STREAM_SECONDS)
            if time.monotonic() > deadline:
                break
            time.sleep(0.02)


def _describe(element: Any, fields: dict[str, str]) -> None:
    """Add `fields` as children of an XML element of a stream's description."""
    for name, value in fields.items():
        element.append_child_value(name, value)
