"""This module defines `edgegaze train`, which fits a personal model or a site model."""

import re
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer

from edgegaze.cli.options import DetectorOption, OffsetOption, TargetsOption
from edgegaze.cli.source_options import SourceOptions, with_video_options
from edgegaze.errors import CalibrationError, EyesDoNotFollowError, InputError


@with_video_options
def command(
    samples: Annotated[
        list[Path], typer.Argument(help="Folders of pictures, each with a labels.csv, or a video.")
    ],
    *,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    targets: TargetsOption = None,
    offset: OffsetOption = 0.0,
    method: Annotated[
        str | None,
        typer.Option(
            metavar="network|kernel|bilinear|min-norm|pca", help="By default network for faces, else kernel."
        ),
    ] = None,
    detector: DetectorOption = None,
    pictures: Annotated[
        str | None,
        typer.Option(
            "--input", metavar="face|eye", help="Faces, or ready-cut crops of one eye. Detected by default."
        ),
    ] = None,
    crop: Annotated[str | None, typer.Option(metavar="WxH", help="Pixels of each eye, such as 24x8.")] = None,
    pupil_centred: Annotated[
        bool, typer.Option("--pupil-centred", help="min-norm: Nicolls' 128x64 crops, centred on the pupil.")
    ] = False,
    dimensions: Annotated[
        int | None, typer.Option(help="network, kernel, min-norm, pca: the subspace's size.")
    ] = None,
    centres: Annotated[int | None, typer.Option(help="network, kernel: the number of Gaussians.")] = None,
    gaze_rank: Annotated[int | None, typer.Option(help="bilinear: a gaze vector's length.")] = None,
    positioning_rank: Annotated[
        int | None, typer.Option(help="bilinear: a positioning vector's length.")
    ] = None,
    step: Annotated[
        float | None, typer.Option(help="bilinear, pca: the eye corners' shift, in the paper's steps.")
    ] = None,
    source_options: SourceOptions,
) -> None:
    """Fit a model to labelled pictures, or to a video and its --targets. Several folders are pooled."""
    from edgegaze.calibration.fit import fit
    from edgegaze.calibration.logged_video import logged_video
    from edgegaze.calibration.samples import is_site_folder, read_samples
    from edgegaze.cli.progress import progress
    from edgegaze.files import LABELS
    from edgegaze.guard import FileKind, guard
    from edgegaze.vision.image_files import read_image

    options: dict[str, Any] = {
        "input": pictures,
        "crop": _size(crop),
        "pupil_centred": pupil_centred or None,
        "dimensions": dimensions,
        "centres": centres,
        "gaze_rank": gaze_rank,
        "positioning_rank": positioning_rank,
        "step": step,
    }
    options = {name: value for name, value in options.items() if value is not None}
    names = ", ".join(map(str, samples))
    video = logged_video(samples[0], targets, offset, source_options, detector, progress)
    inputs, samples = [*samples, targets], samples[1:] if video else samples
    labels = [folder / LABELS if folder.is_dir() else folder for folder in samples]
    sites = [is_site_folder(folder) for folder in samples]
    if any(sites):
        from edgegaze.audience.site_training.training import train_site

        if options or video or not all(sites):
            raise InputError(
                f"{names}: samples with zones take no other samples, and only --method and --detector"
            )
        guard((output, FileKind.SITE_MODEL), inputs=labels)
        lines = train_site(samples, output, method=method or "kernel", detector=detector, progress=progress)
    else:
        rows = [sample for folder in samples for sample in read_samples(folder)]
        guard((output, FileKind.MODEL), inputs=[*inputs, *labels, *(sample.path for sample in rows)])
        filmed, points = video.samples() if video else ((), [])
        frames = chain(filmed, (read_image(sample.path) for sample in progress(rows, "Reading the samples")))
        try:
            model = fit(
                frames, points + [sample.target for sample in rows], method, detector=detector, **options
            )
        except CalibrationError as error:
            subject = (
                f"{targets} does not fit {names}"
                if video and isinstance(error, EyesDoNotFollowError)
                else names
            )
            raise CalibrationError(f"{subject}: {error}") from error
        model.save(output)
        lines = model.report.lines()
    print(*lines, f"wrote {output} ({output.stat().st_size / 1000:.0f} KB)", sep="\n")


def _size(text: str | None) -> tuple[int, int] | None:
    """Return the width and height that `--crop` gives, or None if it was left out."""
    if text is None:
        return None
    if not (sides := re.fullmatch(r"\s*(\d{1,6})\s*[xX×]\s*(\d{1,6})\s*", text)):
        raise InputError(f"--crop takes a width and a height, such as 24x8, not {text!r}")
    return int(sides[1]), int(sides[2])
