"""This package measures an uncalibrated audience: who looked, at which zone, and for how long.

docs/audience.md is the manual.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edgegaze.audience.observation import Observation
    from edgegaze.audience.observer import Observer
    from edgegaze.audience.site import Camera, Counting, Mask, Site, Zone, load_site
    from edgegaze.audience.site_models.site_model import load_site_model
    from edgegaze.audience.watcher import Watcher

# Loaded on first use, so that a report needs neither OpenCV nor Numba.
_HOMES = {
    "observation": ("Observation",),
    "observer": ("Observer",),
    "site": ("Camera", "Counting", "Mask", "Site", "Zone", "load_site"),
    "site_models.site_model": ("load_site_model",),
    "watcher": ("Watcher",),
}
__all__ = [
    "Camera", "Counting", "Mask", "Observation", "Observer", "Site", "Watcher", "Zone", "load_site",
    "load_site_model",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
