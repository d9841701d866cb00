"""This module does the work of `edgegaze watch`: it joins a source, a watcher and the outputs.

The *watcher* is the `Watcher` object, which turns one camera's frames into visits.

A *visit* is one face's stay in view. A *run* is one camera's counting, from the command's start to its end.
*Footfall* is the count of passers-by from the Frigate video recorder.
"""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from edgegaze import pipeline
from edgegaze.audience.camera_ids import default_camera_id, former_camera_id
from edgegaze.audience.footfall import Frigate, FrigateView
from edgegaze.audience.observer import Observer
from edgegaze.audience.outputs.home_assistant import Publisher
from edgegaze.audience.outputs.messages import (
    FACELESS_NOTE,
    Message,
    VisitLines,
    summary_message,
    summary_sentence,
)
from edgegaze.audience.outputs.pictures import VisitVideo
from edgegaze.audience.processor import VisitProcessor, VisitUpdate
from edgegaze.audience.site import Site
from edgegaze.audience.site_file import SiteFile
from edgegaze.audience.visits.clock import Clock
from edgegaze.audience.visits.store import VisitStore
from edgegaze.audience.watcher import Watcher
from edgegaze.errors import InputError
from edgegaze.extras import require
from edgegaze.files import PathLike
from edgegaze.guard import FileKind, guard
from edgegaze.progress import Progress, no_progress
from edgegaze.records import Frame
from edgegaze.sinks.background import Background
from edgegaze.sinks.mqtt import MqttLink
from edgegaze.sinks.video import VideoWriter
from edgegaze.sources import Source

if TYPE_CHECKING:
    from edgegaze.audience.page.directory import Directory

log = logging.getLogger(__name__)

VisitOutput = pipeline.Output[VisitUpdate, Message]
NO_FRAME = Frame(np.zeros((0, 0), np.uint8), 0.0, 0)
"""An empty frame, for events and updates that belong to no frame."""


class Serving(NamedTuple):
    """The settings of the live page: where it listens, and which site it edits."""

    host: str
    port: int
    config: Path | None
    """The site file that the page saves to, or None if `watch` was given none."""
    site: Site
    observe: Callable[[Site], Observer]
    """Makes the observer of a site that the page has saved."""
    time_zone: tzinfo | None = None
    """The time zone in which the page's day begins, or None for the machine's."""

    def directory(self) -> "Directory":
        """Return the page's server, not yet listening.

        Its modules are imported only here, because they need the optional `web` dependencies.
        """
        from edgegaze.audience.page.directory import Directory
        from edgegaze.web.server import Server

        return Directory(Server(self.host, self.port, pages={"/": "watch.html"}))


class Shared(NamedTuple):
    """The outputs that several cameras write to, and that none of them opens or closes."""

    lines: VisitOutput
    """The JSON lines on standard output."""
    link: MqttLink | None
    """The connection to the MQTT broker, if any."""
    directory: "Directory | None"
    """The live page's server and its list of cameras, if any."""


@dataclass(frozen=True)
class WatchOutputs:
    """The outputs that the options of `edgegaze watch` ask for.

    db:       the SQLite database of visits
    mqtt:     the broker's URL
    mqtt_ca:  a file of certificates to trust for that broker
    video:    an annotated video
    snapshot: one annotated picture, which is saved instead of counting
    blur:     whether the video and the snapshot are anonymised
    quiet:    whether events are kept off standard output
    serving:  the live page
    footfall: the Frigate camera that counts passers-by
    """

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
        """Check, before any work, that the outputs go together and that their files may be written.

        `inputs` are the paths that the run reads, which no output may overwrite. Options that conflict raise
        an `InputError`.
        """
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

    def with_footfall_of(self, file: SiteFile | None) -> Self:
        """Return these outputs with the site file's Frigate camera, unless they name one already."""
        if self.footfall or not (file and file.footfall):
            return self
        if not self.mqtt:
            log.warning("%s: footfall is not counted without --mqtt, which names Frigate's broker", file.path)
            return self
        return replace(self, footfall=file.footfall)

    def check_recorded(self) -> None:
        """Raise an `InputError` if an output needs a live source. Call it when the source is a recording."""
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
    progress: Progress = no_progress,
) -> str:
    """Count the visits in one source until it ends or `stopped()` is true, and return a summary sentence.

    source:   the opened source
    address:  the source as the user gave it, from which a default camera id is made
    observer: measures the faces and decides their zones
    outputs:  where the visits go
    camera:   the camera's id, or None for the default
    start:    the Unix time of a recording's first frame
    stopped:  polled while counting
    progress: shows how far a recording has been read

    Raises an `InputError` if the source is a single picture, or if `start` or an output does not suit it.
    """
    live = source.live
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
    run = CameraRun(camera, observer, outputs, live=live, start=start, rate=source.rate, former_camera=former)
    run.count(source, stopped=stopped, progress=progress)
    return run.summarise(Background(VisitLines()) if live else VisitLines())


