"""edgegaze forget"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer


def command(model: Annotated[Path, typer.Argument(help="The file from train or calibrate.")]) -> None:
    """Undo all that a model has learnt in use. Its calibration stays."""
    from edgegaze.guard import FileKind, guard
    from edgegaze.personal.model import load

    loaded = load(model)
    if not (loaded.correction and loaded.correction.learnt):
        print(f"{model} has learnt nothing in use")
        return
    guard((model, FileKind.MODEL))
    replace(loaded, correction=loaded.correction.without_use()).save(model)
    print(
        f"{model} is as it was calibrated, without the {loaded.correction.learnt} looks that it learnt in use"
    )
