"""What `edgegaze watch` does: the visits of passers-by, from a source to the outputs."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgegaze import pipeline
from edgegaze.audience.camera_ids import default_camera_id, former_camera_id
from edgegaze.audience.footfall import Frigate, FrigateView
from edgegaze.audience.observer import Observer
from edgegaze.audience.outputs.home_assistant import Publisher
from edgegaze.audience.outputs.messages import Message, VisitLines, summary_message, summary_sentence
from edgegaze.audience.outputs.pictures import VisitVideo
from edgegaze.audience.processor import VisitProcessor, VisitUpdate
from edgegaze.audience.site import Site
from edgegaze.audience.visits.clock import Clock
from edgegaze.audience.visits.store import VisitStore
from edgegaze.audience.watcher import Watcher
from edgegaze.errors import InputError
from edgegaze.extras import require
from edgegaze.files import PathLike
from edgegaze.guard import FileKind, guard
from edgegaze.progress import Progress, quietly
from edgegaze.records import Frame
from edgegaze.sinks.background import Background
from edgegaze.sinks.video import VideoWriter
from edgegaze.sources import Source

log = logging.getLogger(__name__)

VisitOutput = pipeline.Output[VisitUpdate, Message]
NO_FRAME = Frame(np.zeros((0, 0), np.uint8), 0.0, 0)


class Serving(NamedTuple):
    host: str
    port: int
    config: Path | None
    site: Site
    observe: Callable[[Site], Observer]
    """Makes the observer of a site that the page has saved."""
    time_zone: tzinfo | None = None


@dataclass(frozen=True)
class WatchOutputs:
    db: Path | None = None
    mqtt: str | None = None
    mqtt_ca: Path | None = None
    video: Path | None = None
    snapshot: Path | None = None
    blur: bool = True
    quiet: bool = False
    serving: Serving | None = None
    footfall: FrigateView | None = None

    def check(self, inputs: Iterable[PathLike | None]) -> None:
        if self.mqtt == "":
            raise InputError("--mqtt is empty: it must look like mqtt://host")
        if self.mqtt_ca and not self.mqtt:
            raise InputError("--mqtt-ca needs --mqtt mqtts://host")
        if self.footfall and not self.mqtt:
            raise InputError("--footfall needs --mqtt, the broker to which Frigate publishes")
        if self.snapshot and (self.db or self.mqtt or self.video or self.serving):
            raise InputError(
                "--snapshot saves one picture and stops: leave out --db, --mqtt, --video and --serve"
            )
        if self.serving:
            require("web", "--serve")
        written = (
            (self.db, FileKind.DATABASE),
            (self.snapshot, FileKind.PICTURE),
            (self.video, FileKind.VIDEO),
        )
        guard(*written, inputs=[*inputs, self.mqtt_ca])

    def check_recorded(self) -> None:
        if self.serving or self.footfall:
            raise InputError(
                "--serve and --footfall need a live camera or stream: for a recording, see --video"
            )


def watch(
    source: Source,
    address: str,
    observer: Observer,
    outputs: WatchOutputs,
    camera: str | None = None,
    start: float | None = None,
    *,
    stopped: Callable[[], bool] = lambda: False,
    progress: Progress = quietly,
) -> str:
    """Go on until the source ends or `stopped()` holds. Returns a line about what happened."""
    live, zones = source.live, observer.zone_names
    if not live:
        outputs.check_recorded()
    if live and start is not None:
        raise InputError("--start is for recordings: a camera's visits are dated by the clock")
    if source.stills and source.length == 1:
        raise InputError(f"{source.name}: one picture holds no visit: give a video, or add --snapshot")
    if source.stills:
        log.warning("%s: pictures have no times, so these are taken as 30 a second", source.name)
    former = None if camera else former_camera_id(address, source.name)
    camera = camera or (default_camera_id(address, source.name) if live else "recording")
    if outputs.db and start is None and not live:
        log.warning("%s does not say when it began, so its visits get no date: give --start", source.name)
        start = 0.0
    watcher, clock = Watcher(observer), Clock(start)
    lines: VisitOutput = Background(VisitLines()) if live else VisitLines()

    # The database comes first, so that nothing is told that a power cut could still undo.
    sinks: list[VisitOutput] = []
    if outputs.db:
        close = observer.close_zones()
        sinks.append(
            VisitStore(
                outputs.db, camera, observer.site, zones, clock, close_zones=close, former_camera=former
            )
        )
    frigate = None
    if outputs.mqtt:
        sinks.append(publisher := Publisher(outputs.mqtt, camera, zones, live=live, ca_file=outputs.mqtt_ca))
        frigate = Frigate(outputs.footfall, publisher.link) if outputs.footfall else None
    if not outputs.quiet:
        sinks.append(lines)
    if outputs.video:
        writer = VideoWriter(outputs.video, rate=source.rate, live=live)
        sinks.append(VisitVideo(writer, watcher, blur=outputs.blur))

    counted = VisitProcessor(watcher, camera, clock, live=live, frigate=frigate)
    if serving := outputs.serving:
        from edgegaze.audience.page.live import LivePage
        from edgegaze.audience.setup.editor import Editor
        from edgegaze.web.server import Server

        server = Server(serving.host, serving.port, pages={"/": "watch.html"})
        editor = Editor(serving.config, serving.site, serving.observe)
        sinks.append(LivePage(server, watcher, editor, counted.change, camera, outputs.db, serving.time_zone))
    pipeline.run(source, counted, sinks, stopped=stopped, progress=progress, title="Watching")
    for sink in sinks:
        if sink.dropped:
            log.warning("%s missed %d events", sink.name, sink.dropped)
    facts = {"seconds": round(counted.time, 3), "frames": counted.frames, "posters": watcher.posters}
    with lines:
        zones, close = watcher.observer.zone_names, watcher.observer.close_zones()
        summary = summary_message(counted.tally, zones, close, camera=camera, **facts)
        if footfall := counted.footfall:
            summary["passers_by"] = footfall.total or footfall.shown
        lines.write_event(NO_FRAME, summary)
    return summary_sentence(counted.tally, counted.time)
