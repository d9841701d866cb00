"""This module parses the address of an MQTT broker, and checks and escapes the names of topics."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, urlsplit

from edgegaze.errors import InputError

PORTS = {"mqtt": 1883, "mqtts": 8883}
"""The default port of each scheme."""
PASSWORD_VARIABLE = "EDGEGAZE_MQTT_PASSWORD"
"""The environment variable that gives the password when the address has none."""
MAX_TOPIC_BYTES = 1024
"""The limit on a topic's length, in bytes of UTF-8. Raising it accepts longer topics."""


@dataclass(frozen=True)
class Broker:
    """The address of an MQTT broker, and the login for it. Its `str` leaves the login out."""

    host: str
    port: int
    tls: bool
    prefix: str
    """The URL's path, with which the topics begin. It may be empty."""
    username: str | None
    password: str | None = field(repr=False)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'mqtts' if self.tls else 'mqtt'}://{host}:{self.port}"


def parse_broker(url: str) -> Broker:
    """Return the broker of a `url` of the form mqtt[s]://[user[:password]@]host[:port][/prefix].

    A missing password is read from `PASSWORD_VARIABLE`. Raises an `InputError` for a malformed URL. No error
    quotes the URL, since in a malformed one any part may be the password.
    """
    scheme, _, rest = url.strip().partition("://")
    credentials, _, address = rest.rpartition("@")
    if "/" in credentials:
        raise InputError(
            "the MQTT address is ambiguous: write / in a password as %2F, and @ in a topic as %40"
        )
    try:
        parts = urlsplit(f"//{address}")
        port = PORTS[scheme.lower()] if parts.port is None else parts.port
        if scheme.lower() not in PORTS or not port or not re.fullmatch(r"[\w.:%-]+", parts.hostname or ""):
            raise ValueError
        host = str(parts.hostname).encode("idna").decode()
    except (KeyError, ValueError):
        raise InputError(
            "the MQTT address must look like mqtt://host or mqtts://user:password@host:8883/topic/prefix"
        ) from None
    prefix = unquote(parts.path).strip("/")
    if re.search(r"[#?]", address) or (prefix and not is_topic(prefix)):
        raise InputError("the topic prefix in the MQTT address cannot start with $, or hold +, # or ?")
    username, _, password = credentials.partition(":")
    return Broker(
        host,
        port,
        scheme.lower() == "mqtts",
        prefix,
        unquote(username) or None,
        unquote(password) or os.environ.get(PASSWORD_VARIABLE) or None,
    )


def is_topic(text: str) -> bool:
    """Return whether `text` is a valid topic to publish on. A broker disconnects on an invalid one."""
    return (
        text.isprintable() and 0 < len(text.encode()) <= MAX_TOPIC_BYTES and not re.search(r"^\$|[+#]", text)
    )


def topic_segment(text: str) -> str:
    """Return a user's `text` escaped as one level of a topic. Different texts give different levels.

    Letters and digits of any script, and `_-.~`, stay; all else is percent-encoded, as in a URL.
    """
    return re.sub(r"[^\w.~-]", lambda match: quote(match[0], "", errors="surrogatepass"), text)
