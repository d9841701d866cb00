"""This module keeps a self-reconnecting connection to an MQTT broker, and publishes gaze and events on it.

paho is the MQTT client library. A message is of one of three kinds. A *best-effort* one (QoS 0) is dropped if
it cannot be sent at once. An *ordinary* one (QoS 1) is queued through an outage. Of the *retained* ones, only
each topic's latest is kept. The *backlog* is the messages that paho has been given and has not yet delivered.
"""

from __future__ import annotations

import json
import logging
import os
import socket
import ssl
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from edgegaze import extras
from edgegaze.errors import InputError, OutputError
from edgegaze.files import PathLike
from edgegaze.personal.events import Event, Region
from edgegaze.records import Frame, Gaze
from edgegaze.sinks.base import Sink
from edgegaze.sinks.broker import is_topic, parse_broker, topic_segment
from edgegaze.sinks.rows import event_row, gaze_row

if TYPE_CHECKING:
    from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
    from paho.mqtt.reasoncodes import ReasonCode

log = logging.getLogger(__name__)

KEEPALIVE_SECONDS = 5
"""MQTT's keep-alive interval in seconds. Raising it means fewer pings, and a dead link is noticed later."""
CONNECT_SECONDS = 3.0
"""The timeout of one connection attempt, in seconds, and a live run's wait for the first. Raising it suits
slower networks, and can delay the start."""
FIRST_RETRY_SECONDS = 0.25
"""The first pause before reconnecting, in seconds. Raising it slows recovery."""
LONGEST_RETRY_SECONDS = 3.0
"""The seconds up to which that pause grows. Raising it retries less often in a long outage."""
MAX_BEST_EFFORT_BACKLOG = 64
"""The number of undelivered messages from which new best-effort (QoS 0) ones are dropped. Raising it drops
fewer on a slow link, and delivers them later."""
OUTAGE_SECONDS = 30.0
"""The seconds that a link with `must_connect` waits for the broker. Raising it survives longer outages."""
FILE_BACKLOG = 100
"""The number of undelivered messages above which the reading of a recording pauses. Raising it lets the
reading run farther ahead of the broker."""

Payload = str | Mapping[str, Any]


class _Sent(NamedTuple):
    """A message that was handed to paho, and may not have been delivered yet."""

    info: MQTTMessageInfo
    retain: bool
    best_effort: bool


