"""This module counts several live cameras in one process, with one database, MQTT connection and page.

Each camera is counted in a thread of its own, exactly as it would be alone. So a camera that is down holds up
only its own thread, and a machine that is too slow divides its time evenly among them.

A *run* is a `CameraRun`: the object that counts one camera and writes to its outputs.
"""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from dataclasses import replace
from typing import Any

from edgegaze.audience.archive.request import Method
from edgegaze.audience.camera_ids import default_camera_id, former_camera_id
from edgegaze.audience.outputs.home_assistant import site_link
from edgegaze.audience.outputs.messages import VisitLines
from edgegaze.audience.site import naming_file
from edgegaze.audience.site_file import SiteFile
from edgegaze.audience.watching import CameraRun, Shared, WatchOutputs
from edgegaze.errors import InputError
from edgegaze.sinks.background import Background
from edgegaze.sources import live_feed
from edgegaze.sources.feed import POLL_SECONDS, Feed
from edgegaze.sources.live import LiveSource

log = logging.getLogger(__name__)

_camera: ContextVar[str | None] = ContextVar("camera", default=None)
"""The id of the camera on whose behalf the current code runs, for log messages."""


class _Camera:
    """A camera's site file, checked as far as is possible without opening its source.

    `id` names the camera in the outputs. `former_id` is the default id under which older databases hold the
    same stream, or None. What is stored under that id becomes this camera's.
    """

    def __init__(self, file: SiteFile) -> None:
        self.file, address = file, file.address()
        with naming_file(file.path):
            if (feed := live_feed(address, file.options)) is None:
                raise InputError(
                    "camera.source must be picamera, usb or an address like rtsp://host/path: "
                    "recordings are counted one site file at a time"
                )
        self.feed: Feed = feed
        self.id = file.site.camera.id or default_camera_id(address, feed.name)
        self.former_id = None if file.site.camera.id else former_camera_id(address, feed.name)

    def prepare(self, outputs: WatchOutputs, shared: Shared, detector: str | None) -> CameraRun:
        """Load the camera's networks, and return the `CameraRun` that will count it, not yet started.

        `outputs` says which outputs the user asked for, and `shared` holds those that all cameras use
        together. `detector` is the face detector's name, or None for the default.
        """
        file = self.file
        method = Method(file.site, file.model, detector, file.options)
        serving = outputs.serving and outputs.serving._replace(
            config=file.path, site=file.site, observe=lambda site: replace(method, site=site).observer()
        )
        own = replace(outputs, serving=serving).with_footfall_of(file)
        with naming_file(file.path):
            observer = method.observer(warn=True)
            return CameraRun(self.id, observer, own, live=True, former_camera=self.former_id, shared=shared)


def watch_cameras(
    files: Sequence[SiteFile],
    outputs: WatchOutputs,
    detector: str | None = None,
    *,
    stopped: Callable[[], bool],
) -> None:
    """Count the camera of each site file until `stopped()` is true, then print a summary for each.

    files:    one site file for each camera
    outputs:  the outputs that all cameras write to
    detector: the face detector's name, or None for the default
    stopped:  polled by the calling thread

    A camera that gives no frames is retried indefinitely. An output that fails permanently stops every camera
    cleanly, and its error is raised. Raises an `InputError` if a source is not live, or if two cameras have
    the same id.
    """
    cameras = [_Camera(file) for file in files]
    _refuse_repeated_ids(cameras)
    link = site_link(outputs.mqtt, cameras[0].id, outputs.mqtt_ca) if outputs.mqtt else None
    shared = Shared(Background(VisitLines()), link, outputs.serving and outputs.serving.directory())
    with _naming_cameras_in_log():
        runs = [_as_camera(each.id, each.prepare, outputs, shared, detector) for each in cameras]
        with ExitStack() as opened:
            for opening in (shared.lines, link, shared.directory):
                opened.enter_context(opening or nullcontext())
            _count_side_by_side(runs, [each.feed for each in cameras], stopped)
        for part in (shared.lines, link):
            if part and part.dropped:
                log.warning("%s missed %d events", part.name, part.dropped)
        for run in runs:
            log.info("%s: %s", run.camera, run.summarise(Background(VisitLines())))


def _refuse_repeated_ids(cameras: Sequence[_Camera]) -> None:
    """Raise an `InputError` if two cameras have the same id, ignoring case."""
    firsts: dict[str, _Camera] = {}
    for camera in cameras:
        if (first := firsts.setdefault(camera.id.casefold(), camera)) is not camera:
            raise InputError(
                f"{first.file.path} and {camera.file.path} are both the camera {camera.id!r}: "
                "name each file once, and give each its own camera.id"
            )


def _count_side_by_side(
    runs: Sequence[CameraRun], feeds: Sequence[Feed], stopped: Callable[[], bool]
) -> None:
    """Count each run's feed in a thread of its own, until `stopped()` is true or any one thread ends.

    All the threads are then stopped and joined, and the first error that any has met is raised.
    """
    failures: list[BaseException] = []
    stopping = threading.Event()

    def count(run: CameraRun, feed: Feed) -> None:
        """Count one camera. When that ends, keep any error and tell the other threads to stop."""
        try:
            with LiveSource(feed, allow_still=True, may_be_down=True) as source:
                run.count(source, stopped=stopping.is_set)
        except BaseException as error:
            failures.append(error)
        finally:
            stopping.set()

    threads = [
        threading.Thread(target=_as_camera, args=(run.camera, count, run, feed), name="camera", daemon=True)
        for run, feed in zip(runs, feeds, strict=True)
    ]
    for thread in threads:
        thread.start()
    try:
        while not (stopped() or stopping.wait(POLL_SECONDS)):
            pass
    finally:
        stopping.set()
        for thread in threads:
            thread.join()
    if failures:
        raise failures[0]


def _as_camera(camera: str, job: Callable[..., Any], *arguments: object) -> Any:
    """Return `job(*arguments)`, run in a context in which log messages begin with the id `camera`."""
    context = copy_context()
    context.run(_camera.set, camera)
    return context.run(job, *arguments)


@contextmanager
def _naming_cameras_in_log() -> Iterator[None]:
    """Begin each camera's log messages with its id while this context is open.

    Messages otherwise name a stream by its host and port, which all cameras of one video recorder share.
    """
    plain = logging.getLogRecordFactory()

    def named(*arguments: Any, **options: Any) -> logging.LogRecord:
        """Make a log record as usual, and put the current camera's id before its message."""
        record = plain(*arguments, **options)
        if camera := _camera.get():
            record.msg, record.args = f"{camera}: {record.getMessage()}", None
        return record

    logging.setLogRecordFactory(named)
    try:
        yield
    finally:
        logging.setLogRecordFactory(plain)
