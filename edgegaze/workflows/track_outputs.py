"""From the outputs that the user asked `track` for to the sinks of one run."""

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
    """Where results go. Rows without a file go to stdout, unless events do or the pointer is used."""

    gaze: Sequence[Path] = ()
    events: Path | None = None
    form: Format | None = None
    regions: Sequence[Region] = ()
    video: Path | None = None
    mqtt: str | None = None
    mqtt_ca: Path | None = None
    osc: str | None = None
    lsl: str | None = None
    bids: Path | None = None
    display: Display | None = None
    serve: bool = False
    host: str = DEFAULT_HOST
    port: int = DEFAULT_PORT
    origins: Sequence[str] = ()
    pointer: PointerSettings = field(default_factory=PointerSettings)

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
        is_quiet = self.pointer.is_wanted or (self.events and is_stdout(self.events))
        return self.gaze or ([] if is_quiet else [Path("-")])

    @property
    def tables(self) -> list[Path]:
        return [*self.gaze_tables, *filter(None, [self.events])]

    @property
    def uses_stdout(self) -> bool:
        return any(map(is_stdout, self.tables))

    @property
    def needs_point(self) -> list[str]:
        """The options given that mean nothing without a point on a screen."""
        return [option for option, value in {"--region": self.regions, "--bids": self.bids}.items() if value]

    def check(self, source: Source, inputs: Sequence[PathLike]) -> None:
        """Refuse what would destroy a file, mislead by its name, or ask more than the source has."""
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
        """Not yet entered. `area` is None without a model. With a live source, none of them ever waits.

        A served page may change the `finder`'s regions, which every sink then follows, and call `learn`.
        """
        live, files = source.live, [picture.name for picture in _pictures(source)]
        regions = finder.regions if finder else self.regions
        batched = not (live or self.serve)
        prompt: list[Output[Gaze, Event]] = []
        may_wait: list[Output[Gaze, Event]] = [
            GazeTable(path, self.form, live=live, regions=regions, files=files, batched=batched)
            for path in self.gaze_tables
        ]
        if self.events:
            may_wait.append(EventTable(self.events, self.form, live=live))
        if self.video:
            from edgegaze.sinks.annotated import AnnotatedVideo

            may_wait.append(AnnotatedVideo(self.video, area, regions=regions, rate=source.rate, live=live))
        if self.serve:
            from edgegaze.web.server import Server
            from edgegaze.web.sink import WebSink

            server = Server(self.host, self.port, self.origins)
            prompt.append(WebSink(server, area, live=live, regions=regions, finder=finder, learn=learn))
        if self.mqtt is not None:
            from edgegaze.sinks.mqtt import MqttSink

            prompt.append(MqttSink(self.mqtt, live=live, ca_file=self.mqtt_ca, regions=regions))
        if self.osc is not None:
            from edgegaze.sinks.osc import OscSink

            prompt.append(OscSink(self.osc, live=live))
        if self.lsl is not None:
            from edgegaze.sinks.lsl import LslSink

            prompt.append(LslSink(self.lsl, area, live=live, rate=source.rate))
        if self.bids and self.display and area:
            from edgegaze.sinks.bids import BidsSink

            may_wait.append(BidsSink(self.bids, self.display, area, live=live, rate=source.rate))
        return [*prompt, *(Background(sink) if live else sink for sink in may_wait)]


def _pictures(source: Source) -> list[Path]:
    return getattr(source, "paths", [])
