"""The pointer, moved by gaze: through pynput on X11 and macOS, and through uinput on Wayland and consoles."""

import os
import sys
from importlib.util import find_spec

from edgegaze.desktop.base import Desktop
from edgegaze.errors import SetupError

__all__ = ["Desktop", "check_desktop", "open_desktop", "uses_uinput"]

INSTALL_CURE = (
    "run tools/setup.sh pointer in the edgegaze folder; on Linux, first sudo apt install gcc python3-dev"
)


def uses_uinput() -> bool:
    """Wayland sets DISPLAY too, but its X server reaches only the windows of old programs."""
    is_wayland = os.environ.get("WAYLAND_DISPLAY") or os.environ.get("XDG_SESSION_TYPE") == "wayland"
    return sys.platform == "linux" and bool(is_wayland or not os.environ.get("DISPLAY"))


def _is_installed() -> bool:
    return find_spec("evdev" if uses_uinput() else "pynput") is not None


def check_desktop(*, reads_clicks: bool = False) -> None:
    """Raise, with the cure, for whatever stands in the way. It moves nothing and makes no device."""
    _kind(reads_clicks).check()


def open_desktop() -> Desktop:
    return _kind(reads_clicks=False)()


def _kind(reads_clicks: bool) -> type[Desktop]:
    if reads_clicks and uses_uinput():
        raise SetupError(
            "--learn-clicks needs X11 or macOS, as Wayland tells no program where a click lands: "
            "choose X11 in raspi-config, or let a page of --serve teach the model"
        )
    if not _is_installed():
        raise SetupError(f"the pointer needs {'evdev' if uses_uinput() else 'pynput'}: {INSTALL_CURE}")
    if uses_uinput():
        from edgegaze.desktop.uinput import UinputDesktop

        return UinputDesktop
    from edgegaze.desktop.windowed import WindowedDesktop

    return WindowedDesktop
