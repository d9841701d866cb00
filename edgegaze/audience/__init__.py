"""This package measures an uncalibrated audience: who looked, at which zone, and for how long.

docs/audience.md is the manual.

Its modules use these terms:

- A *site* is one camera and the zones around it, as site.toml describes them.
- A *zone* is a named box in the room that people may look at, such as a screen or a shelf.
- A *visit* is one face's stay in view, and its *dwell* is the length of that stay in seconds.
- A *look* is a stretch of a visit spent looking at one zone. The figures count looks as *glances*.
- The *watcher* is the `Watcher` object, which turns one camera's frames into visits.
- In the figures, a *watcher* is a visit with at least one look, and *conversion* is the watchers' share of
  the faces that were large enough to judge.
- An *observation* is what was measured of one face in one picture.
- A *poster* is any face that does not move, such as a printed one. It is not counted.
- *Coverage* is the record of when a camera delivered frames, and whether people could be counted in them.
- A *site model* is an optional model that scores each zone from anyone's eyes, fitted to labelled pictures
  taken at one site.
- A *survey* locates a zone by triangulating an operator's looks at it from a few standing places.
- *Footfall* is the count of passers-by, with or without a visible face, from the Frigate video recorder.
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
    """Import the module that defines the public `name`, and return that object."""
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
