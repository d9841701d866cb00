"""A video of what the watcher sees."""

from types import TracebackType
from typing import Self

from edgegaze.audience.outputs.messages import Message
from edgegaze.audience.outputs.overlay import Overlay, marks_of
from edgegaze.audience.processor import VisitUpdate
from edgegaze.audience.watcher import Watcher
from edgegaze.pipeline import Output
from edgegaze.records import Frame
from edgegaze.sinks.video import VideoWriter


class VisitVideo(Output[VisitUpdate, Message]):
    """Never in the background: it reads the watcher's people, and a face out of place would not be hidden."""

    needs_image = True

    def __init__(self, video: VideoWriter, watcher: Watcher, *, blur: bool) -> None:
        self._video, self._watcher, self._overlay = video, watcher, Overlay(watcher.observer, blur=blur)

    def __enter__(self) -> Self:
        self._video.__enter__()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._video.__exit__(kind, error, trace)

    def write(self, frame: Frame, result: VisitUpdate) -> None:
        marks, self._overlay.observer = marks_of(self._watcher.people, frame.time), self._watcher.observer
        overall, in_view = result.tally.overall, len(result.still_open)
        caption = f"{frame.time:.1f} s, in view {in_view}, gone {overall.faces} ({overall.watchers} watchers)"
        self._overlay.notice(frame.image, frame.time)
        self._video.write(self._overlay.draw(frame.image, marks, caption), frame.time)
