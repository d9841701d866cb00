"""This module makes the default id under which a live camera appears in topics, databases and reports."""

import hashlib
import os
import re
import socket

from edgegaze.audience.site import MAX_NAME
from edgegaze.sources import addresses

HOST_LETTERS = 20
"""Characters of the machine's host name that begin an id. Raising it leaves fewer for the source's name."""


def default_camera_id(source: str, public_name: str) -> str:
    """Return the id of a live camera that the user has not named.

    Ids differ between machines, and between the cameras of one machine or one video recorder.

    source:      the source as the user gave it. Of an address, only a fingerprint enters the id.
    public_name: the source's name without secrets, as it appears in messages
    """
    channel = addresses.fingerprint(source.strip()) if addresses.is_address(source) else ""
    return _joined(public_name.rpartition("://")[2], channel)


def former_camera_id(source: str, public_name: str) -> str | None:
    """Return the id under which older databases hold a stream, or None if `source` is not an address.

    The parameters are those of `default_camera_id`. This id shows the address's path, which may be a secret.
    """
    if not addresses.is_address(source):
        return None
    host = public_name.rpartition("://")[2]
    plain = re.search(rf"[/@]({re.escape(host)}(?![^/?#])(/[\w.-]*(?=[/?#]|$))*)", source.strip())
    shown = plain[1] if plain else host
    hidden = source.partition(shown)[2]
    return _joined(shown, hidden and hashlib.sha256(os.fsencode(hidden)).hexdigest()[:3])


def _joined(shown: str, mark: str) -> str:
    """Return an id of at most `MAX_NAME` characters that begins with this machine's host name.

    `shown` is the source's readable name, and `mark` a short hash that tells similar sources apart, or empty.
    They follow the host name with hyphens for punctuation, and lose their start if they are too long.
    """
    words = re.sub(r"\W+", "-", f"{shown}-{mark}").strip("-")
    return f"{socket.gethostname()[:HOST_LETTERS]}-{words[-(MAX_NAME - HOST_LETTERS - 1) :]}"
