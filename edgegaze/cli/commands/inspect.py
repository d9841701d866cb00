"""This module defines `edgegaze inspect`, which describes a model file."""

from pathlib import Path
from typing import Annotated
from zipfile import is_zipfile

import typer

from edgegaze.errors import InputError


def command(
    model: Annotated[Path, typer.Argument(help="The file from train or calibrate.")],
    plot: Annotated[
        Path | None, typer.Option("--plot", "-o", help="Draw the weights in a .png or .jpg.")
    ] = None,
) -> None:
    """List a model's settings and arrays, and draw its weights."""
    from edgegaze import model_file
    from edgegaze.personal.model import load

    contents = model_file.read(model) if is_zipfile(model) else load(model).contents()
    lines = [f"{model}: a {contents.kind} model of {model.stat().st_size / 1000:.0f} KB"]
    if contents.kind == "site":
        from edgegaze.audience.site_models.site_model import describe

        if plot:
            raise InputError(f"{model}: only a personal model's weights can be drawn")
        try:
            lines += describe(contents)
        except (KeyError, TypeError, ValueError) as error:
            raise model_file.damaged(model) from error
    else:
        lines += _personal(model, plot)
    width = max(map(len, contents.arrays))
    lines += ["arrays, as numpy.load names them:"]
    lines += [f"  {name:{width}}  {array.dtype}  {array.shape}" for name, array in contents.arrays.items()]
    lines += [f"drew the weights in {plot}"] if plot else []
    print(*lines, sep="\n")


def _personal(path: Path, plot: Path | None) -> list[str]:
    """Return the lines that describe a personal model, and draw its weights in `plot` if that is given."""
    from edgegaze.calibration.weight_picture import draw_weights
    from edgegaze.guard import FileKind, guard
    from edgegaze.personal.correction import EYE_NAMES
    from edgegaze.personal.model import PixelModel, load, with_pixels
    from edgegaze.sinks.picture import save_picture

    model = load(path)
    if plot:
        guard((plot, FileKind.PICTURE), inputs=[path])
        save_picture(plot, draw_weights(with_pixels(model, "--plot")))
    left, top, right, bottom = model.area
    pictures = "both eyes of a face" if model.eyes == 2 else "ready-cut crops of one eye"
    lines = [f"method: {model.method}, on {pictures}"]
    if isinstance(model, PixelModel):
        crop = model.crop
        lines.append(
            f"crop: {crop.columns}x{crop.rows}, centred on the {'pupil' if crop.pupil_centred else 'eye'}"
        )
    else:
        lines.append("taught one look at a time, so it keeps no pixels")
    lines += [f"calibrated area: x {left:g} to {right:g}, y {top:g} to {bottom:g}", *model.report.lines()]
    if model.correction:
        lines.append(
            f"eyes that follow the targets, as the picture shows them: {EYE_NAMES[model.correction.eye]}"
        )
        lines.append(f"learnt in use: {model.correction.learnt} looks")
    return lines
