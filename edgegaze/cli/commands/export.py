"""This module defines `edgegaze export`, which writes a C library, an ONNX graph or a C header."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal
from zipfile import is_zipfile

import typer

from edgegaze.errors import InputError, ModelError
from edgegaze.guard import FileKind, guard

if TYPE_CHECKING:
    from edgegaze.personal.model import Model


def command(
    model: Annotated[
        Path | None,
        typer.Argument(help="The file from train or calibrate. A library and the networks can do without."),
    ] = None,
    *,
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", help="A C library (.so or .o), a graph (.onnx), or a .h for min-norm."
        ),
    ],
    cpu: Annotated[
        Literal["cortex-a53", "cortex-a72", "cortex-a76"] | None,
        typer.Option(help="A library's processor: a Pi 3's or Zero 2's, a 4's, a 5's. By default this one."),
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="What a .h file's identifiers start with. By default the file's name.")
    ] = None,
    input: Annotated[
        Literal["crops", "frame", "network"] | None,
        typer.Option(
            help="What a graph takes: eye crops (the default), a frame and rough places of the eyes, "
            "or the bare networks' crops."
        ),
    ] = None,
) -> None:
    """Write the tracker as a C library, or a model as an ONNX graph or a C header, to run without Python."""
    suffix = output.suffix.lower()
    is_library = suffix in (".so", ".o")
    if not is_library and suffix not in (".onnx", ".h"):
        raise InputError(f"{output}: the name must end in .onnx, in .so or .o for a library, or in .h")
    if name is not None and suffix != ".h":
        raise InputError("--name is for a C header only: a library's names are fixed")
    if input and suffix != ".onnx" and (input, suffix) != ("crops", ".h"):
        raise InputError(f"--input {input} is for an ONNX graph only")
    if cpu and not is_library:
        raise InputError("--cpu is for a library only: a .so or a .o")
    if not (model or is_library or input == "network"):
        raise InputError("name a model: only a library (.so or .o) and --input network do without one")

    from edgegaze import exporters
    from edgegaze.personal.model import with_pixels

    kinds = {".h": FileKind.HEADER, ".onnx": FileKind.ONNX}
    header = output.with_suffix(".h") if is_library else None
    guard((output, kinds.get(suffix, FileKind.LIBRARY)), (header, FileKind.LIBRARY), inputs=[model])
    calibration = _loaded(model) if model else None
    agrees = "ONNX Runtime agrees with edgegaze to {:.1e}".format
    if is_library:
        worst = exporters.export_library(calibration, output, cpu)
        outcome = "not checked, since this machine cannot link and run it"
        outcome = outcome if worst is None else f"it agrees with edgegaze to {worst:.1e}"
        usage = f"{header} declares it, and it needs {f'a {cpu}' if cpu else 'a processor like this one'}"
    elif input == "network" or not calibration:
        outcome = agrees(exporters.export_network_onnx(calibration, output))
        usage = "it takes standardised crops of a face and of its eyes"
    elif input == "frame":
        outcome = f"{agrees(exporters.export_frame_onnx(calibration, output))} degrees"
        usage = "it takes a grey frame and rough places of the eyes"
    else:
        if suffix == ".h":
            outcome = f"call {exporters.export_c(calibration, output, name)}_gaze(crops, head, gaze)"
        else:
            outcome = f"{agrees(exporters.export_onnx(calibration, output))} of the targets' range"
        crop = with_pixels(calibration, "this export").crop
        usage = (
            f"it takes float32 crops of {calibration.eyes} x {crop.rows} x {crop.columns} "
            f"(eyes, rows, columns), centred on the {'pupil' if crop.pupil_centred else 'eye'}"
        )
    print(f"wrote {output} ({output.stat().st_size / 1000:.0f} KB): {outcome}")
    print(f"{usage}: see export/README.md")
    if calibration and calibration.correction and suffix == ".onnx" and input in (None, "crops"):
        print("crops leave the network out: add --input frame for a graph that finds the eyes and the head")


def _loaded(path: Path) -> "Model":
    """Return the personal model at `path`. A site model raises a `ModelError` that says why."""
    from edgegaze import model_file
    from edgegaze.personal.model import load

    if is_zipfile(path) and model_file.read(path).kind == "site":
        raise ModelError(
            f"{path}: a site model cannot be exported: it needs the face search, head direction and zones "
            "of `watch`, and takes no crops that could be cut without them"
        )
    return load(path)
