"""This module defines `edgegaze forget`, which removes the samples that a model has learnt in use."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer


def command(model: Annotated[Path, typer.Argument(help="The file from train or calibrate.")]) -> None:
    """Undo all that a model has learnt in use. Its calibration stays. A running track forgets too."""
    from edgegaze.guard import FileKind, guard
    from edgegaze.personal.learner import without_learnt_samples
    from edgegaze.personal.model import load

    loaded = load(model)
    learnt = loaded.correction.learnt if loaded.correction else 0
    if loaded.correction and learnt:
        guard((model, FileKind.MODEL))
        replace(loaded, correction=without_learnt_samples(loaded.correction)).save(model)
        print(f"{model} is as it was calibrated, without the {learnt} looks that it learnt in use")
    else:
        # A running track may have learnt what it has not saved yet, and watches the file's time.
        with suppress(OSError):
            model.touch()
        print(f"{model} has learnt nothing in use")