class MqttLink:
    """A connection to an MQTT broker that reconnects by itself, and queues messages through outages.

    Use it as `with MqttLink(url) as link: link.publish(link.topic("events"), {...})`.

    paho's thread connects, reconnects and sends, so only entering, leaving, `flush`, `catch_up` and `close`
    wait for the network. `availability_topic` holds `online`, or `offline` after a close or (as the last
    will) a crash.

    url: the broker's address, as `parse_broker` takes it. Topics start with its path, or else
        edgegaze/HOSTNAME.
    ca_file: a PEM file of the certificate authorities to trust instead of the system's, for mqtts only
    queue_size: the most ordinary messages that are kept through an outage
    must_connect: treat an absent broker as an error, and make `catch_up` wait for it
    subtopic: one more level for the topics' prefix

    Raises an `InputError` for a wrong address or certificate file, and a `SetupError` if paho is missing.
    """

    def __init__(
        self,
        url: str,
        *,
        ca_file: PathLike | None = None,
        queue_size: int = 1000,
        must_connect: bool = False,
        subtopic: str | None = None,
    ) -> None:
        extras.require("mqtt", "MQTT")
        self._broker = parse_broker(url)
        self.name = str(self._broker)
        """The address without credentials, for messages."""
        self.prefix = self._broker.prefix or f"edgegaze/{topic_segment(socket.gethostname())}"
        self.prefix = self.topic(subtopic) if subtopic else self.prefix
        self.availability_topic = self.topic("status")
        self.connected = False
        self.dropped = 0
        """The number of messages that were given up."""
        if ca_file is not None and not self._broker.tls:
            raise InputError(f"{self.name} is not encrypted, so {ca_file} would go unused: write mqtts://")
        self._client = self._new_client(_tls_context(ca_file) if self._broker.tls else None)
        self._changed = threading.Condition()
        self._sent: deque[_Sent] = deque()
        """The messages that paho holds, and sends until the broker has them."""
        # During an outage messages wait here, not in paho, which would keep the oldest ones rather than the
        # newest, and every outdated value of a retained topic.
        self._waiting: deque[tuple[str, str]] = deque(maxlen=queue_size)
        self._retained: dict[str, str] = {}
        self._callbacks: dict[str, list[Callable[[str, str], None]]] = {}
        self._problem: str | None = None
        self._must_connect = must_connect
        self._refused = self._entered = self._leaving = False
        self.publish(self.availability_topic, "online", retain=True)
        self.subscribe(self.availability_topic, self._reassert_online)

    def __enter__(self) -> Self:
        """Start connecting, and wait for the first outcome.

        Raises an `OutputError` for a refused password or certificate, and with `must_connect` for an absent
        broker.
        """
        self._client.connect_async(self._broker.host, self._broker.port, KEEPALIVE_SECONDS)
        self._client.loop_start()
        timeout = OUTAGE_SECONDS if self._must_connect else CONNECT_SECONDS
        with self._changed:
            has_news = self._changed.wait_for(lambda: self.connected or self._problem, timeout)
            self._entered = not self._refused if has_news else not self._must_connect
        if not self._entered:
            self.close()
            raise OutputError(f"{self.name}: {self._problem or 'no MQTT answer'}")
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is None:
                self.catch_up(leaving=0)
        finally:
            self.close()

    def topic(self, *segments: str) -> str:
        """Return the topic made of the prefix and then `segments`, each escaped as one level."""
        return "/".join([self.prefix, *map(topic_segment, segments)])

    def publish(
        self, topic: str, payload: Payload, *, retain: bool = False, best_effort: bool = False
    ) -> None:
        """Queue a message, and return at once.

        topic: the full topic, as the method `topic` makes it
        payload: text, or a mapping that is sent as JSON
        retain: keep the latest message of this topic, and send it again on every connection
        best_effort: send it with QoS 0, and drop it in an outage or a backlog, as it is worthless when late

        An ordinary message (QoS 1) waits out an outage, unless `queue_size` newer ones push it out. Raises an
        `InputError` for an invalid topic.
        """
        if not is_topic(topic):
            raise InputError(f"{topic[:80]!r} cannot be an MQTT topic")
        text = payload if isinstance(payload, str) else json.dumps(payload, allow_nan=False)
        with self._changed:
            if retain:
                self._retained[topic] = text
            if self.connected and not (self._backlog() >= MAX_BEST_EFFORT_BACKLOG and best_effort):
                self._send(topic, text, retain=retain, best_effort=best_effort)
            elif best_effort:
                self.dropped += 1
            elif not retain:
                self.dropped += len(self._waiting) == self._waiting.maxlen
                self._waiting.append((topic, text))

    def subscribe(self, topic_filter: str, callback: Callable[[str, str], None]) -> None:
        """Call `callback(topic, text)` for each message that matches `topic_filter`.

        The callback runs on paho's thread, and may publish.
        """
        self._callbacks.setdefault(topic_filter, []).append(callback)
        if self._client.is_connected():
            self._client.subscribe(topic_filter, qos=1)

    def flush(self, seconds: float, *, leaving: int = 0) -> bool:
        """Wait up to `seconds` to be connected with at most `leaving` messages undelivered.

        Returns whether that happened in time.
        """
        deadline = time.monotonic() + seconds
        while not (self.connected and self._backlog() <= leaving):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.002)
        return True

    def catch_up(self, leaving: int = FILE_BACKLOG) -> None:
        """With `must_connect`, wait until at most `leaving` messages are undelivered. Otherwise do nothing.

        This keeps a recording from being read faster than the broker takes it. Raises an `OutputError` after
        `OUTAGE_SECONDS`.
        """
        if self._must_connect and not self.flush(OUTAGE_SECONDS, leaving=leaving):
            raise OutputError(f"{self.name}: the broker has taken no message for {OUTAGE_SECONDS:g} s")

    def close(self, seconds: float = 2.0) -> None:
        """Deliver the backlog, publish `offline` and disconnect. Each delivery may take up to `seconds`."""
        if self._leaving:
            return
        self._leaving = True
        if is_delivered := self.connected and self.flush(seconds):
            self.publish(self.availability_topic, "offline", retain=True)
        # A clean disconnect makes the broker discard the will, so make one only if `offline` was delivered.
        if is_delivered and self.flush(seconds):
            self._client.disconnect()
        elif isinstance(connection := self._client.socket(), socket.socket):
            with suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)  # Beneath TLS, which paho is using.
        stopping = threading.Thread(target=self._stop_loop, daemon=True)
        stopping.start()
        stopping.join(0.5)  # A name look-up or a connection attempt cannot be cut short.
        with self._changed:
            self._backlog()
            self.dropped += len(self._waiting) + sum(not each.retain for each in self._sent)

    def _stop_loop(self) -> None:
        """Stop paho's thread, and wait for it."""
        with suppress(AttributeError):  # paho forgets its thread if that ends during the call.
            self._client.loop_stop()

    def _send(self, topic: str, text: str, *, retain: bool = False, best_effort: bool = False) -> None:
        """Hand one message to paho, and record it as sent or dropped."""
        from paho.mqtt.client import MQTT_ERR_NO_CONN, MQTT_ERR_SUCCESS

        info = self._client.publish(topic, text, qos=0 if best_effort else 1, retain=retain)
        if info.rc == MQTT_ERR_NO_CONN and not best_effort:
            info.rc = MQTT_ERR_SUCCESS  # The connection has just gone, and paho keeps it for the next.
        if info.rc:
            self.dropped += 1
        else:
            self._sent.append(_Sent(info, retain, best_effort))

    def _backlog(self) -> int:
        """Forget the oldest messages that are delivered or have failed, and return how many remain."""
        with self._changed:
            while self._sent and (self._sent[0].info.rc or self._sent[0].info.is_published()):
                self._sent.popleft()
            return len(self._sent)

    def _reassert_online(self, topic: str, text: str) -> None:
        """Publish `online` again if the availability topic says `offline` while this link runs."""
        # The will of a process that crashed may be published after its successor has started.
        if text == "offline" and not self._leaving:
            self.publish(topic, "online", retain=True)

    def _new_client(self, tls: ssl.SSLContext | None) -> Client:
        """Return a paho client with this link's login, last will and callbacks."""
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion

        # One id for all connections makes the broker close a half-dead one as soon as the next arrives.
        client = Client(CallbackAPIVersion.VERSION2, f"edgegaze{os.urandom(7).hex()}")
        client.connect_timeout = CONNECT_SECONDS
        client.max_inflight_messages = 0  # No limit: the keepalive ends a connection that takes nothing.
        client.reconnect_delay_set(FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS)  # type: ignore[arg-type]
        client.username_pw_set(self._broker.username, self._broker.password)
        client.will_set(self.availability_topic, "offline", qos=1, retain=True)
        if tls:
            client.tls_set_context(tls)
        client.on_socket_open = _send_at_once
        client.on_connect_fail = lambda *_: self._on_connect_fail(sys.exception())
        client.on_connect = lambda _client, _data, _flags, reason, _properties: self._on_connect(reason)
        client.on_subscribe = lambda *_: self._on_subscribe()
        client.on_disconnect = lambda *_: self._on_disconnect()
        client.on_message = lambda _client, _data, message: self._on_message(message)
        return client

    def _on_connect_fail(self, error: BaseException | None) -> None:
        """Report a failure to reach the broker. A bad certificate counts as a refusal."""
        if isinstance(error, ssl.SSLCertVerificationError):
            self._report(f"certificate refused: {error.verify_message}: check --mqtt-ca", True)
        else:
            self._report(getattr(error, "strerror", None) or str(error), False)

    def _on_connect(self, reason: ReasonCode) -> None:
        """Report the broker's refusal or, if it accepted, subscribe to every topic filter."""
        if str(reason) in ("Not authorized", "Bad user name or password"):
            self._report(f"the broker refused the user name or password ({str(reason).lower()})", True)
        elif reason.is_failure:
            self._report(str(reason).lower(), False)
        else:
            self._client.subscribe([(topic_filter, 1) for topic_filter in list(self._callbacks)])

    def _on_subscribe(self) -> None:
        """Mark the link as connected, and send the retained and the waiting messages.

        This waits for the broker's answer to the subscription, because by then paho has resent the previous
        connection's undelivered messages. Sending earlier would put newer messages ahead of those.
        """
        if self.connected or self._leaving:
            return
        if self._problem:
            log.info("%s: connected", self.name)
        with self._changed:
            self.connected, self._problem, self._refused = True, None, False
            for topic, text in self._retained.items():
                self._send(topic, text, retain=True)
            while self._waiting:
                self._send(*self._waiting.popleft())
            self._changed.notify_all()

    def _on_disconnect(self) -> None:
        """Mark the link as disconnected, and drop the best-effort messages that were not sent."""
        with self._changed:
            was_connected, self.connected = self.connected, False
            self.dropped += sum(each.best_effort and not each.info.is_published() for each in self._sent)
            self._sent = deque(each for each in self._sent if not each.best_effort)
        if was_connected or not self._problem:
            self._report("the connection was lost" if was_connected else "no MQTT answer", False)

    def _on_message(self, message: MQTTMessage) -> None:
        """Pass a message to the callbacks whose filters match its topic."""
        from paho.mqtt.client import topic_matches_sub

        if message.retain and message.topic == self.availability_topic:
            return  # It is from before this connection's `online`.
        for topic_filter, callbacks in list(self._callbacks.items()):
            for callback in callbacks if topic_matches_sub(topic_filter, message.topic) else []:
                try:
                    callback(message.topic, message.payload.decode(errors="replace"))
                except Exception as error:  # One odd message must not end the link.
                    log.warning("%s: ignored a message on %r: %r", self.name, message.topic, error)

    def _report(self, problem: str, refused: bool) -> None:
        """Record a connection `problem`, wake `__enter__`, and log the problem if it is new.

        `refused` means that the login or the certificate was rejected. With `must_connect`, any failure of
        the first attempt counts as that. A refusal of the first attempt is not logged, because `__enter__`
        raises it.
        """
        with self._changed:
            refused = refused or (self._must_connect and not self._entered)
            news = problem != self._problem and not self._leaving and (self._entered or not refused)
            self._problem, self._refused = problem, refused
            self._changed.notify_all()
        if news:
            log.warning("%s: %s; trying again", self.name, problem)


