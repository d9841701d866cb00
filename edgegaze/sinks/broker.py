"""The address of an MQTT broker, and the names of topics."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, urlsplit

from edgegaze.errors import InputError

PORTS = {"mqtt": 1883, "mqtts": 8883}
PASSWORD_VARIABLE = "EDGEGAZE_MQTT_PASSWORD"
MAX_TOPIC_BYTES = 1024


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    tls: bool
    prefix: str
    """The URL's path, which may be empty."""
    username: str | None
    password: str | None = field(repr=False)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'mqtts' if self.tls else 'mqtt'}://{host}:{self.port}"


def parse_broker(url: str) -> Broker:
    """Read mqtt[s]://[user[:password]@]host[:port][/prefix].

    No error quotes the URL, since in a malformed one any part may be the password.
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
    """Whether a broker accepts a message on this topic. It would hang up on one that it does not."""
    return (
        text.isprintable() and 0 < len(text.encode()) <= MAX_TOPIC_BYTES and not re.search(r"^\$|[+#]", text)
    )


def topic_segment(text: str) -> str:
    """Users' text as one level of a topic. Different texts give different levels.

    Letters and digits of any script, and `_-.~`, stay; all else is percent-encoded, as in a URL.
    """
    return re.sub(r"[^\w.~-]", lambda match: quote(match[0], "", errors="surrogatepass"), text)
