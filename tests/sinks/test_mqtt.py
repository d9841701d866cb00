import json
import logging
import ssl
import subprocess
import sys
import threading
from urllib.parse import unquote

import numpy as np
import pytest

from edgegaze.errors import InputError, OutputError
from edgegaze.records import Frame, Gaze, Status
from edgegaze.sinks.broker import Broker, is_topic, parse_broker, topic_segment
from edgegaze.sinks.mqtt import FILE_BACKLOG, MqttLink, MqttSink
from tests.services import HOST, Subscriber, find_program, mosquitto, wait_until

pytest.importorskip("paho")


@pytest.fixture
def broker(tmp_path):
    with mosquitto(tmp_path) as server:
        yield server


def address(server, scheme="mqtt", credentials=""):
    return f"{scheme}://{credentials}{HOST}:{server.port}/lab"


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("mqtt://hub", Broker("hub", 1883, False, "", None, None)),
        (" MQTTS://Hub/a/b/ ", Broker("hub", 8883, True, "a/b", None, None)),
        ("mqtt://me:p%2Fw@[::1]:99", Broker("::1", 99, False, "", "me", "p/w")),
        ("mqtt://me@home:p@:#?w@hub/x", Broker("hub", 1883, False, "x", "me@home", "p@:#?w")),
    ],
)
def test_addresses(url, expected):
    assert parse_broker(url) == expected


def test_the_password_may_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("EDGEGAZE_MQTT_PASSWORD", "secret")
    parsed = parse_broker("mqtt://me@hub")
    assert parsed.password == "secret"
    assert "secret" not in f"{parsed} {parsed!r}"


@pytest.mark.parametrize(
    "url",
    [
        "me:secret@hub",
        "http://me:secret@hub:80",
        "mqtt://me:secret",
        "mqtt://me:12/secret@hub",
        "mqtt://me:secret@",
        "mqtt://me:secret@hub:0",
        "mqtt://me:secret@hub:99999",
        "mqtt://me:secret@a..b",
        "mqtt://me:secret@hub/a/#",
        "mqtt://me:secret@hub/+/a",
        "mqtt://me:secret@hub/$SYS",
    ],
)
def test_bad_addresses_are_refused_without_their_password(url):
    with pytest.raises(InputError) as caught:
        parse_broker(url)
    assert "secret" not in str(caught.value)


def test_any_text_becomes_one_level_of_its_own():
    assert topic_segment("Café_2 +/#") == "Café_2%20%2B%2F%23"
    random = np.random.default_rng(0)
    alphabet = [*"a/+#$% 2F\0\n\x7fé窓\uffff", "\ud800"]
    for _ in range(300):
        text = "".join(alphabet[index] for index in random.integers(len(alphabet), size=5))
        segment = topic_segment(text)
        assert is_topic(segment) and "/" not in segment
        assert unquote(segment, errors="surrogatepass") == text


def test_messages_arrive_in_order_between_online_and_offline(broker):
    threads = threading.active_count()
    with Subscriber(broker.port) as heard:
        with MqttLink(address(broker)) as link:
            for number in range(300):
                link.publish(link.topic("events"), {"number": number})
        wait_until(lambda: heard.on("lab/status") == ["online", "offline"])
    assert [json.loads(text)["number"] for text in heard.on("lab/events")] == list(range(300))
    assert heard.messages[-1] == ("lab/status", "offline")
    assert link.dropped == 0
    assert threading.active_count() == threads


def test_an_outage_keeps_the_newest_messages_and_counts_the_rest(broker, caplog):
    broker.kill()
    with MqttLink(address(broker), queue_size=5) as link:
        for number in range(8):
            link.publish("lab/events", str(number))
        link.publish("lab/gaze", "late", best_effort=True)
        assert link.dropped == 4
        # Holding the link's lock lets the subscriber connect first.
        with link._changed:
            broker.start()
            heard = Subscriber(broker.port).__enter__()
        wait_until(lambda: heard.on("lab/events") == list("34567"))
        heard.__exit__()
    assert heard.on("lab/gaze") == []
    assert caplog.text.count("Connection refused") == 1


def test_a_restart_brings_back_retained_messages_and_subscriptions(broker):
    asked = []
    with MqttLink(address(broker)) as link:
        link.publish("lab/config", "old", retain=True)
        link.publish("lab/config", "new", retain=True)
        link.subscribe("home/+", lambda topic, text: 1 / 0)
        link.subscribe("home/+", lambda *message: asked.append(message))
        assert link.flush(10)
        broker.restart()
        with Subscriber(broker.port) as heard:
            wait_until(lambda: heard.on("lab/config") == ["new"] and heard.on("lab/status") == ["online"])
            heard.client.publish("home/status", "up", retain=True)
            wait_until(lambda: asked == [("home/status", "up")])


def test_a_frozen_broker_blocks_nothing_and_loses_no_queued_message(broker, monkeypatch):
    monkeypatch.setattr("edgegaze.sinks.mqtt.KEEPALIVE_SECONDS", 1)
    with Subscriber(broker.port) as heard, MqttLink(address(broker)) as link:
        broker.freeze()
        for number in range(50):
            link.publish("lab/events", str(number))
        for _ in range(3000):  # Far more than the sockets hold.
            link.publish("lab/gaze", "x" * 10_000, best_effort=True)
        assert link.dropped > 1000
        wait_until(lambda: not link.connected)
        broker.thaw()
        wait_until(lambda: set(heard.on("lab/events")) == set(map(str, range(50))))
        wait_until(lambda: heard.on("lab/status")[-1] == "online")