class MqttSink(Sink):
    """A sink that publishes gaze rows and events as JSON, on the topics `gaze` and `events` under the prefix.

    url, ca_file: as in `MqttLink`
    live: whether the source is live. If so, the sink never waits, and drops gaze rows during an outage. For a
        recording it waits for the broker, and loses nothing.
    regions: the named regions from which each row's `region` is found
    """

    def __init__(
        self, url: str, *, live: bool, ca_file: PathLike | None = None, regions: Sequence[Region] = ()
    ) -> None:
        self._link = MqttLink(url, ca_file=ca_file, must_connect=not live)
        self.name, self._live, self._regions = self._link.name, live, regions
        self._gaze_topic, self._event_topic = self._link.topic("gaze"), self._link.topic("events")

    @contextmanager
    def _lifetime(self) -> Iterator[None]:
        """Keep the link open during the block, and afterwards count what it dropped."""
        try:
            with self._link:
                yield
        finally:
            self.dropped = self._link.dropped

    def write_gaze(self, frame: Frame, gaze: Gaze) -> None:
        """Publish the row for `frame` and `gaze`."""
        self._link.catch_up()
        self._link.publish(self._gaze_topic, gaze_row(frame, gaze, self._regions), best_effort=self._live)

    def write_event(self, frame: Frame, event: Event) -> None:
        """Publish the row for `event`, which became known at `frame`."""
        self._link.catch_up()
        self._link.publish(self._event_topic, event_row(frame, event))


def _send_at_once(_client: Client, _data: object, connection: Any) -> None:
    """Turn off Nagle's algorithm on a new socket, so that small messages are not delayed."""
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _tls_context(ca_file: PathLike | None) -> ssl.SSLContext:
    """Return a TLS context that trusts the authorities in `ca_file`, or the system's if that is None."""
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except ssl.SSLError as error:
        raise InputError(f"{ca_file}: not a certificate in PEM format") from error
    except OSError as error:
        raise InputError(f"{ca_file}: cannot read the certificate: {error.strerror}") from error
    if ca_file is not None:
        # From 3.13 Python asks for extensions that a home-made CA lacks. The name and chain still count.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
