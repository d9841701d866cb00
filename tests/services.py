"""Real servers on loopback, which tests can kill, freeze and restart."""

import os
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

HOST = "127.0.0.1"


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def find_program(name):
    """The path of a program, or skip the test. Debian keeps servers in sbin, off a user's PATH."""
    path = shutil.which(name) or shutil.which(name, path="/usr/local/sbin:/usr/sbin")
    if path is None:
        pytest.skip(f"{name} is not installed")
    return path


def wait_until(condition, seconds=10):
    """Return the first true value of `condition()`, or fail."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.02)
    return value


class Server:
    """A process that listens on `port`, for the length of a `with` block. It runs and logs in `folder`."""

    def __init__(self, command, port, folder):
        self.command = [str(part) for part in command]
        self.port = port
        self.log = Path(folder) / f"{Path(self.command[0]).name}-{port}.log"
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.kill()

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, cwd=self.log.parent, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        try:
            wait_until(self._listens, 30)
        except BaseException:
            self.kill()
            raise

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.kill()
        self.start()

    def freeze(self):
        """Keep the connections open, and answer on none."""
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def _listens(self):
        assert self.process.poll() is None, self.log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0


def mosquitto(folder, *settings):
    """An MQTT broker, not yet started. `settings` are more lines for its configuration."""
    program, port = find_program("mosquitto"), free_port()
    # Started by root, it would become another user, who cannot read the test's files.
    lines = [f"listener {port} {HOST}", "user root", *(settings or ["allow_anonymous true"])]
    configuration = Path(folder) / f"mosquitto-{port}.conf"
    configuration.write_text("\n".join(lines) + "\n")
    return Server([program, "-c", configuration], port, folder)


class Subscriber:
    """Collects all that a broker sends, as (topic, text) in `messages`, across reconnections."""

    def __init__(self, port, *, username=None, password=None, ca_file=None):
        paho = pytest.importorskip("paho.mqtt.client")
        self.messages = []
        self.subscriptions = 0
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        self.client.username_pw_set(username, password)
        if ca_file:
            self.client.tls_set(str(ca_file))
        self.client.reconnect_delay_set(0.1, 0.1)
        self.client.on_connect = lambda client, *_: client.subscribe("#", qos=1)
        self.client.on_subscribe = self._count_subscription
        self.client.on_message = lambda _client, _data, message: self.messages.append(
            (message.topic, message.payload.decode())
        )
        self.client.connect_async(HOST, port)

    def __enter__(self):
        self.client.loop_start()
        wait_until(lambda: self.subscriptions)
        return self

    def __exit__(self, *error):
        self.client.disconnect()
        self.client.loop_stop()

    def on(self, topic):
        """The texts received on one topic."""
        return [text for name, text in list(self.messages) if name == topic]

    def _count_subscription(self, *_):
        self.subscriptions += 1
