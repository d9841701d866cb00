"""This module chooses and orders the measurements of one run of `edgegaze bench`.

- A *part* is one kind of measurement, as `--only` names it.
- The *subject* is what is timed: a model, a detector and a *clip*, which is a list of grey frames in memory.
- A *row* is one line of the results, with the statistics of one kind of call.
- A *lane* is an iterator that processes and times one frame at each step. Lanes take turns.
- *Paced* frames come at a camera's rate, with idle time between them. Others come back to back.
"""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from numba.core import event

from edgegaze.bench import (
    USUAL_PARTS,
    Delivery,
    Part,
    cameras,
    flash,
    frames,
    methods,
    setting,
    stages,
    startup,
)
from edgegaze.bench.contenders import Contender
from edgegaze.bench.deadline import Deadline
from edgegaze.bench.deliveries import open_deliveries
from edgegaze.bench.results import LEAST_CALLS, Results, Timing
from edgegaze.bench.subject import USUAL_RATE, USUAL_SIZE, Subject, clip_of, synthetic, with_estimator_of
from edgegaze.errors import InputError, ModelError, SetupError
from edgegaze.exporters import export_library
from edgegaze.personal.model import Model
from edgegaze.personal.tracker import Tracker
from edgegaze.sources import SourceOptions, open_source
from edgegaze.sources.settings import check, refuse_others
from edgegaze.vision.detectors import Detector
from edgegaze.web import DEFAULT_HOST, DEFAULT_PORT

log = logging.getLogger(__name__)

UNPACED_FRAMES = 2000
"""Frames that a row times back to back, by default. Raising it steadies the figures, and takes longer."""
PACED_FRAMES = 300
"""Frames that a row times at a camera's pace, with `--paced` or from a live source. Raising it takes
longer."""
BRIEF_PACED_FRAMES = 60
"""Frames that a row times at that pace otherwise. Raising it lengthens the default run."""
MOST_FRAMES = 1_000_000
"""The largest `--frames` that is accepted. Raising it lets the timings take more memory."""


@dataclass(frozen=True, kw_only=True)
class Request:
    """The options of one run, as docs/benchmarking.md explains them.

    Raises an `InputError` if they do not go together.
    """

    model: Model | None
    """The model to time, or None."""
    source: str | None
    """The video or camera, or None for the synthetic face."""
    source_options: SourceOptions
    detector: Detector
    only: Collection[Part] = ()
    """The parts to run, or empty for the usual ones."""
    frames: int | None = None
    """The number of frames that a row times, or of flashes. None means the default."""
    paced: bool = False
    """Whether tracking is timed at the camera's rate only, and not back to back too."""
    cold: bool = False
    """Whether a start with an empty kernel cache is timed too."""
    contenders: Sequence[Contender] = ()
    """Other trackers and ONNX graphs to time on the same frames."""
    deadline: Deadline | None = None
    outputs: list[Delivery] = field(default_factory=list)
    """The local outputs whose delivery of a result is timed."""
    mqtt: str | None = None
    """The address of a broker to time too. `mqtt_ca` is the certificate file that verifies it."""
    mqtt_ca: Path | None = None
    flashes: bool = False
    """Whether to time light to result instead, with a page that is served on `host` and `port`."""
    host: str = DEFAULT_HOST
    port: int = DEFAULT_PORT

    def __post_init__(self) -> None:
        if self.frames is not None and not 1 <= self.frames <= MOST_FRAMES:
            raise InputError(f"--frames must be 1 to {MOST_FRAMES}, not {self.frames}")
        if self.flashes and (
            self.source is None or self.only or self.contenders or self.deadline or self.outputs or self.mqtt
        ):
            raise InputError("--flash needs a camera as its source, and times nothing else")
        if (self.outputs or self.mqtt) and (self.source is None or Part.STAGES not in self.parts):
            raise InputError(
                "--output and --mqtt time a source's stages: name a video or a camera after bench"
            )
        if self.contenders and Part.TRACKING not in self.parts:
            raise InputError("--tracker and --onnx take turns with the part tracking: add --only tracking")
        if self.source is None:
            check(self.source_options)
            refuse_others(self.source_options, frozenset({"size", "rate"}), "bench", "the synthetic face")

    @property
    def parts(self) -> Collection[Part]:
        """The parts that are to run."""
        usual = USUAL_PARTS if self.source else USUAL_PARTS - {Part.STAGES}
        return {*(self.only or usual), *[Part.COLD_START] * self.cold}