def test_closing_gives_up_on_a_frozen_broker_and_leaves_the_will(broker):
    with Subscriber(broker.port) as heard, MqttLink(address(broker)) as link:
        assert link.flush(10)
        broker.freeze()
        link.publish("lab/events", "unacknowledged")
        link.close(0.1)
        assert link.dropped == 1
        broker.thaw()
        wait_until(lambda: heard.on("lab/status") == ["online", "offline"])


def test_a_file_waits_for_the_broker_and_then_gives_up(broker, monkeypatch):
    monkeypatch.setattr("edgegaze.sinks.mqtt.OUTAGE_SECONDS", 0.2)
    with pytest.raises(OutputError, match="no message"), MqttSink(address(broker), live=False) as sink:
        broker.kill()
        for number in range(5000):
            sink.write_gaze(Frame(None, 0.0, number), Gaze(0, 0, Status.OK))
    assert number <= FILE_BACKLOG + 1


def test_a_killed_process_leaves_its_will(broker):
    program = (
        "import os; from edgegaze.sinks.mqtt import MqttLink\n"
        f"with MqttLink({address(broker)!r}) as link: link.flush(10); os.kill(os.getpid(), 9)"
    )
    with Subscriber(broker.port) as heard:
        subprocess.run([sys.executable, "-c", program], timeout=60)
        wait_until(lambda: heard.on("lab/status") == ["online", "offline"])


def test_the_late_will_of_an_earlier_process_is_corrected(broker):
    with Subscriber(broker.port) as heard, MqttLink(address(broker)):
        wait_until(lambda: heard.on("lab/status"))
        heard.client.publish("lab/status", "offline", retain=True)
        wait_until(lambda: heard.on("lab/status") == ["online", "offline", "online"])


def test_passwords(tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    subprocess.run(
        [find_program("mosquitto_passwd"), "-c", "-b", tmp_path / "users", "me", "s3/cr@t"], check=True
    )
    with mosquitto(tmp_path, f"password_file {tmp_path / 'users'}") as server:
        with MqttLink(address(server, credentials="me:s3%2Fcr@t@")) as link:
            assert link.flush(10)
        with pytest.raises(OutputError, match="refused the user name or password") as caught:
            MqttLink(address(server, credentials="me:wr0ng@")).__enter__()
    assert "wr0ng" not in str(caught.value)
    assert caplog.text == ""


def test_tls_checks_the_certificate_and_the_host_name(tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test -addext"
    command = [*request.split(), f"subjectAltName=IP:{HOST}", "-keyout", key, "-out", certificate]
    subprocess.run([find_program("openssl"), *command], check=True, capture_output=True)
    with mosquitto(tmp_path, "allow_anonymous true", f"certfile {certificate}", f"keyfile {key}") as server:
        url = address(server, "mqtts")
        with (
            Subscriber(server.port, ca_file=certificate) as heard,
            MqttLink(url, ca_file=certificate) as link,
        ):
            link.publish("lab/events", "private")
            wait_until(lambda: heard.on("lab/events") == ["private"])
        with pytest.raises(OutputError, match=r"self.signed"):
            MqttLink(url).__enter__()
        with pytest.raises(OutputError, match="mismatch"):
            MqttLink(url.replace(HOST, "localhost"), ca_file=certificate).__enter__()
    with pytest.raises(InputError, match="not encrypted"):
        MqttLink(address(server), ca_file=certificate)
    with pytest.raises(InputError, match="not a certificate"):
        MqttLink(url, ca_file=key)
    with pytest.raises(InputError, match="No such file"):
        MqttLink(url, ca_file=tmp_path / "missing.pem")


def test_an_authority_made_as_mosquittos_manual_says_is_accepted(tmp_path, monkeypatch):
    def as_strict_as_python_3_13(make=ssl.create_default_context, **options):
        context = make(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_strict_as_python_3_13)
    key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    for command in (
        f"req -new -x509 -days 2 -extensions v3_ca {key} -subj /CN=home -keyout ca.key -out ca.crt",
        f"req -new -x509 -days 2 -extensions v3_ca {key} -subj /CN=home -keyout other.key -out other.crt",
        f"req -new {key} -subj /CN=localhost -keyout hub.key -out hub.csr",
        "x509 -req -in hub.csr -CA ca.crt -CAkey ca.key -CAcreateserial -days 2 -out hub.crt",
    ):
        subprocess.run(
            [find_program("openssl"), *command.split()], check=True, capture_output=True, cwd=tmp_path
        )
    with mosquitto(tmp_path, "allow_anonymous true", "certfile hub.crt", "keyfile hub.key") as server:
        url = f"mqtts://localhost:{server.port}"
        with MqttLink(url, ca_file=tmp_path / "ca.crt") as link:
            assert link.flush(10)
        for wrong, authority in ((address(server, "mqtts"), "ca.crt"), (url, "other.crt")):
            with pytest.raises(OutputError, match="certificate refused"):
                MqttLink(wrong, ca_file=tmp_path / authority).__enter__()
