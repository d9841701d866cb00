"""This module parses stream addresses, and keeps their passwords out of messages."""

import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import PurePath

from edgegaze.errors import InputError

SCHEMES = ("rtsp", "rtsps", "http", "https")
_ADDRESS = re.compile(
    r"(?P<scheme>[a-z][a-z0-9+]*)://(?:[^/?#]*@)?(?P<host>[\w.-]+|\[[\w:.%]+\])(?P<port>:\d{1,5})?"
    r"(?P<rest>[/?#][^@]*)?",
    re.IGNORECASE,
)
_SECRET = re.compile(r":.*@|[?&/_;](pass\w*|pwd|token|key|auth)=|\?.*=", re.IGNORECASE | re.DOTALL)
_MISTYPED = re.compile(
    r"\s*((rtsps?|https?)(:|//)|[a-z]+:/|[^/]*:\d+/|\d+(\.\d+){3}/|[^/]+\.local/)", re.IGNORECASE
)
_LOGIN = re.compile(r"(?<=[?&/_;])(user\w*|usr|pass\w*|pwd|auth)=.*?(?=[&/;#]|_[a-z]+=|$)", re.IGNORECASE)
_HIDDEN = "(not shown, since it may hold a password)"


def is_address(text: str) -> bool:
    """Return whether `text` is a URL rather than a path."""
    return "://" in text


def public_name(address: str) -> str:
    """Return the part of `address` that is safe to show: its scheme, host and port.

    The path is left out too, since it may be a video recorder's only secret. Raises an `InputError` if the
    address is malformed or its scheme is not one of `SCHEMES`.
    """
    parts = _parts(address)
    scheme = parts["scheme"].lower()
    name = f"{scheme}://{parts['host']}{parts['port'] or ''}"
    if scheme not in SCHEMES:
        raise InputError(f"{name}: a stream's address must begin with one of {', '.join(SCHEMES)}")
    return name


def fingerprint(address: str) -> str:
    """Return eight hex digits that tell a video recorder's channels apart, or "" if `address` has no path.

    The login is left out of the hash, so that it can be changed, and cannot be guessed from the digits.
    Raises an `InputError` if the address is malformed.
    """
    parts = _parts(address.strip())
    channel = _LOGIN.sub("", parts["rest"] or "").strip("/")
    if not channel:
        return ""
    return hashlib.pbkdf2_hmac("sha256", os.fsencode(channel), b"edgegaze camera", 50_000, 4).hex()


def _parts(address: str) -> re.Match[str]:
    """Split an address into scheme, host, port and rest, or raise an `InputError` that does not quote it."""
    parts = _ADDRESS.fullmatch(address)
    if parts is None:
        raise InputError(
            "the stream's address is not of the form rtsp://user:password@host:554/path: "
            "in a password or a path, write / ? # @ as %2F %3F %23 %40"
        )
    return parts


def without_secrets(path: str) -> str:
    """Return a missing `path` for a message, or a placeholder if it may be a mistyped address."""
    return f"the source {_HIDDEN}" if _SECRET.search(path) or _MISTYPED.match(path) else path


def without_addresses(message: str, arguments: Iterable[str]) -> str:
    """Return `message` without any address among a command's `arguments` that may hold a secret.

    An address in the wrong place on the command line would be quoted in the error, like any other mistake.
    """
    for argument in arguments:
        address = re.sub(r"^(--[\w-]+=|-\w)", "", argument)
        # The path of an MQTT broker's address is only a topic, and so is no secret.
        has_path = re.match(r"\s*(?!mqtt)\w+://[^/?#]*[/?#].", address, re.IGNORECASE)
        if has_path or (is_address(address) and _SECRET.search(address)):
            for spelling in (address, str(PurePath(address))):
                for quoted in (spelling, repr(spelling)[1:-1]):
                    message = message.replace(quoted, f"an address {_HIDDEN}")
    return message
