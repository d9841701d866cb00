"""This module defines `edgegaze demo`, which calibrates on a rendered face and tracks it."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to fill.")] = Path(
        "edgegaze-demo"
    ),
    seconds: Annotated[float, typer.Option(min=1, max=120, help="The video's length.")] = 10.0,
) -> None:
    """Calibrate on a rendered face and track a video of it. Needs no camera, network or data."""
    from edgegaze.cli.progress import progress
    from edgegaze.workflows.demo import demonstrate

    for line in demonstrate(output, seconds, progress):
        print(line, flush=True)
