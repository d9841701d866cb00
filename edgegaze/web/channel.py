"""This module passes JSON messages between a thread that must never wait and any number of WebSockets."""

import asyncio
import itertools
import json
import threading
from collections import OrderedDict, deque
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from starlette.websockets import WebSocket, WebSocketDisconnect

MAX_WAITING = 2048
"""The most messages queued for one client. Raising it outlasts longer stalls, and costs memory."""
MAX_UNREAD = 256
"""The most requests that are held before the oldest is lost. Raising it takes longer bursts."""

Message = dict[str, Any]


class _Client:
    """One client's queue of outgoing messages, and the event that wakes its sender.

    `waiting` maps a key to a message's JSON text, oldest first. The key is a `state` name, under which a
    newer message replaces a queued one, or else a unique number.
    """

    def __init__(self, waiting: Mapping[object, str]) -> None:
        self.waiting = OrderedDict(waiting)
        self.woken = asyncio.Event()
        self.loop = asyncio.get_running_loop()


class Channel:
    """A set of WebSocket clients, to which any thread can send without waiting.

    Each client has a queue of its own, which loses its oldest messages when the client stalls. `dropped`
    counts those.
    """

    def __init__(self) -> None:
        self.dropped = 0
        self.inbox: deque[tuple[int, Message]] = deque(maxlen=MAX_UNREAD)
        """The requests that the clients have sent, each with its sender's number."""
        self._clients: dict[int, _Client] = {}
        self._latest: dict[object, str] = {}
        """The latest JSON text of each `state`, which a client is sent when it connects."""
        self._numbers = itertools.count()
        self._lock = threading.Lock()

    @property
    def clients(self) -> list[int]:
        """The numbers of the connected clients."""
        with self._lock:
            return list(self._clients)

    @property
    def has_backlog(self) -> bool:
        """Whether any client has messages that are still to be sent."""
        with self._lock:
            return any(client.waiting for client in self._clients.values())

    def publish(
        self, message: Mapping[str, object], *, state: str | None = None, greets: bool = True
    ) -> None:
        """Queue `message` for every client. It must be valid as JSON, without NaN.

        state: a name under which the message replaces an earlier one that is still queued
        greets: whether the message of a `state` is also sent to clients that connect later
        """
        text = json.dumps(message, allow_nan=False, separators=(",", ":"))
        with self._lock:
            if state and greets:
                self._latest[state] = text
            key = state or next(self._numbers)
            for client in self._clients.values():
                self._queue(client, key, text)

    def reply(self, number: int, request: Message, error: str | None = None, **details: object) -> None:
        """Answer the `request` of client `number`, with an `error` text or None, and any `details`."""
        self.send(number, {"event": "reply", "to": str(request["do"])[:40], "error": error, **details})

    def send(self, number: int, message: Message) -> None:
        """Queue `message` for the client `number`, if it is still connected."""
        with self._lock:
            if client := self._clients.get(number):
                self._queue(client, next(self._numbers), json.dumps(message))

    async def serve(self, socket: WebSocket) -> None:
        """Serve `socket` until it closes. Its JSON objects with a "do" go to `inbox`; the rest is ignored."""
        await socket.accept()
        with self._lock:
            number = next(self._numbers)
            client = self._clients[number] = _Client(self._latest)
        sending = asyncio.create_task(self._send(socket, client))
        try:
            while (received := await socket.receive())["type"] == "websocket.receive":
                with suppress(ValueError, RecursionError):
                    message = json.loads(received.get("text") or "")
                    if isinstance(message, dict) and "do" in message:
                        self.inbox.append((number, message))
        finally:
            with self._lock:
                del self._clients[number]
            sending.cancel()

    def _queue(self, client: _Client, key: object, text: str) -> None:
        """Add `text` under `key` to a client's queue, and wake its sender. The caller holds the lock."""
        if not client.waiting:
            client.loop.call_soon_threadsafe(client.woken.set)
        client.waiting[key] = text
        if len(client.waiting) > MAX_WAITING:
            client.waiting.popitem(last=False)
            self.dropped += 1

    async def _send(self, socket: WebSocket, client: _Client) -> None:
        """Send the client's messages as they are queued, until the socket closes."""
        # Which of these tells of a closed socket depends on uvicorn's version.
        with suppress(WebSocketDisconnect, RuntimeError, OSError):
            while True:
                client.woken.clear()
                while text := self._next(client):
                    await socket.send_text(text)
                await client.woken.wait()

    def _next(self, client: _Client) -> str | None:
        """Take the client's oldest message from its queue, or return None if there is none."""
        with self._lock:
            return client.waiting.popitem(last=False)[1] if client.waiting else None
