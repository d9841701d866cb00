"""Stream addresses, and the part of one that is safe to show."""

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
_HIDDEN = "(not shown, since it may hold a password)"


def is_address(text: str) -> bool:
    return "://" in text


def public_name(address: str) -> str:
    """The address without its user, password and query. Raises if those cannot be told from the rest."""
    parts = _ADDRESS.fullmatch(address)
    if parts is None:
        raise InputError(
            "the stream's address is not of the form rtsp://user:password@host:554/path: "
            "in a password or a path, write / ? # @ as %2F %3F %23 %40"
        )
    # Some cameras take /user=admin&password=... as a path: stop at the first part that is not plain.
    path = re.match(r"(/[\w.-]*(?=[/?#]|$))*", parts["rest"] or "")
    scheme = parts["scheme"].lower()
    name = f"{scheme}://{parts['host']}{parts['port'] or ''}{path[0] if path else ''}"
    if scheme not in SCHEMES:
        raise InputError(f"{name}: a stream's address must begin with one of {', '.join(SCHEMES)}")
    return name


def without_secrets(path: str) -> str:
    """A path that does not exist, for a message: it may be a mistyped address."""
    return f"the source {_HIDDEN}" if _SECRET.search(path) else path


def without_addresses(message: str, arguments: Iterable[str]) -> str:
    """Hide the addresses among a command's arguments: one in the wrong place is quoted like any mistake."""
    for argument in arguments:
        address = re.sub(r"^(--[\w-]+=|-\w)", "", argument)
        if is_address(address) and _SECRET.search(address):
            for spelling in (address, str(PurePath(address))):
                for quoted in (spelling, repr(spelling)[1:-1]):
                    message = message.replace(quoted, f"an address {_HIDDEN}")
    return message
