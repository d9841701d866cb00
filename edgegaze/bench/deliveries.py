"""`track`'s own outputs, each with a consumer, so that a result can be timed until it has arrived."""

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
PATIENCE_SECONDS = 5.0
"""For which one result is waited for."""


def open_deliveries(
    kinds: list[Delivery], mqtt: str | None, mqtt_ca: Path | None
) -> dict[str, AbstractContextManager[Deliver]]:
    """The chosen outputs by the names of their rows, not yet entered. `mqtt` is a broker's address."""
    makers = {
        Delivery.CSV: ("CSV", _csv),
        Delivery.WEBSOCKET: ("WebSocket", _websocket),
        Delivery.OSC: ("OSC", _osc),
    }
    chosen = {f"delivery, {makers[kind][0]}": makers[kind][1]() for kind in kinds}
    return chosen | ({"delivery, MQTT": _mqtt(mqtt, mqtt_ca)} if mqtt else {})


def _then(sink: Sink, receive: Callable[[], object]) -> Deliver:
    def deliver(frame: Frame, gaze: Gaze) -> None:
        sink.write_gaze(frame, gaze)
        receive()

    return deliver


@contextmanager
def _csv() -> Iterator[Deliver]:
    """Until another program could read the row from the file."""
    with TemporaryDirectory() as scratch, GazeTable(Path(scratch, "rows.csv"), live=True) as table:
        yield table.write_gaze


@contextmanager
def _osc() -> Iterator[Deliver]:
    require("osc", "--output osc")
    from edgegaze.sinks.osc import OscSink

    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as receiver:
        receiver.bind((LOOPBACK, 0))
        receiver.settimeout(PATIENCE_SECONDS)
        with OscSink(str(receiver.getsockname()[1]), live=True) as sink:
            yield _then(sink, lambda: receiver.recv(4096))


@contextmanager
def _websocket() -> Iterator[Deliver]:
    require("web", "--output websocket")
    from websockets.sync.client import connect

    from edgegaze.web.server import Server

    with (
        Server(LOOPBACK, 0) as server,
        socket.create_connection((LOOPBACK, server.port)) as connection,  # So that no proxy is asked.
        connect(server.gaze_link, sock=connection) as client,
    ):
        server.gaze.publish({}, state="greeting")
        client.recv(PATIENCE_SECONDS)

        def deliver(frame: Frame, gaze: Gaze) -> None:
            server.gaze.publish(gaze_row(frame, gaze))
            client.recv(PATIENCE_SECONDS)

        yield deliver


@contextmanager
def _mqtt(address: str, ca_file: Path | None) -> Iterator[Deliver]:
    """To the broker and back. It has topics of its own, so that no real consumer takes these rows for
    gaze."""
    from edgegaze.sinks.mqtt import MqttLink

    arrived: queue.SimpleQueue[str] = queue.SimpleQueue()
    link = MqttLink(address, ca_file=ca_file, must_connect=True, subtopic="bench")
    topic = link.topic(secrets.token_hex(4))
    link.subscribe(topic, lambda _, text: arrived.put(text))

    def round_trip(row: dict[str, object]) -> None:
        link.publish(topic, row, fleeting=True)
        with suppress(queue.Empty):
            arrived.get(timeout=PATIENCE_SECONDS)
            return
        raise OutputError(
            f"{link.name}: a row did not come back: let this user publish and subscribe on {topic}"
        )

    with link:
        round_trip({})
        yield lambda frame, gaze: round_trip(dict(gaze_row(frame, gaze)))