class CameraRun:
    """One camera's watcher, joined to its outputs. Call `count`, and then `summarise`.

    camera:        the camera's id
    observer:      measures the faces and decides their zones
    outputs:       where the visits go
    live:          whether the source is live
    start:         the Unix time of a recording's first frame
    rate:          the source's frames a second
    former_camera: an older id, whose stored runs become this camera's
    shared:        the outputs in common, if the camera is one of several in the process
    """

    def __init__(
        self,
        camera: str,
        observer: Observer,
        outputs: WatchOutputs,
        *,
        live: bool,
        start: float | None = None,
        rate: float | None = None,
        former_camera: str | None = None,
        shared: Shared | None = None,
    ) -> None:
        self.camera, self._watcher, self._clock = camera, Watcher(observer), Clock(start)
        watcher, clock, zones = self._watcher, self._clock, observer.zone_names
        # Outputs are written in order. The database comes first, so that no event is published before it is
        # stored, when a power cut could still lose it.
        self._sinks: list[VisitOutput] = []
        store = frigate = None
        if outputs.db:
            close = observer.close_zones()
            store = VisitStore(
                outputs.db,
                camera,
                observer.site,
                zones,
                clock,
                close_zones=close,
                former_camera=former_camera,
            )
            self._sinks.append(store)
        if outputs.mqtt:
            link = shared.link if shared else None
            publisher = Publisher(
                outputs.mqtt, camera, zones, live=live, ca_file=outputs.mqtt_ca, shared=link
            )
            self._sinks.append(publisher)
            frigate = Frigate(outputs.footfall, publisher.link) if outputs.footfall else None
        if not outputs.quiet:
            own = Background(VisitLines()) if live else VisitLines()
            self._sinks.append(_Borrowed(shared.lines) if shared else own)
        if outputs.video:
            writer = VideoWriter(outputs.video, rate=rate, live=live)
            self._sinks.append(VisitVideo(writer, watcher, blur=outputs.blur))
        self._processor = VisitProcessor(watcher, camera, clock, live=live, frigate=frigate)
        if serving := outputs.serving:
            from edgegaze.audience.page.counts import Stored
            from edgegaze.audience.page.live import LivePage
            from edgegaze.audience.setup.editor import Editor

            editor = Editor(serving.config, serving.site, serving.observe)
            stored = Stored(outputs.db, serving.time_zone, store) if outputs.db and store else None
            host = shared.directory if shared and shared.directory else serving.directory()
            self._sinks.append(LivePage(host, self._processor, editor, camera, stored, serves=shared is None))

    def count(self, source: Source, *, stopped: Callable[[], bool], progress: Progress = no_progress) -> None:
        """Open the outputs, count until the source ends or `stopped()` holds, and close them all."""
        if source.live:
            self._clock.restart()
        pipeline.run(
            source, self._processor, self._sinks,
            stopped=stopped, progress=progress, title="Watching", placeholder=NO_FRAME,
        )  # fmt: skip
        for sink in self._sinks:
            if sink.dropped:
                log.warning("%s missed %d events", sink.name, sink.dropped)

    def summarise(self, lines: VisitOutput) -> str:
        """Open `lines`, write the closing summary to it, and return a sentence about what happened.

        Call it after `count`. `lines` is an output of JSON lines that is not yet open.
        """
        counted, watcher = self._processor, self._watcher
        facts = {"seconds": round(counted.time, 3), "frames": counted.frames, "posters": watcher.posters}
        facts["faceless_seconds"] = faceless = round(watcher.movement.seconds, 3)
        zones, close = watcher.observer.zone_names, watcher.observer.close_zones()
        summary = summary_message(counted.tally, zones, close, camera=self.camera, **facts)
        if footfall := counted.footfall:
            summary["passers_by"] = footfall.total or footfall.shown
        with lines:
            lines.write_event(NO_FRAME, summary)
        caveat = f" For {faceless:.0f} s there was {FACELESS_NOTE}." if faceless >= 1 else ""
        return summary_sentence(counted.tally, counted.time) + caveat


class _Borrowed(VisitOutput):
    """Writes to an output that its owner opens and closes."""

    def __init__(self, output: VisitOutput) -> None:
        self._output = output

    def write(self, frame: Frame, result: VisitUpdate) -> None:
        """Pass a step's result on to the shared output."""
        self._output.write(frame, result)

    def write_event(self, frame: Frame, event: Message) -> None:
        """Pass an event on to the shared output."""
        self._output.write_event(frame, event)
