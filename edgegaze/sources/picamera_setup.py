"""This module chooses a Pi camera's sensor mode and controls from a user's settings."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from edgegaze.errors import InputError
from edgegaze.sources.settings import DEFAULT_RATE, DEFAULT_SIZE, SourceOptions

_WHOLE_VIEW = 0.95
"""The share of the widest mode's sensor area from which a mode counts as uncropped. It is under 1 because
binned modes lose a few rows and columns. Raising it rules out more modes."""
_MANUAL_FOCUS = 0
"""libcamera's `AfMode` for a fixed lens position."""
_CONTINUOUS_FOCUS = 2
"""libcamera's `AfMode` for continuous autofocus."""


class Plan(NamedTuple):
    """The configuration chosen for a Pi camera."""

    size: tuple[int, int]
    """The frames' width and height in pixels."""
    rate: float
    """Frames a second."""
    sensor: dict[str, Any]
    """picamera2's `sensor` configuration. Empty leaves the mode to libcamera."""


def plan(modes: Sequence[Mapping[str, Any]], settings: SourceOptions, name: str) -> Plan:
    """Return the configuration with the smallest sensor mode that has the full view, the size and the rate.

    libcamera would choose by size alone, and for small frames it picks modes that see only the middle.

    modes: picamera2's `sensor_modes`
    settings: the user's `size`, `rate` and `crop_view`, the last of which allows a narrower view
    name: the source's name in messages

    Raises an `InputError` if no mode is large enough or fast enough.
    """
    size, rate = settings.get("size"), settings.get("rate")
    modes = [mode for mode in modes if "crop_limits" in mode]
    if not modes:
        return Plan(size or DEFAULT_SIZE, rate or DEFAULT_RATE, {})
    if not settings.get("crop_view"):
        widest = max(map(_view, modes))
        modes = [mode for mode in modes if _view(mode) >= _WHOLE_VIEW * widest]
    if size:
        largest = max(modes, key=_pixels)["size"]
        modes = [mode for mode in modes if mode["size"][0] >= size[0] and mode["size"][1] >= size[1]]
        if not modes:
            raise InputError(f"{name}: the camera's largest size is {largest[0]}x{largest[1]}")
    fastest = max(mode["fps"] for mode in modes)
    if rate and rate > fastest:
        cure = (
            "" if settings.get("crop_view") else ": ask for less, or allow a narrower view with --crop-view"
        )
        raise InputError(f"{name}: at this size and view the camera gives {fastest:g} frames a second{cure}")
    rate = rate or min(DEFAULT_RATE, fastest)
    mode = min(
        (mode for mode in modes if mode["fps"] >= rate), key=lambda mode: (_pixels(mode), -mode["bit_depth"])
    )
    # A frame of another shape than the sensor's would be cut from it.
    width = DEFAULT_SIZE[0]
    size = size or (width, 2 * round(width * mode["size"][1] / mode["size"][0] / 2))
    return Plan(size, rate, {"output_size": mode["size"], "bit_depth": mode["bit_depth"]})


def _view(mode: Mapping[str, Any]) -> int:
    """Return the area of the sensor that a mode sees, in sensor pixels."""
    _, _, width, height = mode["crop_limits"]
    return int(width * height)


def _pixels(mode: Mapping[str, Any]) -> int:
    """Return the number of pixels that a mode outputs."""
    return int(mode["size"][0] * mode["size"][1])


def controls(offered: Mapping[str, Any], settings: SourceOptions, rate: float, name: str) -> dict[str, Any]:
    """Return the libcamera controls that set the frame rate, exposure, gain and focus.

    offered: the least, greatest and default value of each control that the camera has
    settings: the user's settings
    rate: frames a second
    name: the source's name in messages

    Raises an `InputError` for a setting that the camera lacks or that is out of its range.
    """

    def require(control: str, setting: str, value: float | None = None) -> None:
        """Raise an `InputError` unless the camera has this control, with `value` in its range."""
        if control not in offered:
            raise InputError(f"{name}: this camera's {setting} cannot be set")
        if value is not None and not offered[control][0] <= value <= offered[control][1]:
            raise InputError(f"{name}: that {setting} is beyond this camera's range")

    chosen: dict[str, Any] = {}
    period = round(1e6 / rate)
    if "FrameDurationLimits" in offered or settings.get("rate"):
        require("FrameDurationLimits", "rate")
        chosen["FrameDurationLimits"] = (period, period)
    if exposure := settings.get("exposure"):
        require("ExposureTime", "exposure")
        if exposure != "lock":
            chosen["ExposureTime"] = round(1000 * exposure)
            if chosen["ExposureTime"] > period:
                raise InputError(f"{name}: {exposure:g} ms is longer than a frame lasts: lower the rate")
    if gain := settings.get("gain"):
        require("AnalogueGain", "gain", gain)
        chosen["AnalogueGain"] = float(gain)
    if focus := settings.get("focus"):
        require("LensPosition", "focus", 1 / focus)
        chosen |= {"AfMode": _MANUAL_FOCUS, "LensPosition": 1 / focus}
    elif "AfMode" in offered:
        chosen["AfMode"] = _CONTINUOUS_FOCUS
    return chosen
