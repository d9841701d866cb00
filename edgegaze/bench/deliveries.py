"""This module pairs each output of `track` with a consumer, so that a result's delivery can be timed.

A *delivery* is a function that hands one frame's gaze to an output, and returns once the consumer has it.
"""

import queue
import secrets
import socket
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from edgegaze.bench import Delivery
from edgegaze.errors import OutputError
from edgegaze.extras import require
from edgegaze.records import Frame, Gaze
from edgegaze.sinks.base import Sink
from edgegaze.sinks.rows import gaze_row
from edgegaze.sinks.tables import GazeTable

Deliver = Callable[[Frame, Gaze], None]
"""Hands one result to an output, and returns once its consumer has it."""
LOOPBACK = "127.0.0.1"
TIMEOUT_SECONDS = 5.0
"""Seconds to wait for one result to arrive. Raising it tolerates a slower consumer before failing."""


def open_deliveries(
    kinds: list[Delivery], mqtt: str | None, mqtt_ca: Path | None
) -> dict[str, AbstractContextManager[Deliver]]:
    """Return a context manager for each chosen output, not yet entered, by the name of its row.

    kinds:   the local outputs to time
    mqtt:    a broker's address, or None to leave MQTT out
    mqtt_ca: the certificate authority's file for that broker, if it needs one
    """
    makers = {
        Delivery.CSV: ("CSV", _csv),
        Delivery.WEBSOCKET: ("WebSocket", _websocket),
        Delivery.OSC: ("OSC", _osc),
    }
    chosen = {f"delivery, {makers[kind][0]}": makers[kind][1]() for kind in kinds}
    return chosen | ({"delivery, MQTT": _mqtt(mqtt, mqtt_ca)} if mqtt else {})


def _then(sink: Sink, receive: Callable[[], object]) -> Deliver:
    """Return a function that writes a gaze to `sink`, and then waits in `receive`."""

    def deliver(frame: Frame, gaze: Gaze) -> None:
        """Write one result, and wait until it has been received."""
        sink.write_gaze(frame, gaze)
        receive()

    return deliver


@contextmanager
def _csv() -> Iterator[Deliver]:
    """Yield a delivery that returns once another program could read the row from a temporary file."""
    with TemporaryDirectory() as scratch, GazeTable(Path(scratch, "rows.csv"), live=True) as table:
        yield table.write_gaze


@contextmanager
def _osc() -> Iterator[Deliver]:
    """Yield a delivery that returns once the OSC packet has reached a loopback socket."""
    require("osc", "--output osc")
    from edgegaze.sinks.osc import OscSink

    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as receiver:
        receiver.bind((LOOPBACK, 0))
        receiver.settimeout(TIMEOUT_SECONDS)
        with OscSink(str(receiver.getsockname()[1]), live=True) as sink:
            yield _then(sink, lambda: receiver.recv(4096))


@contextmanager
def _websocket() -> Iterator[Deliver]:
    """Yield a delivery that returns once the row has reached a loopback WebSocket client."""
    require("web", "--output websocket")
    from websockets.sync.client import connect

    from edgegaze.web.server import Server

    with (
        Server(LOOPBACK, 0) as server,
        socket.create_connection((LOOPBACK, server.port)) as connection,  # So that no proxy is asked.
        connect(server.gaze_link, sock=connection) as client,
    ):
        # This untimed message proves that the client is connected.
        server.gaze.publish({}, state="greeting")
        client.recv(TIMEOUT_SECONDS)

        def deliver(frame: Frame, gaze: Gaze) -> None:
            """Publish one row, and wait until the client has it."""
            server.gaze.publish(gaze_row(frame, gaze))
            client.recv(TIMEOUT_SECONDS)

        yield deliver


@contextmanager
def _mqtt(address: str, ca_file: Path | None) -> Iterator[Deliver]:
    """Yield a delivery that returns once the row has come back from the broker.

    It uses a topic of its own, so that no real consumer takes these rows for gaze.
    """
    from edgegaze.sinks.mqtt import MqttLink

    arrived: queue.SimpleQueue[str] = queue.SimpleQueue()
    link = MqttLink(address, ca_file=ca_file, must_connect=True, subtopic="bench")
    topic = link.topic(secrets.token_hex(4))
    link.subscribe(topic, lambda _, text: arrived.put(text))

    def round_trip(row: dict[str, object]) -> None:
        """Publish `row`, and wait for it to come back. Raises an `OutputError` on a timeout."""
        link.publish(topic, row, best_effort=True)
        with suppress(queue.Empty):
            arrived.get(timeout=TIMEOUT_SECONDS)
            return
        raise OutputError(
            f"{link.name}: a row did not come back: let this user publish and subscribe on {topic}"
        )

    with link:
        round_trip({})
        yield lambda frame, gaze: round_trip(dict(gaze_row(frame, gaze)))
