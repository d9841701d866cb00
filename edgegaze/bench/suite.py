"""One run of `edgegaze bench`: which measurements, in which order."""

import hashlib
import logging
import os
import platform
import subprocess
from collections.abc import Collection, Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from numba.core import event

from edgegaze import __version__
from edgegaze.bench import Part, cameras, frames, methods, startup
from edgegaze.bench.results import Results, Timing
from edgegaze.bench.subject import USUAL_RATE, USUAL_SIZE, Subject, clip_of, synthetic, with_estimator_of
from edgegaze.errors import InputError, SetupError
from edgegaze.exporters import export_library
from edgegaze.personal.model import Model
from edgegaze.sources import SourceOptions, open_source
from edgegaze.sources.settings import check, refuse_others
from edgegaze.system.machine import package_version, read_condition, read_machine
from edgegaze.vision.detectors import Detector

log = logging.getLogger(__name__)

TIGHT_FRAMES, PACED_FRAMES, BRIEF_PACED_FRAMES = 2000, 300, 60
MOST_FRAMES = 1_000_000
PACKAGE = Path(__file__).parents[1]


@dataclass(frozen=True, kw_only=True)
class Request:
    model: Model | None
    source: str | None
    source_options: SourceOptions
    detector: Detector
    only: Collection[Part] = ()
    frames: int | None = None
    paced: bool = False
    cold: bool = False

    def __post_init__(self) -> None:
        if self.frames is not None and not 1 <= self.frames <= MOST_FRAMES:
            raise InputError(f"--frames must be 1 to {MOST_FRAMES}, not {self.frames}")
        if self.source is not None and self.model is None and self.parts != {Part.WATCH}:
            raise InputError("a source needs --model, with a model of the person in it, or --only watch")
        if self.source is None:
            check(self.source_options)
            refuse_others(self.source_options, frozenset({"size", "rate"}), "bench", "the synthetic face")

    @property
    def parts(self) -> Collection[Part]:
        """The table of methods and `watch` say nothing about a model of the user's own."""
        usual = set(Part) - {Part.COLD_START} - ({Part.METHODS, Part.WATCH} if self.model else set())
        return {*(self.only or usual), *[Part.COLD_START] * self.cold}


class _CompilerNotice(event.Listener):  # type: ignore[misc]
    is_given = False

    def on_start(self, _: Any) -> None:
        if not self.is_given:
            log.info("compiling the kernels for later runs, which takes minutes on a Pi")
        self.is_given = True

    def on_end(self, _: Any) -> None:
        pass


def measure(request: Request) -> Results:
    before, run = _condition(), Results({"detector": request.detector.name}, [], {})
    with event.install_listener("numba:compile", _CompilerNotice()):
        if request.parts != {Part.WATCH}:
            _measure_tracker(request, run)
        if Part.WATCH in request.parts:
            _measure_watch(request, run)
    if not request.only and not request.cold:
        log.info("--cold also times a start with an empty cache of kernels")
    run.figures["Timer overhead, ns"] = frames.overhead()
    run.setting.update(
        **read_machine()._asdict(),
        **_version(),
        python=platform.python_version(),
        **{package: package_version(package) for package in ("numba", "numpy", "onnxruntime")},
        **{f"{key}_before": value for key, value in before.items()},
        **{f"{key}_after": value for key, value in _condition().items()},
    )
    return run


def _measure_tracker(request: Request, run: Results) -> None:
    parts, count, timings, figures = request.parts, request.frames or TIGHT_FRAMES, run.timings, run.figures
    subject, name, rate = _subject(request, timings, figures)
    if Part.TRACKING in parts or Part.LIBRARY in parts:
        log.info("timing frames")
        timings[:0] = _tracking(request, subject, rate)
    if Part.SEARCH in parts and subject.model.templates:
        log.info("timing the search for the face")
        timings += [*frames.reacquisition(subject), *frames.empty_scene(subject)]
    if Part.BACK_ENDS in parts:
        log.info("timing NumPy and ONNX Runtime")
        timings += methods.back_ends(subject, count)
        if request.model is None:
            timings += methods.back_ends(synthetic(request.detector, method="min-norm"), count)
    if Part.METHODS in parts:
        log.info("fitting and timing each method, on the synthetic face")
        rows = [
            row for v in methods.VARIANTS for row in methods.method(synthetic(request.detector, **v), count)
        ]
        timings += sorted(rows, key=lambda row: row.group, reverse=True)
    for part in (Part.WARM_START, Part.COLD_START):
        if part in parts:
            log.info("timing a %s", part.replace("-", " "))
            figures |= startup.start(subject, cold=part == Part.COLD_START)

    figures["Model file, KB"] = round(methods.kilobytes(request.model or subject.model))
    height, width = subject.clip[0].shape
    run.setting.update(source=f"{name}, {width}x{height}", model=methods.title(subject.model))


