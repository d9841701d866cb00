"""This module holds the user's options for an archive, and the settings with which it is counted."""

import hashlib
import logging
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from datetime import tzinfo
from pathlib import Path
from typing import Any, NamedTuple

import edgegaze
from edgegaze.audience.observer import Observer
from edgegaze.audience.site import Site
from edgegaze.audience.site_models.site_model import load_site_model
from edgegaze.sources import SourceOptions

log = logging.getLogger(__name__)


class Request(NamedTuple):
    """The options of `edgegaze watch` that concern archives."""

    name: str | None = None
    """The camera's name, from `--id` or `camera.id`."""
    time_zone: tzinfo | None = None
    """The zone of the times in the files' names. None means this machine's."""
    start: float | None = None
    """When the footage began, in Unix seconds, from `--start`."""
    name_format: str | None = None
    """The layout of the files' names, as `stamps.name_format` takes it."""
    recount: bool = False
    """Whether to count again the footage that is already stored."""
    dry_run: bool = False
    """Whether only to print what would be counted."""
    jobs: int | None = None
    """The number of processes on this machine. None means one for each core."""
    scheduler: str | None = None
    """The address of a Dask scheduler, whose workers are to count in place of this machine."""


@dataclass(frozen=True)
class Method:
    """All the settings that affect a count, in a form that can be sent to a worker."""

    site: Site | None
    """The site file's settings, or None for the defaults."""
    model: Path | None
    """The site model's file, if there is one."""
    detector: str | None
    """The face detector's name, or None for the default."""
    options: SourceOptions
    """How the videos are opened."""
    version: str = edgegaze.__version__
    """The version of edgegaze that every worker must have."""

    def observer(self, *, warn: bool = False) -> Observer:
        """Return a new `Observer` with these settings. With `warn`, log its warnings."""
        model = load_site_model(self.model) if self.model else None
        observer = Observer(self.site, model=model, detector=self.detector)
        for warning in observer.warnings() if warn else ():
            log.warning("%s", warning)
        return observer

    def digest(self) -> str:
        """Return a hash of the settings, by which stored counts are known to be current.

        It does not depend on how a number was typed, on the order of the zones, or on settings that a later
        release adds and that keep their defaults.
        """
        site = self.site or Site()
        tables = [replace(site.camera, id=None), site.counting, *site.masks, *site.zones]
        chosen = [sorted(_chosen(table)) for table in tables]
        options = sorted((key, value) for key, value in self.options.items() if value)
        text = repr((sorted(map(repr, chosen)), options, self.detector or "yunet"))
        model = self.model.read_bytes() if self.model else b""
        return hashlib.sha256(text.encode() + model).hexdigest()[:16]


def _chosen(table: Any) -> Iterator[tuple[str, object]]:
    """Yield the name and value of each field of a dataclass that differs from its default."""
    for each in fields(table):
        if (value := getattr(table, each.name)) != each.default:
            yield each.name, float(value) if isinstance(value, int) else value
