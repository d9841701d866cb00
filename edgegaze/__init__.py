"""edgegaze estimates where people look, from low-resolution pictures of their eyes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edgegaze.calibration.fit import fit
    from edgegaze.errors import EdgegazeError
    from edgegaze.personal.model import Model, load
    from edgegaze.personal.multi_tracker import MultiTracker
    from edgegaze.personal.tracker import Tracker
    from edgegaze.records import Frame, Gaze, Status
    from edgegaze.sources import open_source

__version__ = "0.4.0"
__all__ = [
    "EdgegazeError",
    "Frame",
    "Gaze",
    "Model",
    "MultiTracker",
    "Status",
    "Tracker",
    "fit",
    "load",
    "open_source",
]

# The module of each public name. It is loaded on first use, because Numba, OpenCV and PyAV take most of a
# second to import.
_HOMES = {
    "EdgegazeError": "errors",
    "Frame": "records",
    "Gaze": "records",
    "Model": "personal.model",
    "MultiTracker": "personal.multi_tracker",
    "Status": "records",
    "Tracker": "personal.tracker",
    "fit": "calibration.fit",
    "load": "personal.model",
    "open_source": "sources",
}


def __getattr__(name: str) -> Any:
    """Import a public name or subpackage when it is first used."""
    if name in _HOMES:
        return getattr(import_module(f"edgegaze.{_HOMES[name]}"), name)
    if name in ("audience", "estimators"):
        return import_module(f"edgegaze.{name}")
    raise AttributeError(f"module 'edgegaze' has no attribute {name!r}")
