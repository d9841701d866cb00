"""This module joins the camera and the page, so that a calibration can be written as sequential steps.

A *stage* is that pair, as a guided calibration uses it. A *view* is one named screen of the page. The *owner*
is the page that started the calibration that is under way.
"""

from collections.abc import Iterator
from concurrent.futures import Future

from edgegaze.arrays import Bytes
from edgegaze.calibration.guided.takes import Result
from edgegaze.errors import SourceError
from edgegaze.records import Frame
from edgegaze.sources import Source
from edgegaze.vision.images import resized
from edgegaze.web.channel import Channel, Message

LARGEST_SIDE = 1280
"""The longest side of a kept picture, in pixels. Raising it costs memory, as some 350 pictures are held."""
SILENT_CAMERA = "The camera has stopped. Check its cable or connection: edgegaze is waiting for it."


class Cancelled(Exception):
    """The page that ran the calibration has been closed, or has asked to stop. Its text says which."""


class _Silence(Exception):
    """Raised from the source's idle callback, to break off the wait for a frame."""

    pass


class PageStage:
    """The `Stage` of a guided calibration, made of the camera `source` and the `page` channel.

    Every page is sent the same view. While a calibration runs, only its `owner` is listened to. `pictures`,
    `ask` and `wait` raise `Cancelled` if that page cancels or closes.
    """

    def __init__(self, source: Source, page: Channel) -> None:
        self._source, self._page = source, page
        source.on_idle = self._interrupt
        self.owner: tuple[int, str] | None = None
        """The client's number, and the name by which that page knows itself."""
        self._step = 0
        """The number of the current view. A page's reply carries it, so that a late one can be ignored."""
        self._reply: str | None = None
        self._notice = ""

    def show(self, view: str, **details: object) -> None:
        """Send every page the named `view` with its `details`. Replies to earlier views are then ignored."""
        self._step, self._reply = self._step + 1, None
        owner = self.owner[1] if self.owner else None
        self._page.publish(
            {"type": "view", "view": view, "step": self._step, "owner": owner, **details}, state="view"
        )

    def notify(self, text: str) -> None:
        """Show `text` as a notice over the view, or remove the notice if it is empty."""
        if text != self._notice:
            self._notice = text
            self._page.publish({"type": "notice", "text": text}, state="notice")

    def next_frame(self) -> Frame | None:
        """Return the camera's next frame, or None after a second without one.

        The source must be inside its `with` block. Raises a `SourceError` if it has ended.
        """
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
        """Take the waiting requests from the inbox, and yield each with its sender's number first."""
        while self._page.inbox:
            yield self._page.inbox.popleft()

    def pictures(self) -> Iterator[tuple[Bytes, float]]:
        """Yield the camera's pictures, shrunk to `LARGEST_SIDE`, and their times in seconds, without end."""
        while True:
            if frame := self._tick():
                yield shrunk(frame.image), frame.time

    def ask(self, view: str, **details: object) -> str:
        """Show the named `view` with its `details`, and wait for the owner's reply and return it."""
        self.show(view, **details)
        while self._reply is None:
            self._tick()
        return self._reply

    def wait(self, job: Future[Result], text: str) -> Result:
        """Show `text` until `job` is done, and return its result. The camera is read meanwhile."""
        if not job.done():
            self.show("wait", text=text)
        while not job.done():
            self._tick()
        return job.result()

    def _tick(self) -> Frame | None:
        """Read a frame and the owner's messages, and return the frame, or None if the camera is silent.

        It stores any reply to the current view, and raises `Cancelled` if the owner has cancelled or closed.
        Other pages' messages are discarded.
        """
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
        """Break off the wait for a frame, when the source reports that it is idle."""
        raise _Silence


def shrunk(image: Bytes) -> Bytes:
    """Return `image`, shrunk if its longer side is over `LARGEST_SIDE` pixels."""
    return image if max(image.shape) <= LARGEST_SIDE else resized(image, LARGEST_SIDE / max(image.shape))
