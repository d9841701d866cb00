"""A connection to an MQTT broker that looks after itself."""

from __future__ import annotations

import json
import logging
import os
import select
import socket
import ssl
import threading
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

from edgegaze import extras
from edgegaze.errors import InputError, OutputError
from edgegaze.files import PathLike
from edgegaze.sinks.broker import is_topic, parse_broker, topic_segment

if TYPE_CHECKING:
    from paho.mqtt.client import Client, MQTTMessage
    from paho.mqtt.reasoncodes import ReasonCode

log = logging.getLogger(__name__)

KEEPALIVE_SECONDS = 5
CONNECT_SECONDS = 3.0
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 0.25, 3.0
MAX_IN_FLIGHT = 20
MAX_FLEETING = 64
OUTAGE_SECONDS = 30.0
FILE_BACKLOG = 100

Payload = str | Mapping[str, Any]
Message = tuple[str, str]


class MqttLink:
    """`with MqttLink(url) as link: link.publish(link.topic("events"), {...})`.

    A thread of its own connects, reconnects and sends, so no method but entering, leaving and `flush`
    waits for the network. `availability_topic` holds `online`, or `offline` after a close or (as the last
    will) a crash. Topics start with the URL's path, or else `default_prefix`, or else edgegaze/HOSTNAME.
    """

    def __init__(
        self,
        url: str,
        *,
        default_prefix: str | None = None,
        ca_file: PathLike | None = None,
        queue_size: int = 1000,
        must_connect: bool = False,
    ) -> None:
        extras.require("mqtt", "MQTT")
        self._broker = parse_broker(url)
        self.name = str(self._broker)
        """The address without credentials, for messages."""
        self.prefix = (
            self._broker.prefix or default_prefix or f"edgegaze/{topic_segment(socket.gethostname())}"
        )
        self.availability_topic = self.topic("status")
        self.connected = False
        self.dropped = 0
        """Messages that were given up."""
        if ca_file is not None and not self._broker.tls:
            raise InputError(f"{self.name} is not encrypted, so {ca_file} would go unused: write mqtts://")
        self._tls = _tls_context(ca_file) if self._broker.tls else None
        # One id for all connections makes the broker close a half-dead one as soon as the next arrives.
        self._client_id = f"edgegaze{os.urandom(7).hex()}"
        self._changed = threading.Condition()
        self._queue: deque[Message] = deque(maxlen=queue_size)
        self._fleeting: deque[Message] = deque(maxlen=MAX_FLEETING)
        self._retained: dict[str, str] = {}
        self._unsent_retained: dict[str, str] = {}
        self._in_flight: dict[int, Message | None] = {}
        self._callbacks: dict[str, list[Callable[[str, str], None]]] = {}
        self._unsent_filters: list[str] = []
        self._problem: str | None = None
        self._must_connect = must_connect
        self._refused = False
        self._entered = False
        self._leaving = False
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="mqtt", daemon=True)
        self.publish(self.availability_topic, "online", retain=True)
        self.subscribe(self.availability_topic, self._deny_offline)

    def __enter__(self) -> Self:
        """Start. A refused password or certificate is an error; an absent broker only if `must_connect`."""
        self._bell, self._bell_push = socket.socketpair()
        self._bell_push.setblocking(False)
        self._thread.start()
        with self._changed:
            self._changed.wait_for(
                lambda: self.connected or self._problem, None if self._must_connect else CONNECT_SECONDS
            )
            self._entered = not self._refused
        if not self._entered:
            self.close()
            raise OutputError(f"{self.name}: {self._problem}")
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is None:
                self.catch_up(leaving=0)
        finally:
            self.close()

    def topic(self, *segments: str) -> str:
        """The prefix, then each segment made safe."""
        return "/".join([self.prefix, *map(topic_segment, segments)])

    def publish(self, topic: str, payload: Payload, *, retain: bool = False, fleeting: bool = False) -> None:
        """Queue text, or a mapping as JSON, and return at once.

        An ordinary message (QoS 1) waits out an outage, unless `queue_size` newer ones push it out. Of
        retained ones the latest of each topic is kept, and sent again on every connection. A fleeting one
        (QoS 0) is worthless when late, and is dropped during an outage.
        """
        if not is_topic(topic):
            raise InputError(f"{topic[:80]!r} cannot be an MQTT topic")
        text = payload if isinstance(payload, str) else json.dumps(payload, allow_nan=False)
        with self._changed:
            if retain:
                self._retained[topic] = self._unsent_retained[topic] = text
            elif fleeting and not self.connected:
                self.dropped += 1
            else:
                queue = self._fleeting if fleeting else self._queue
                self.dropped += len(queue) == queue.maxlen
                queue.append((topic, text))
            self._ring()

    def subscribe(self, topic_filter: str, callback: Callable[[str, str], None]) -> None:
        """Call `callback(topic, text)`, on the link's thread, for each message. It may publish."""
        with self._changed:
            self._callbacks.setdefault(topic_filter, []).append(callback)
            self._unsent_filters.append(topic_filter)
            self._ring()

    def flush(self, seconds: float, *, leaving: int = 0) -> bool:
        """Wait until at most `leaving` messages are undelivered, and say whether that came about."""
        with self._changed:
            return self._changed.wait_for(lambda: self._backlog() <= leaving, seconds)

    def catch_up(self, leaving: int = FILE_BACKLOG) -> None:
        """With `must_connect`, as for a file that is read faster than a broker takes it: wait, or raise."""
        if self._must_connect and not self.flush(OUTAGE_SECONDS, leaving=leaving):
            raise OutputError(f"{self.name}: the broker has taken no message for {OUTAGE_SECONDS:g} s")

    def close(self, seconds: float = 2.0) -> None:
        """Deliver what can be delivered within `seconds`, say `offline` and hang up."""
        if not self._thread.is_alive() or self._leaving:
            return
        self._leaving = True
        if self.connected and self.flush(seconds):
            self.publish(self.availability_topic, "offline", retain=True)
            self.flush(seconds)
        with self._changed:
            self._stop.set()
            self._ring()
        self._thread.join(0.5)  # A name look-up or a connection attempt cannot be cut short.
        with self._changed:
            self.dropped += len(self._queue)

    def _backlog(self) -> int:
        return len(self._queue) + len(self._fleeting) + len(self._unsent_retained) + len(self._in_flight)

    def _ring(self) -> None:
        if self.connected:
            with suppress(BlockingIOError):
                self._bell_push.send(b"\0")

    def _deny_offline(self, topic: str, text: str) -> None:
        # The will of a process that crashed may be published after its successor has started.
        with self._changed:
            if text == "offline" and not self._leaving:
                self.publish(topic, "online", retain=True)

    def _run(self) -> None:
        pause = FIRST_RETRY_SECONDS
        with self._bell, self._bell_push:
            while not self._stop.is_set():
                try:
                    self._converse(self._new_client())
                except ssl.SSLCertVerificationError as error:
                    self._report(f"certificate refused: {error.verify_message}: check --mqtt-ca", True)
                except _Refusal as error:
                    self._report(f"the broker refused the user name or password ({error})", True)
                except OSError as error:
                    self._report(error.strerror or str(error), False)
                pause = FIRST_RETRY_SECONDS if self.connected else min(2 * pause, LONGEST_RETRY_SECONDS)
                self._take_back_unacknowledged()
                self._stop.wait(pause)

    def _new_client(self) -> Client:
        """A fresh client for each connection, so that the only backlog is the bounded one here."""
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion

        client = Client(CallbackAPIVersion.VERSION2, self._client_id, reconnect_on_failure=False)
        client.connect_timeout = CONNECT_SECONDS
        client.max_inflight_messages = 0
        client.username_pw_set(self._broker.username, self._broker.password)
        client.will_set(self.availability_topic, "offline", qos=1, retain=True)
        if self._tls:
            client.tls_set_context(self._tls)
        client.on_connect = lambda _client, _data, _flags, reason, _properties: self._on_connect(reason)
        client.on_publish = lambda _client, _data, number, _reason, _properties: self._on_publish(number)
        client.on_message = lambda _client, _data, message: self._on_message(message)
        return client

    def _converse(self, client: Client) -> None:
        """Serve one connection until it fails, which raises, or the link is closed."""
        client.connect(self._broker.host, self._broker.port, KEEPALIVE_SECONDS)
        connection: Any = client.socket()
        if connection is None:
            raise ConnectionError("the broker hung up")
        with connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while not self._stop.is_set():
                while self.connected and not client.want_write() and self._send_next(client):
                    pass
                if client.socket() is None:
                    raise ConnectionError("the connection was lost")
                decrypted = isinstance(connection, ssl.SSLSocket) and connection.pending()
                writers = [connection] if client.want_write() else []
                ready, _, _ = select.select([connection, self._bell], writers, [], 0 if decrypted else 1)
                if self._bell in ready:
                    self._bell.recv(4096)
                if client.loop_read() or client.loop_write() or client.loop_misc():
                    raise ConnectionError("the connection was lost" if self.connected else "no MQTT answer")
            # After a goodbye the broker discards the will, so say one only if `offline` was delivered.
            if self._retained[self.availability_topic] == "offline" and not self._backlog():
                client.disconnect()

    def _send_next(self, client: Client) -> bool:
        """Hand one thing to paho, whose socket never blocks. False if there is nothing to hand over."""
        with self._changed:
            room = len(self._in_flight) < MAX_IN_FLIGHT
            if self._unsent_retained and room:
                topic = next(iter(self._unsent_retained))
                sent = client.publish(topic, self._unsent_retained.pop(topic), qos=1, retain=True)
                self._in_flight[sent.mid] = None
            elif self._unsent_filters:
                client.subscribe(self._unsent_filters.pop(), qos=1)
            elif self._queue and room:
                message = self._queue.popleft()
                self._in_flight[client.publish(*message, qos=1).mid] = message
            elif self._fleeting:
                client.publish(*self._fleeting.popleft())
            else:
                return False
            return client.socket() is not None

    def _on_connect(self, reason: ReasonCode) -> None:
        if str(reason) in ("Not authorized", "Bad user name or password"):
            raise _Refusal(str(reason).lower())
        if reason.is_failure:
            raise ConnectionError(str(reason).lower())
        if self._problem:
            log.info("%s: connected", self.name)
        with self._changed:
            self.connected, self._problem, self._refused = True, None, False
            self._unsent_retained = dict(self._retained)
            self._unsent_filters = list(self._callbacks)
            self._changed.notify_all()

    def _on_publish(self, number: int) -> None:
        with self._changed:
            self._in_flight.pop(number, None)
            self._changed.notify_all()

    def _on_message(self, message: MQTTMessage) -> None:
        from paho.mqtt.client import topic_matches_sub

        for topic_filter, callbacks in list(self._callbacks.items()):
            for callback in callbacks if topic_matches_sub(topic_filter, message.topic) else []:
                try:
                    callback(message.topic, message.payload.decode(errors="replace"))
                except Exception as error:  # One odd message must not end the link.
                    log.warning("%s: ignored a message on %r: %r", self.name, message.topic, error)

    def _report(self, problem: str, refused: bool) -> None:
        """Say each new problem once. A refusal of the first attempt is raised by `__enter__` instead."""
        with self._changed:
            refused = refused or (self._must_connect and not self._entered)
            news = problem != self._problem and not self._leaving and (self._entered or not refused)
            self._problem, self._refused = problem, refused
            self._changed.notify_all()
        if news:
            log.warning("%s: %s; trying again", self.name, problem)

    def _take_back_unacknowledged(self) -> None:
        with self._changed:
            self.connected = False
            waiting = [*filter(None, self._in_flight.values()), *self._queue]
            self._queue = deque(waiting, self._queue.maxlen)
            self.dropped += len(waiting) - len(self._queue) + len(self._fleeting)
            self._in_flight.clear()
            self._fleeting.clear()


class _Refusal(Exception):
    """The broker does not accept the credentials."""


def _tls_context(ca_file: PathLike | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except ssl.SSLError as error:
        raise InputError(f"{ca_file}: not a certificate in PEM format") from error
    except OSError as error:
        raise InputError(f"{ca_file}: cannot read the certificate: {error.strerror}") from error
