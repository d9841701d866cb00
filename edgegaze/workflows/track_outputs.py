"""This module turns the outputs that a user asked `track` for into the sinks of one run.

A *sink* is an object that is given each frame's result, and a *run* is one execution of `track`. A *live*
source is a camera or a stream, and *stills* are unrelated pictures without times.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from edgegaze.desktop.settings import PointerSettings
from edgegaze.errors import InputError
from edgegaze.extras import require
from edgegaze.files import LABELS, PathLike, is_stdout
from edgegaze.guard import FileKind, guard
from edgegaze.personal.events import Area, Event, EventFinder, Region
from edgegaze.pipeline import Output
from edgegaze.records import Gaze
from edgegaze.screen import Display
from edgegaze.sinks.background import Background
from edgegaze.sinks.base import Learn
from edgegaze.sinks.formats import Format, named_format
from edgegaze.sinks.tables import EventTable, GazeTable
from edgegaze.sources import Source
from edgegaze.web import DEFAULT_HOST, DEFAULT_PORT


@dataclass(frozen=True)
class OutputPlan:
    """Where the results of `track` go.

    Rows without a file go to stdout, unless events do or the pointer is used. Options that contradict each
    other raise an `InputError`, and those that need a missing extra are refused too.
    """

    gaze: Sequence[Path] = ()
    """The files for rows of gaze. "-" is stdout."""
    events: Path | None = None
    """The file for events."""
    form: Format | None = None
    """The tables' format, or None to go by their names."""
    regions: Sequence[Region] = ()
    """The named rectangles of the screen on which the gaze can dwell."""
    video: Path | None = None
    """The file for an annotated video."""
    mqtt: str | None = None
    """The MQTT broker's address."""
    mqtt_ca: Path | None = None
    """The certificate file by which the broker is verified."""
    osc: str | None = None
    """The address for Open Sound Control messages."""
    lsl: str | None = None
    """The name under which Lab Streaming Layer streams are announced."""
    bids: Path | None = None
    """The folder and name of a BIDS run to add. It needs the screen's geometry in `display`."""
    display: Display | None = None
    serve: bool = False
    """Whether the pages and the WebSocket are served, on `host` and `port`."""
    host: str = DEFAULT_HOST
    port: int = DEFAULT_PORT
    origins: Sequence[str] = ()
    """Other sites whose pages may use the WebSocket."""
    pointer: PointerSettings = field(default_factory=PointerSettings)
    """How the gaze drives the desktop's pointer, if at all."""

    def __post_init__(self) -> None:
        if self.mqtt_ca and not self.mqtt:
            raise InputError("--mqtt-ca needs --mqtt mqtts://host")
        if self.osc is not None:
            require("osc", "--osc")
        if self.lsl is not None:
            require("lsl", "--lsl")
        if bool(self.bids) != bool(self.display):
            raise InputError("--bids goes with the screen's --screen, --distance and --resolution")
        if self.serve:
            require("web", "--serve")
        elif self.origins or (self.host, self.port) != (DEFAULT_HOST, DEFAULT_PORT):
            raise InputError("--host, --port and --origin need --serve")
        if sum(map(is_stdout, self.tables)) > 1:
            raise InputError("stdout is named for two outputs: give each its own")

    @property
    def gaze_tables(self) -> Sequence[Path]:
        """The paths that get rows of gaze, including "-" where stdout gets them by default."""
        is_quiet = self.pointer.is_wanted or (self.events and is_stdout(self.events))
        return self.gaze or ([] if is_quiet else [Path("-")])

    @property
    def tables(self) -> list[Path]:
        """The paths of all tables: those of gaze, and then that of events."""
        return [*self.gaze_tables, *filter(None, [self.events])]

    @property
    def uses_stdout(self) -> bool:
        """Whether any table goes to stdout."""
        return any(map(is_stdout, self.tables))

    @property
    def needs_point(self) -> list[str]:
        """The options given that mean nothing without a point on a screen."""
        return [option for option, value in {"--region": self.regions, "--bids": self.bids}.items() if value]

    def check(self, source: Source, inputs: Sequence[PathLike]) -> None:
        """Raise an `EdgegazeError` if an output would destroy a file, or its name contradicts the format.

        It also refuses events and BIDS files if `source` has only stills. `inputs` are the files and folders
        that the run reads, which no output may replace.
        """
        guard(
            *((path, FileKind.ROWS) for path in self.gaze_tables),
            (self.events, FileKind.EVENTS),
            (self.video, FileKind.VIDEO),
            inputs=[*inputs, *(Path(path, LABELS) for path in inputs), *_pictures(source), self.mqtt_ca],
        )
        named = [named_format(path) for path in self.tables]
        if self.form and None not in named and self.form not in named:
            raise InputError(f"{self.tables[0]}: the name promises {named[0]}, but --format is {self.form}")
        if source.stills and (self.events or self.bids):
            raise InputError(
                f"{source.name}: {'events' if self.events else 'BIDS files'} need the times "
                "of a video or a camera, and stills have none"
            )

    def sinks(
        self,
        source: Source,
        area: Area | None,
        finder: EventFinder | None = None,
        learn: Learn | None = None,
    ) -> list[Output[Gaze, Event]]:
        """Return the sinks for one run, not yet entered. With a live `source`, none of them blocks.

        area: the model's calibrated area, or None without a model
        finder: the event finder. A served page may change its regions, which every sink then follows.
        learn: takes a served page's x and y as a calibration sample; or None
        """
        live, files = source.live, [picture.name for picture in _pictures(source)]
        regions = finder.regions if finder else self.regions
        batched = not (live or self.serve)
        non_blocking: list[Output[Gaze, Event]] = []
        blocking: list[Output[Gaze, Event]] = [
            GazeTable(path, self.form, live=live, regions=regions, files=files, batched=batched)
            for path in self.gaze_tables
        ]
        if self.events:
            blocking.append(EventTable(self.events, self.form, live=live))
        if self.video:
            from edgegaze.sinks.annotated import AnnotatedVideo

            blocking.append(AnnotatedVideo(self.video, area, regions=regions, rate=source.rate, live=live))
        if self.serve:
            from edgegaze.web.server import Server
            from edgegaze.web.sink import WebSink

            server = Server(self.host, self.port, self.origins)
            non_blocking.append(WebSink(server, area, live=live, regions=regions, finder=finder, learn=learn))
        if self.mqtt is not None:
            from edgegaze.sinks.mqtt import MqttSink

            non_blocking.append(MqttSink(self.mqtt, live=live, ca_file=self.mqtt_ca, regions=regions))
        if self.osc is not None:
            from edgegaze.sinks.osc import OscSink

            non_blocking.append(OscSink(self.osc, live=live))
        if self.lsl is not None:
            from edgegaze.sinks.lsl import LslSink

            non_blocking.append(LslSink(self.lsl, area, live=live, rate=source.rate))
        if self.bids and self.display and area:
            from edgegaze.sinks.bids import BidsSink

            blocking.append(BidsSink(self.bids, self.display, area, live=live, rate=source.rate))
        return [*non_blocking, *(Background(sink) if live else sink for sink in blocking)]


def _pictures(source: Source) -> list[Path]:
    """Return the paths of a source of still pictures, or none for another source."""
    return getattr(source, "paths", [])
