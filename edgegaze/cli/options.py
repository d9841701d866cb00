"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ModelOption = Annotated[Path, typer.Option("--model", "-m", help="The file from train or calibrate.")]
DetectorOption = Annotated[
    str | None,
    typer.Option("--detector", metavar="yunet|cascade", help="By default YuNet, if it can be had."),
]