class _CompilerNotice(event.Listener):  # type: ignore[misc]
    """Logs one notice when Numba first begins to compile."""

    is_given = False

    def on_start(self, _: Any) -> None:
        """Log the notice, unless it has been logged already."""
        if not self.is_given:
            log.info("compiling the kernels for later runs, which takes minutes on a Pi")
        self.is_given = True

    def on_end(self, _: Any) -> None:
        """Do nothing. Numba's listeners must have this method."""
        pass


def measure(request: Request) -> Results:
    """Take the measurements that `request` asks for, and return their results.

    A part that cannot run is named in the results' notes, with the reason.
    """
    before, run = setting.condition(), Results({"detector": request.detector.name}, [], {})
    with event.install_listener("numba:compile", _CompilerNotice()):
        if request.flashes:
            _measure_flashes(request, run)
        elif request.parts != {Part.WATCH}:
            _measure_tracker(request, run)
        if Part.WATCH in request.parts:
            _measure_watch(request, run)
    if not (request.only or request.flashes):
        log.info("--only can choose more: %s", ", ".join(part for part in Part if part not in request.parts))
    run.figures.update(request.deadline.figures() if request.deadline else {})
    run.figures["Timer overhead, ns"] = frames.overhead()
    run.setting.update(setting.described(before, setting.condition()))
    return run


def _measure_flashes(request: Request, run: Results) -> None:
    """Add the latency from light to result to `run`."""
    assert request.source
    tracker = Tracker(request.model, request.detector, throttle=True)
    with open_source(request.source, allow_still=True, **request.source_options) as source:
        timing, figures = flash.light_to_result(
            source, tracker, request.host, request.port, request.frames or flash.FLASHES
        )
    run.timings.append(timing)
    run.figures.update(figures)
    run.setting.update(source=source.name, model=methods.title(request.model))


def _measure_tracker(request: Request, run: Results) -> None:
    """Add the results of every requested part but `watch` to `run`."""
    count = request.frames or UNPACED_FRAMES
    subject, name, rate = _subject(request, run)

    def part(which: Part, doing: str, rows: Callable[[], list[Timing]]) -> None:
        """Add the timings from `rows()` to the run if `which` is requested, or a note on why it failed.

        `doing` names the part in the log.
        """
        if which in request.parts:
            log.info("timing %s", doing)
            try:
                run.timings.extend(rows())
            except (InputError, ModelError, SetupError) as error:
                run.notes.append(f"The part {which} was left out: {error}.")

    def back_ends() -> list[Timing]:
        """Time the subject's back ends, and a `min-norm` model's too if no model or source was given."""
        subjects = (
            [subject]
            if request.model or request.source
            else [subject, synthetic(request.detector, method="min-norm")]
        )
        return [row for each in subjects for row in methods.back_ends(each, count, run.notes)]

    def every_method() -> list[Timing]:
        """Fit each of `methods.VARIANTS` to the synthetic face, and return their timings by group."""
        rows = [
            row
            for each in methods.VARIANTS
            for row in methods.method(synthetic(request.detector, **each), count)
        ]
        return sorted(rows, key=lambda row: row.group, reverse=True)

    if {Part.TRACKING, Part.FACES, Part.KERNELS, Part.LIBRARY} & {*request.parts}:
        log.info("timing frames")
        run.timings[:0] = _tracking(request, subject, rate, run.notes)
    part(
        Part.SEARCH,
        "the search for the face",
        lambda: [*frames.reacquisition(subject), *frames.empty_scene(subject)],
    )
    part(Part.BACK_ENDS, "NumPy and ONNX Runtime", back_ends)
    part(Part.METHODS, "each method, on the synthetic face", every_method)
    for start in (Part.WARM_START, Part.COLD_START):
        if start in request.parts:
            log.info("timing a %s", start.replace("-", " "))
            run.figures.update(startup.start(subject, cold=start == Part.COLD_START))

    if model := request.model or subject.model:
        run.figures["Model file, KB"] = round(methods.kilobytes(model))
    height, width = subject.clip[0].shape
    run.setting.update(source=f"{name}, {width}x{height}", model=methods.title(subject.model))


