"""This module defines the options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ModelOption = Annotated[Path, typer.Option("--model", "-m", help="The file from train or calibrate.")]
DetectorOption = Annotated[
    str | None,
    typer.Option("--detector", metavar="built-in|yunet", help="By default the built-in one."),
]
TargetsOption = Annotated[
    Path | None,
    typer.Option(metavar="LOG.csv", help="For a video: its targets, as start,end,x,y in seconds."),
]
OffsetOption = Annotated[
    float, typer.Option(metavar="SECONDS", help="With --targets: the video's time when the log's was 0.")
]
ScreenOption = Annotated[
    str | None, typer.Option(metavar="WxH", help="The screen's picture in centimetres, such as 53x30.")
]
DistanceOption = Annotated[
    float | None, typer.Option(metavar="CM", help="From the eyes to the centre of the screen.")
]
ResolutionOption = Annotated[
    str | None, typer.Option(metavar="WxH", help="The screen's pixels, such as 1920x1080.")
]
MqttOption = Annotated[
    str | None, typer.Option(metavar="URL", help="Publish to mqtt[s]://[user:password@]host[/prefix].")
]
MqttCaOption = Annotated[Path | None, typer.Option(help="The certificate that signed the broker's.")]
HostOption = Annotated[
    str, typer.Option(metavar="ADDRESS", help="With --serve: 0.0.0.0 lets other machines connect.")
]
PortOption = Annotated[int, typer.Option(help="With --serve: 0 takes any free one.")]
