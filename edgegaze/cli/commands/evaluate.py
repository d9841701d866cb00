"""This module defines `edgegaze evaluate`, which measures a model on labelled frames."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from edgegaze.cli.options import (
    DetectorOption,
    DistanceOption,
    ModelOption,
    OffsetOption,
    ResolutionOption,
    ScreenOption,
    TargetsOption,
)
from edgegaze.cli.source_options import SourceOptions, with_video_options
from edgegaze.cli.values import display_of
from edgegaze.errors import InputError
from edgegaze.records import Status


@with_video_options
def command(
    samples: Annotated[Path, typer.Argument(help="A folder of pictures with a labels.csv, or a video.")],
    *,
    model: ModelOption,
    targets: TargetsOption = None,
    offset: OffsetOption = 0.0,
    screen: ScreenOption = None,
    distance: DistanceOption = None,
    resolution: ResolutionOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the errors and the quality: .png, .svg or .pdf.")
    ] = None,
    detector: DetectorOption = None,
    source_options: SourceOptions,
) -> None:
    """Measure a model's accuracy, precision and data loss on frames that it was not trained on."""
    from edgegaze.calibration.evaluation import running
    from edgegaze.calibration.evaluation.plot import save_quality
    from edgegaze.calibration.logged_video import logged_video
    from edgegaze.calibration.samples import read_samples
    from edgegaze.cli.progress import progress
    from edgegaze.extras import require
    from edgegaze.guard import FileKind, guard
    from edgegaze.personal.model import load
    from edgegaze.personal.tracker import Tracker

    calibration, display = load(model), display_of(screen, distance, resolution)
    video = logged_video(samples, targets, offset, source_options, detector, progress)
    rows = [] if video else read_samples(samples)
    if display:
        display.span([each.target for each in (video.targets.showings if video else rows)])
    if plot:
        require("plot", "--plot")
        guard((plot, FileKind.PICTURE), inputs=[model, samples, targets, *(sample.path for sample in rows)])
    tracker = Tracker(calibration, detector)
    looks = running.track_video(tracker, video) if video else running.track_samples(tracker, rows, progress)
    trials = [look.trial() for look in looks]
    result, quality = running.summarise(looks), running.measure_quality(trials, display)
    if plot and result.answered:
        title = f"Mean error {result.mean_error:.3g}, on {result.answered} of {result.frames} frames"
        save_quality(plot, trials, quality, title)
    if as_json:
        print(json.dumps(asdict(result) | {"quality": quality.as_json()}))
    else:
        print(*result.lines(), *(quality.lines() if result.answered else []), sep="\n")
    if not result.answered:
        commonest = Status(max(result.refused, key=result.refused.__getitem__))
        raise InputError(f"{samples}: no picture was answered: {tracker.advice(commonest)}")