def _tracking(request: Request, subject: Subject, rate: float) -> list[Timing]:
    def lanes(pace: float | None) -> Iterator[frames.Lane]:
        if Part.TRACKING in request.parts:
            yield frames.whole_frames(subject.tracker(), subject.clip)
        if Part.TRACKING in request.parts and (request.paced or not pace):
            yield frames.stages(subject.tracker(), subject.clip)
            yield frames.network_stages(subject)
        if library.exists():
            yield frames.library_frames(library, subject.clip)

    count = request.frames or (PACED_FRAMES if request.paced else TIGHT_FRAMES)
    with TemporaryDirectory() as scratch:
        library = Path(scratch, "libgaze.so")
        if Part.LIBRARY in request.parts and (subject.model.templates or request.only):
            try:
                export_library(subject.model, library)
            except SetupError as error:
                if request.only:
                    raise
                log.info("left out: %s", error)
        brief = {rate: min(count, BRIEF_PACED_FRAMES), None: count}
        return list(frames.tracking(lanes, {rate: count} if request.paced else brief))


def _measure_watch(request: Request, run: Results) -> None:
    log.info("timing watch")
    options = request.source_options
    size, rate = options.get("size") or USUAL_SIZE, options.get("rate") or USUAL_RATE
    with (
        nullcontext(request.source) if request.source else cameras.rendered_video(size, rate) as address,
        open_source(address, **(options if request.source else {})) as source,
    ):
        timings, figures = cameras.watching(source, request.detector.name)
    run.timings.extend(timings)
    run.figures.update(figures)
    run.setting.setdefault("source", source.name if request.source else "three synthetic people")
    run.setting.setdefault("model", "none")


def _version() -> dict[str, str | None]:
    """A version's number stays the same over many commits, and a commit over many edits."""
    files = sorted(file for pattern in ("*.py", "*.npz") for file in PACKAGE.rglob(pattern))
    digest, commit = hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:12], None
    command = ["git", "--git-dir=.git", "describe", "--always", "--dirty", "--abbrev=12"]
    with suppress(OSError):
        commit = subprocess.run(command, cwd=PACKAGE.parent, capture_output=True, text=True).stdout.strip()
    return {"edgegaze": __version__, "commit": commit or None, "source_hash": digest}


def _condition() -> dict[str, Any]:
    return {**read_condition()._asdict(), "load": round(os.getloadavg()[0], 1)}


def _subject(
    request: Request, timings: list[Timing], figures: dict[str, float]
) -> tuple[Subject, str, float]:
    """What to time, its name and its rate. A source is timed here too, so that a camera is soon released."""
    options = request.source_options
    if request.source is None:
        subject = synthetic(request.detector, options.get("size") or USUAL_SIZE)
        if request.model:
            subject = with_estimator_of(request.model, subject)
        return subject.answered(), "the synthetic face", options.get("rate") or USUAL_RATE

    assert request.model
    with open_source(request.source, **options) as source:
        subject = Subject(request.model, clip_of(source), request.detector).answered()
        if source.live:
            result = frames.stream(source, subject.tracker(throttle=True), request.frames or PACED_FRAMES)
    if not source.live:
        with open_source(request.source, **options) as source:
            result = frames.stream(source, subject.tracker(), request.frames or TIGHT_FRAMES)
    timings += result[0]
    figures |= result[1]
    return subject, source.name, source.rate or USUAL_RATE
