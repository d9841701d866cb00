"""This module holds the main loop, which passes frames from a source through a processor to the outputs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from types import TracebackType
from typing import Generic, Protocol, Self, TypeVar

from edgegaze.progress import Progress, no_progress
from edgegaze.records import Frame

Result = TypeVar("Result")
Event = TypeVar("Event")
Result_co = TypeVar("Result_co", covariant=True)
Event_co = TypeVar("Event_co", covariant=True)


class Frames(Protocol):
    """The part of a `sources.Source` that the loop needs. That class explains the attributes."""

    live: bool
    length: int | None
    on_idle: Callable[[], object] | None

    def __iter__(self) -> Iterator[Frame]:
        """Yield the frames in order."""

    def close(self) -> None:
        """Release the source and end its iteration."""


class Processor(Protocol[Result_co, Event_co]):
    """The per-frame work of the loop, such as tracking.

    Each method is one step. It returns a result, or None if it has none, and the events that became known.
    """

    def update(self, frame: Frame) -> tuple[Result_co | None, Sequence[Event_co]]:
        """Process one frame, and return its result and events."""

    def idle(self) -> tuple[Result_co | None, Sequence[Event_co]]:
        """Return the result and events for another second in which a camera gave no frame."""

    def finish(self) -> tuple[Result_co | None, Sequence[Event_co]]:
        """End the events that are under way, as no more frames will come, and return the last step."""


class Output(Generic[Result, Event]):
    """The base class of outputs: a context manager that receives each step's result, then its events.

    Override what you need. With a live source, an output that may block is wrapped in
    `sinks.background.Background`.
    """

    name = ""
    """The output's name in messages."""
    dropped = 0
    """The number of results that never reached the consumer."""
    needs_image = False
    """Whether it reads `frame.image`. If so, it gets no result from a step without a new frame."""
    needs_results = needs_events = True
    """Whether it still uses results, and events. Unused ones are neither queued nor counted as dropped."""
    closing_seconds = 1.0
    """The seconds for which its backlog is waited for at the end of a live run."""
    __entered: AbstractContextManager[None] = nullcontext()

    @contextmanager
    def _lifetime(self) -> Iterator[None]:
        """Open the output, yield, and close it.

        A `KeyboardInterrupt` arrives at the yield if the processing of a recording was cut short.
        """
        yield

    def __enter__(self) -> Self:
        self.__entered = self._lifetime()
        self.__entered.__enter__()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.__entered.__exit__(kind, error, trace)

    def write(self, frame: Frame, result: Result) -> None:
        """Receive one step's `result`, with the latest `frame`."""

    def write_event(self, frame: Frame, event: Event) -> None:
        """Receive an `event`, with the `frame` at which it became known."""


def run(
    source: Frames,
    processor: Processor[Result, Event],
    outputs: Sequence[Output[Result, Event]],
    *,
    stopped: Callable[[], bool] = lambda: False,
    progress: Progress = no_progress,
    title: str = "",
    placeholder: Frame | None = None,
) -> bool:
    """Process frames until the source ends, `stopped()` is true or Ctrl-C is pressed, then close everything.

    source: gives the frames
    processor: turns each frame into a result and events
    outputs: each receives the whole of a step before the next receives any of it, so what the first stores is
        safe before the second announces it. The first is also opened last and closed first.
    stopped: polled after each frame, and in each idle second of a live source
    progress, title: the progress reporter and its description, used only for a source that is not live
    placeholder: the frame that goes with steps that come before any real frame. Without it they are not
        delivered.

    Returns True if the run was stopped or interrupted, and False if the source ended. Errors of the source,
    the processor and the outputs propagate.
    """
    last = placeholder
    is_interrupted = False

    def deliver(result: Result | None, events: Sequence[Event], *, has_image: bool = False) -> None:
        """Pass one step to every output. `has_image` says that the step has a new frame."""
        if last is None:
            return
        for output in outputs:
            if result is not None and (has_image or not output.needs_image):
                output.write(last, result)
            for event in events:
                output.write_event(last, event)

    source.on_idle = lambda: source.close() if stopped() else deliver(*processor.idle())
    try:
        with ExitStack() as opened:
            try:
                try:
                    for output in reversed(outputs):
                        opened.enter_context(output)
                    for frame in source if source.live else progress(source, title, source.length):
                        last = frame
                        deliver(*processor.update(frame), has_image=True)
                        if stopped():
                            break
                finally:
                    # The source is closed before the outputs, as closing a stalled output may take seconds.
                    source.close()
            except KeyboardInterrupt:
                # Ctrl-C is the normal end of a live run. A recording is cut short, and waits for no consumer.
                if not source.live:
                    raise
                is_interrupted = True
            except Exception:
                with suppress(Exception):
                    deliver(*processor.finish())
                raise
            deliver(*processor.finish())
            if stopped() and not source.live:
                raise KeyboardInterrupt
    except KeyboardInterrupt:
        return True
    return is_interrupted or stopped()
