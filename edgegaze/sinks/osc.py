"""This module sends gaze and events as Open Sound Control (OSC) messages over UDP.

A *live* source is a camera or a stream, as opposed to a *recording*, which can be read again.
"""

import logging
import math
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from pythonosc.osc_bundle_builder import IMMEDIATELY, OscBundleBuilder
from pythonosc.osc_message_builder import build_msg

from edgegaze.errors import InputError, OutputError
from edgegaze.personal.events import Event
from edgegaze.records import Frame, Gaze
from edgegaze.sinks.base import Pace, Sink

log = logging.getLogger(__name__)

Arguments = tuple[str | float, ...]


class OscSink(Sink):
    """A sink that sends one OSC bundle for each frame and each event, with addresses under /edgegaze/.

    address: "PORT" for this machine, or "HOST:PORT", with an IPv6 host in brackets
    live: whether the source is live. A camera never waits. A recording is played in real time, since UDP
        cannot tell that a receiver lags.

    Raises an `InputError` for a malformed address, and on entering an `OutputError` for an unknown host.
    """

    def __init__(self, address: str, *, live: bool) -> None:
        parts = re.fullmatch(r"(?:(?:\[([\w:.%]+)\]|([\w.-]+)):)?([0-9]{1,5})", address.strip())
        if not parts or not 0 < int(parts[3]) < 65536:
            raise InputError("--osc takes a port on this machine, such as 9000, or HOST:PORT")
        self._host, self._port = parts[1] or parts[2] or "127.0.0.1", int(parts[3])
        self.name = f"OSC to {self._host}:{self._port}"
        self._live = live
        self._pace = Pace()
        self._place: tuple[object, ...] = ()

    @contextmanager
    def _lifetime(self) -> Iterator[None]:
        """Resolve the host, and keep a non-blocking socket open during the block."""
        try:
            # Looked up once, since that can take seconds. Most receivers listen on IPv4 alone.
            places = socket.getaddrinfo(self._host, self._port, type=socket.SOCK_DGRAM)
            family, _, _, _, self._place = min(places, key=lambda place: place[0] != socket.AF_INET)
            self._socket = socket.socket(family, socket.SOCK_DGRAM)
        except (OSError, UnicodeError) as error:
            raise OutputError(f"{self.name}: {getattr(error, 'strerror', 'not a host name')}") from error
        with self._socket:
            self._socket.setblocking(False)
            yield

    def write_gaze(self, frame: Frame, gaze: Gaze) -> None:
        """Send the number and time of `frame`, and every known part of `gaze`, as one bundle."""
        if not self._live:
            self._pace.wait(frame)
        measures: dict[str, tuple[float, ...]] = {
            "gaze": (gaze.x, gaze.y, gaze.confidence),
            "smooth": (gaze.smooth_x, gaze.smooth_y),
            "direction": (gaze.yaw, gaze.pitch),
            "head": (gaze.head_yaw, gaze.head_pitch, gaze.head_roll),
            "openness": (gaze.openness,),
            "left_openness": (gaze.left_openness,),
            "right_openness": (gaze.right_openness,),
        }
        messages: dict[str, Arguments] = {"frame": (frame.number, float(frame.time), str(gaze.status))}
        messages |= {"caution": (str(gaze.caution),)} if gaze.caution else {}
        messages |= {"face": (gaze.face,)} if gaze.face else {}
        # Unknown values are left out, because one NaN in a synthesiser's filters would silence it for good.
        messages |= {
            name: tuple(map(float, each)) for name, each in measures.items() if math.isfinite(sum(each))
        }
        self._send(messages)

    def write_event(self, frame: Frame, event: Event) -> None:
        """Send the region of `event`, then the finite ones of its start, duration, x, y and progress."""
        numbers = (event.start, event.duration, event.x, event.y, event.progress)
        self._send({f"event/{event.kind}": (event.region, *map(float, filter(math.isfinite, numbers)))})

    def _send(self, messages: dict[str, Arguments]) -> None:
        """Send `messages` as one bundle. A failure is counted as dropped, and only the first is logged.

        `messages` has each message's arguments, by its address under /edgegaze/.
        """
        bundle = OscBundleBuilder(IMMEDIATELY)
        for name, arguments in messages.items():
            bundle.add_content(build_msg(f"/edgegaze/{name}", arguments))
        try:
            self._socket.sendto(bundle.build().dgram, self._place)
        except OSError as error:
            self.dropped += 1
            if self.dropped == 1:
                log.warning("%s: %s; going on", self.name, error.strerror)
