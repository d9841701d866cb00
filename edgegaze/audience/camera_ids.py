"""What a live camera is called in topics, databases and reports, unless the user names it."""

import hashlib
import os
import re
import socket

from edgegaze.audience.site import MAX_NAME
from edgegaze.sources import addresses

HOST_LETTERS = 20


def default_camera_id(source: str, public_name: str) -> str:
    """Differs between the cameras of one machine or one recorder, and between machines."""
    channel = addresses.fingerprint(source.strip()) if addresses.is_address(source) else ""
    return _joined(public_name.rpartition("://")[2], channel)


def former_camera_id(source: str, public_name: str) -> str | None:
    """The id under which earlier databases hold a stream. It shows the path, which may be the secret."""
    if not addresses.is_address(source):
        return None
    host = public_name.rpartition("://")[2]
    plain = re.search(rf"[/@]({re.escape(host)}(?![^/?#])(/[\w.-]*(?=[/?#]|$))*)", source.strip())
    shown = plain[1] if plain else host
    hidden = source.partition(shown)[2]
    return _joined(shown, hidden and hashlib.sha256(os.fsencode(hidden)).hexdigest()[:3])


def _joined(shown: str, mark: str) -> str:
    words = re.sub(r"\W+", "-", f"{shown}-{mark}").strip("-")
    return f"{socket.gethostname()[:HOST_LETTERS]}-{words[-(MAX_NAME - HOST_LETTERS - 1) :]}"
