"""What the user has asked of an archive."""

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
    name: str | None = None
    """From `--id` or `camera.id`."""
    time_zone: tzinfo | None = None
    """None is this machine's."""
    start: float | None = None
    name_format: str | None = None
    recount: bool = False
    dry_run: bool = False
    jobs: int | None = None
    """Processes on this machine. By default one for each core."""
    scheduler: str | None = None


@dataclass(frozen=True)
class Method:
    """All that decides a count besides the footage, in a form that can be sent to a worker."""

    site: Site | None
    model: Path | None
    detector: str | None
    options: SourceOptions
    version: str = edgegaze.__version__

    def observer(self, *, warn: bool = False) -> Observer:
        model = load_site_model(self.model) if self.model else None
        observer = Observer(self.site, model=model, detector=self.detector)
        for warning in observer.warnings() if warn else ():
            log.warning("%s", warning)
        return observer

    def digest(self) -> str:
        """Unmoved by how a number was typed, by the order of the zones, and by settings that come later."""
        site = self.site or Site()
        tables = [replace(site.camera, id=None), site.counting, *site.masks, *site.zones]
        chosen = [sorted(_chosen(table)) for table in tables]
        options = sorted((key, value) for key, value in self.options.items() if value)
        text = repr((sorted(map(repr, chosen)), options, self.detector or "yunet"))
        model = self.model.read_bytes() if self.model else b""
        return hashlib.sha256(text.encode() + model).hexdigest()[:16]


def _chosen(table: Any) -> Iterator[tuple[str, object]]:
    for each in fields(table):
        if (value := getattr(table, each.name)) != each.default:
            yield each.name, float(value) if isinstance(value, int) else value