def _tracking(request: Request, subject: Subject, rate: float, notes: list[str]) -> list[Timing]:
    """Return the timings of the rows that take turns, at the camera's rate and back to back.

    `rate` is in frames a second. A sentence is appended to `notes` for each part that is left out, and if the
    run is too short to judge.
    """
    parts, library = request.parts, None

    def lanes(pace: float | None) -> Iterator[frames.Lane]:
        """Yield the requested lanes for `pace` frames a second, or for None back to back."""
        if Part.TRACKING in parts:
            # If a source's stages are timed, the deadline applies to their total instead.
            deadline = None if request.source and Part.STAGES in parts else request.deadline
            yield frames.whole_frames(subject.tracker(), subject.clip, deadline)
            yield from (contender.lane(subject.clip) for contender in request.contenders)
        if Part.FACES in parts and subject.has_face:
            yield frames.every_face(subject)
        if Part.KERNELS in parts and (request.paced or not pace):
            yield frames.stages(subject.tracker(), subject.clip)
            yield frames.network_stages(subject)
        if library:
            yield frames.library_frames(library, subject.clip)

    count = request.frames or (PACED_FRAMES if request.paced else UNPACED_FRAMES)
    if count < LEAST_CALLS and not request.paced:
        notes.append(
            f"This run is too short to judge: that needs {LEAST_CALLS} frames a row, or 3 runs a side."
        )
    if Part.FACES in parts and not subject.has_face:
        notes.append("The part faces was left out: this model takes ready-cut crops of one eye.")
    with ExitStack() as stack:
        if Part.LIBRARY in parts:
            try:
                export_library(
                    subject.model, path := Path(stack.enter_context(TemporaryDirectory()), "libgaze.so")
                )
                library = path
            except (ModelError, SetupError) as error:
                if parts == {Part.LIBRARY}:
                    raise
                notes.append(f"The part library was left out: {error}.")
        brief = {rate: min(count, BRIEF_PACED_FRAMES), None: count}
        rivals = [contender.name for contender in request.contenders]
        return list(frames.tracking(lanes, {rate: count} if request.paced else brief, rivals))


def _measure_watch(request: Request, run: Results) -> None:
    """Add the cost of `watch` to `run`, on the source or else on a synthetic video."""
    log.info("timing watch")
    options = request.source_options
    size, rate = options.get("size") or USUAL_SIZE, options.get("rate") or USUAL_RATE
    with nullcontext(request.source) if request.source else cameras.rendered_video(size, rate) as address:
        timings, figures = cameras.watching(
            str(address), options if request.source else {}, request.detector.name
        )
    run.timings.extend(timings)
    run.figures.update(figures)
    run.setting.setdefault(
        "source", cameras.name_of(request.source) if request.source else "three synthetic people"
    )
    run.setting.setdefault("model", "none")


def _subject(request: Request, run: Results) -> tuple[Subject, str, float]:
    """Return the subject to time, its source's name, and its frames a second.

    A source's stages are timed here too and added to `run`, so that the source is released early.
    """
    options = request.source_options
    if request.source is None:
        if Part.STAGES in request.parts:
            run.notes.append("The part stages was left out: it needs a video or a camera.")
        subject = synthetic(request.detector, options.get("size") or USUAL_SIZE)
        if request.model:
            subject = with_estimator_of(request.model, subject)
        return subject.answered(), "the synthetic face", options.get("rate") or USUAL_RATE

    with ExitStack() as opened:
        source = opened.enter_context(open_source(request.source, **options))
        subject = Subject(request.model, clip_of(source), request.detector)
        # A source's stages can be timed with nobody in view. The other parts need a face.
        subject = subject if request.parts == {Part.STAGES} else subject.answered()
        if Part.STAGES in request.parts:
            log.info("following the source's frames")
            source = source if source.live else opened.enter_context(open_source(request.source, **options))
            most = request.frames or (PACED_FRAMES if source.live else UNPACED_FRAMES)
            outputs = open_deliveries(request.outputs, request.mqtt, request.mqtt_ca)
            timings, figures = stages.follow_frames(
                source, subject.tracker(throttle=source.live), outputs, most, request.deadline
            )
            run.timings.extend(timings)
            run.figures.update(figures)
    return subject, source.name, source.rate or USUAL_RATE
