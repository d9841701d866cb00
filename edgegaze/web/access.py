"""This module decides who may reach the server, and makes the links that lead to it."""

import fcntl
import ipaddress
import os
import re
import secrets
import socket
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress

from edgegaze.errors import InputError

TOKEN_VARIABLE = "EDGEGAZE_TOKEN"
TOKEN_ALPHABET = "abcdefghijkmnpqrstuvwxyz23456789"
"""A token's 32 characters, which are not mistaken for each other when a link is typed on a tablet."""
TOKEN_LENGTH = 16
"""Characters in a token, which give 80 bits. Raising it makes a link harder to guess and to type."""
WRONG_TOKEN = (
    "The token is missing or wrong. Open the whole link that edgegaze printed, up to its last letter. "
    "The token is new at each start."
)
FROM_ELSEWHERE = "Pages from elsewhere may not use this server."
# This text is also sent as a WebSocket's reason for closing, which may hold at most 123 bytes.
FROM_A_FILE = (
    "A page from a file cannot connect. Serve it (python -m http.server -b 127.0.0.1), "
    "and add --origin http://localhost:8000"
)
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?")
_SIOCGIFADDR = 0x8915
"""Linux's ioctl request for an interface's IPv4 address."""


class Access:
    """The rules for a server that was asked to listen on `name`, and is bound to `address`.

    Pages from `origins` may use the gaze's WebSocket, and nothing else. The token is needed on loopback too,
    which every account on the machine can reach. It is random, unless EDGEGAZE_TOKEN gives it. Raises an
    `InputError` for a malformed origin or token.
    """

    def __init__(self, name: str, address: str, origins: Sequence[str] = ()) -> None:
        self._address = ipaddress.ip_address(address)
        self._origins = set(map(_checked_origin, origins))
        self._names = {"localhost", name.lower()}
        self._machine = socket.gethostname().lower().partition(".")[0]
        self.token = os.environ.get(TOKEN_VARIABLE, "")
        if self.token and not re.fullmatch(rf"[A-Za-z0-9_-]{{{TOKEN_LENGTH},}}", self.token):
            raise InputError(f"{TOKEN_VARIABLE} must be {TOKEN_LENGTH} or more letters, digits, - or _")
        self.token = self.token or "".join(secrets.choice(TOKEN_ALPHABET) for _ in range(TOKEN_LENGTH))
        if not self._address.is_loopback:
            self._names |= {socket.gethostname().lower(), self._machine, f"{self._machine}.local"}

    @property
    def is_local(self) -> bool:
        """Whether the server is bound to a loopback address."""
        return self._address.is_loopback

    def refusal(self, path: str, host: str, origin: str | None, token: str) -> str | None:
        """Return the reason for refusing a request, or None if it is allowed.

        path: the URL's path
        host: the Host header
        origin: the Origin header, or None if there is none
        token: the token in the URL's query, or an empty string
        """
        if not self._is_ours(host.lower()):
            return "This server does not answer to that name. Open the link that edgegaze printed."
        other_origins = self._origins if path == "/gaze" else ()
        if origin is not None and origin.lower() not in (f"http://{host.lower()}", *other_origins):
            return FROM_A_FILE if _is_file(origin) else FROM_ELSEWHERE
        is_public = path.startswith("/static/")  # The package's own scripts and styles.
        return (
            None if is_public or secrets.compare_digest(token.encode(), self.token.encode()) else WRONG_TOKEN
        )

    def links(self, port: int, scheme: str = "http", path: str = "/") -> list[str]:
        """Return the URLs of `path` on `port`, with the token. The likeliest to work comes first."""
        hosts = [f"[{self._address}]" if self._address.version == 6 else str(self._address)]
        if self._address.is_unspecified:
            hosts = [*_interface_addresses(), f"{self._machine}.local"]
        return [f"{scheme}://{host}:{port}{path}?token={self.token}" for host in hosts]

    def _is_ours(self, host: str) -> bool:
        """Return whether the Host header names this server, which guards against DNS rebinding.

        Another site can point its own name at this machine, but its requests then carry that name. So only
        known names and IP addresses pass, and on a loopback server only loopback addresses. Any port will
        do, since a tunnel may change it.
        """
        if not (parts := _HOST.fullmatch(host)):
            return False
        name = parts[1] or parts[2]
        try:
            return ipaddress.ip_address(name).is_loopback or not self._address.is_loopback
        except ValueError:
            return name in self._names


def _is_file(origin: str) -> bool:
    """Return whether `origin` is what a browser sends for a page opened from a local file.

    That includes `null`. Any website can send `null` too, so such origins are never allowed.
    """
    return origin.lower() == "null" or origin.lower().startswith("file:")


def _checked_origin(text: str) -> str:
    """Return an --origin as browsers send it, or raise an `InputError` if it is not a site."""
    if _is_file(text.strip()):
        raise InputError(f"--origin {text}: {FROM_A_FILE}")
    parts = re.fullmatch(r"(https?)://([^/]+)/?", text.strip().lower())
    if not parts or not _HOST.fullmatch(parts[2]):
        raise InputError(f"--origin takes a site without a path, such as http://localhost:3000, not {text!r}")
    # Browsers leave the scheme's usual port out.
    return f"{parts[1]}://{parts[2].removesuffix(':80' if parts[1] == 'http' else ':443')}"


def _interface_addresses() -> Iterator[str]:
    """Yield this machine's IPv4 addresses, except loopback, without sending a packet or a DNS query."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        for _, interface in socket.if_nameindex():
            with suppress(OSError):
                answer = fcntl.ioctl(probe, _SIOCGIFADDR, struct.pack("256s", interface.encode()))
                # In the returned `struct ifreq`, the address follows the name (16 bytes), the family (2) and
                # the port (2).
                if not (address := ipaddress.IPv4Address(answer[20:24])).is_loopback:
                    yield str(address)
