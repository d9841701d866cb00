"""Who is let in, and what a WebSocket client gets. Only loopback is ever bound."""

import json
import re
import socket
import threading

import httpx
import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from edgegaze.errors import InputError, OutputError
from edgegaze.personal.events import Event, Kind
from edgegaze.records import Frame, Gaze, Status
from edgegaze.web.access import Access
from edgegaze.web.server import STATIC, Server
from edgegaze.web.sink import WebSink
from tests.services import HOST, wait_until

TOKEN = "a-token-for-this-test"
FRAME = Frame(np.zeros((1, 1), np.uint8), 0.5, 7)


def get(link, **headers):
    return httpx.get(link, headers=headers, trust_env=False)


def is_let_in(server, path, origin=None):
    try:
        with connect(f"ws://{HOST}:{server.port}{path}", origin=origin, proxy=None):
            return True
    except InvalidStatus as refusal:
        assert refusal.response.status_code == 403
        return False


def test_host_and_origin_are_checked():
    with Server(port=0, origins=["HTTP://localhost:3000/"]) as server:
        (link,) = server.links
        assert link == f"http://127.0.0.1:{server.port}/?token={server.access.token}"
        assert "frame-ancestors 'none'" in get(link).headers["content-security-policy"]
        assert get(link, host="localhost:9000").status_code == 200  # A tunnel.
        for host in ("rebound.example", "127.0.0.1.example", "localhost@example", "192.0.2.1"):
            assert get(link, host=host).status_code == 403
        token = f"?token={server.access.token}"
        for path in ("/page", "/gaze"):
            assert not is_let_in(server, path)
            path += token
            assert is_let_in(server, path) and is_let_in(server, path, link.partition("/?")[0])
            for origin in ("http://example.com", "http://127.0.0.1:1"):
                assert not is_let_in(server, path, origin)
        assert is_let_in(server, f"/gaze{token}", "http://localhost:3000")
        assert not is_let_in(server, f"/page{token}", "http://localhost:3000")


@pytest.mark.parametrize("origin", ["null", "file://"])
def test_a_page_from_a_file_is_told_what_to_do(origin, caplog):
    with Server(port=0) as server:
        server.gaze.publish({"secret": 1}, state="greeting")
        for _ in range(2):
            told = pytest.raises(ConnectionClosed, match=r"http\.server.*--origin http://localhost:8000")
            with connect(server.gaze_link, origin=origin, proxy=None) as client, told:
                client.recv(5)
    assert caplog.text.count("--origin http://localhost:8000") == 1
    with pytest.raises(InputError, match="Serve it"):
        Access(HOST, HOST, [origin])


def test_the_token_guards_the_page_and_both_sockets(monkeypatch):
    monkeypatch.setenv("EDGEGAZE_TOKEN", TOKEN)
    with Server(port=0) as server:
        assert get(server.links[0]).status_code == 200
        for query in ("", "?token=", f"?token={TOKEN[:-1]}", "?token=%C3%A9"):
            assert get(f"http://{HOST}:{server.port}/{query}").status_code == 403
            assert not is_let_in(server, f"/page{query}") and not is_let_in(server, f"/gaze{query}")
        assert is_let_in(server, f"/gaze?token={TOKEN}")
    monkeypatch.setenv("EDGEGAZE_TOKEN", "short")
    with pytest.raises(InputError, match="16 or more"):
        Access(HOST, HOST)


@pytest.mark.parametrize("address", ["0.0.0.0", "::", "192.0.2.1"])
def test_any_other_address_gets_a_token_of_its_own(address, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "Pi")
    access = Access(address, address)
    assert len(access.token) == 16 and access.token != Access(address, address).token
    for link in access.links(8642):
        host = re.fullmatch(rf"http://(.+:8642)/\?token={access.token}", link)[1]
        assert not host.startswith(("0.0.0.0", "[::]", "127."))
        assert access.refusal("/page", host, f"http://{host}", access.token) is None
        assert "token" in access.refusal("/page", host, f"http://{host}", "")
    assert access.refusal("/", "pi.local:8642", None, access.token) is None
    assert "name" in access.refusal("/", "rebound.example:8642", None, access.token)


def test_a_busy_port_and_a_port_in_the_host():
    with Server(port=0) as first, pytest.raises(OutputError, match="in use"), Server(port=first.port):
        pass
    with pytest.raises(InputError, match="--port"), Server(f"{HOST}:8000"):
        pass


def test_the_page_names_no_other_site():
    assert not [path.name for path in STATIC.iterdir() if re.search(r"https?://", path.read_text())]


def test_nonsense_from_a_client_is_ignored():
    with Server(port=0) as server, connect(server.gaze_link.replace("/gaze", "/page"), proxy=None) as client:
        for message in ("", "[1]", "{", "[" * 4000, b"\xff", '{"do": "start"}'):
            client.send(message)
        assert wait_until(lambda: server.page.inbox).popleft()[1] == {"do": "start"}
        client.send("x" * 40_000)
        with pytest.raises(ConnectionClosed):
            client.recv(5)


def test_rows_and_events_arrive_in_order_up_to_the_last():
    server = Server(port=0)
    with WebSink(server, (0, 0, 1, 1), live=True) as sink:
        client = connect(server.gaze_link, proxy=None).__enter__()
        wait_until(lambda: server.gaze.clients)
        sink.write_gaze(FRAME, Gaze(0.25, 0.5, Status.OK))
        sink.write_event(FRAME, Event(Kind.BLINK, 0.1, 0.2, np.nan, np.nan))
        sink.write_gaze(FRAME, Gaze(np.nan, np.nan, Status.NO_FACE))
    with client:
        answer, event, refusal = (json.loads(client.recv(5)) for _ in range(3))
    assert (answer["frame"], answer["x"], event["event"]) == (7, 0.25, "blink")
    assert (refusal["x"], refusal["status"]) == (None, "no_face")


def test_a_stalled_client_holds_up_neither_the_tracker_nor_another_client():
    threads, server, padding = threading.active_count(), Server(port=0), "x" * 4000
    with WebSink(server, (0, 0, 1, 1), live=True) as sink, connect(server.gaze_link, proxy=None) as reader:
        stalled = socket.create_connection((HOST, server.port))
        stalled.sendall(
            f"GET /gaze?token={server.access.token} HTTP/1.1\r\n".encode()
            + b"Host: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
            b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n"
        )
        wait_until(lambda: len(server.gaze.clients) == 2)
        for number in range(6000):  # Far more than the kernel's buffers hold.
            server.gaze.publish({"frame": number, "padding": padding})
            assert json.loads(reader.recv(5))["frame"] == number
    stalled.close()
    assert 0 < sink.dropped < 6000
    wait_until(lambda: threading.active_count() <= threads)
