"""The camera and the page together, so that a calibration can be written as one step after another."""

from collections.abc import Iterator
from concurrent.futures import Future

from edgegaze.arrays import Bytes
from edgegaze.calibration.guided.takes import Result
from edgegaze.errors import SourceError
from edgegaze.records import Frame
from edgegaze.sources import Source
from edgegaze.vision.images import resized
from edgegaze.web.channel import Channel, Message

LARGEST_SIDE = 1280  # Some 350 pictures are held in memory.
SILENT_CAMERA = "The camera has stopped. Check its cable or connection: edgegaze is waiting for it."


class Cancelled(Exception):
    """The page that ran the calibration has been closed, or has asked to stop. Its text says which."""


class _Silence(Exception):
    pass


class PageStage:
    """Every page is sent the same view. While a calibration runs, only its `owner` is listened to."""

    def __init__(self, source: Source, page: Channel) -> None:
        self._source, self._page = source, page
        source.on_idle = self._interrupt
        self.owner: tuple[int, str] | None = None
        """The client's number, and the name by which that page knows itself."""
        self._step = 0
        self._reply: str | None = None
        self._notice = ""

    def show(self, view: str, **details: object) -> None:
        self._step, self._reply = self._step + 1, None
        owner = self.owner[1] if self.owner else None
        self._page.publish(
            {"type": "view", "view": view, "step": self._step, "owner": owner, **details}, state="view"
        )

    def notify(self, text: str) -> None:
        if text != self._notice:
            self._notice = text
            self._page.publish({"type": "notice", "text": text}, state="notice")

    def next_frame(self) -> Frame | None:
        """None after a second without one. The source must be inside its `with` block."""
        try:
            frame = next(iter(self._source))
        except StopIteration:
            raise SourceError(f"{self._source.name}: the camera has been closed") from None
        except _Silence:
            self.notify(SILENT_CAMERA)
            return None
        if self._notice == SILENT_CAMERA:
            self.notify("")
        return frame

    def requests(self) -> Iterator[tuple[int, Message]]:
        while self._page.inbox:
            yield self._page.inbox.popleft()

    def pictures(self) -> Iterator[tuple[Bytes, float]]:
        while True:
            if frame := self._tick():
                yield shrunk(frame.image), frame.time

    def ask(self, view: str, **details: object) -> str:
        self.show(view, **details)
        while self._reply is None:
            self._tick()
        return self._reply

    def wait(self, job: Future[Result], text: str) -> Result:
        if not job.done():
            self.show("wait", text=text)
        while not job.done():
            self._tick()
        return job.result()

    def _tick(self) -> Frame | None:
        frame = self.next_frame()
        assert self.owner is not None
        for client, message in self.requests():
            if client == self.owner[0]:
                if message.get("do") == "cancel":
                    raise Cancelled(message.get("why", ""))
                if message.get("step") == self._step:
                    self._reply = str(message.get("do"))
        if self.owner[0] not in self._page.clients:
            raise Cancelled("closed")
        return frame

    def _interrupt(self) -> None:
        raise _Silence


def shrunk(image: Bytes) -> Bytes:
    return image if max(image.shape) <= LARGEST_SIDE else resized(image, LARGEST_SIDE / max(image.shape))
