"""This module defines the argument and options of every command that opens a source.

For example:

    @with_source_options
    def command(source: SourceArgument, *, source_options: SourceOptions) -> None:
        with open_source(source, **source_options) as frames: ...
"""

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Annotated, Any

import typer

from edgegaze.sources.settings import SourceOptions, parsed

__all__ = ["SOURCE_HELP", "SourceArgument", "SourceOptions", "with_source_options", "with_video_options"]

SOURCE_HELP = "picamera, usb, an rtsp:// or http:// address, a video, an image or a folder of images."
# Not a Path, which would turn the // of an address into /.
SourceArgument = Annotated[str, typer.Argument(help=SOURCE_HELP, show_default=False)]
_OPTIONS = {
    "size": (str, "WxH", "Camera: frame size. By default 640 wide."),
    "rate": (float, "FPS", "Frames a second of a camera (by default 30) or a raw video."),
    "exposure": (str, "MS|lock", "Camera: fix the exposure, or lock it once it has settled."),
    "gain": (float, "TIMES", "Pi camera: fix the gain."),
    "focus": (float, "METRES", "Pi camera: fix the focus at this distance."),
    "crop_view": (bool, None, "Pi camera: allow faster modes that see less."),
    "aspect": (str, "W:H", "The picture's true shape, if its pixels are not square."),
    "rotate": (int, "90|180|270", "Turn the picture clockwise."),
    "hflip": (bool, None, "Swap the picture's left and right."),
    "vflip": (bool, None, "Swap the picture's top and bottom."),
}


def _parameter(name: str) -> inspect.Parameter:
    """Return the keyword parameter from which Typer makes the source option `name`."""
    kind, metavar, words = _OPTIONS[name]
    option = typer.Option(f"--{name.replace('_', '-')}", metavar=metavar, help=words)
    default, annotation = False if kind is bool else None, Annotated[kind, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def with_source_options(
    command: Callable[..., None], names: Collection[str] = _OPTIONS
) -> Callable[..., None]:
    """Return `command` with its `source_options` parameter replaced by the options `names`.

    By default those are all of them. Typer sees the separate options, and the command receives them parsed,
    in one dictionary.
    """
    own = inspect.signature(command, eval_str=True).parameters
    parameters = [*(own[name] for name in own if name != "source_options"), *map(_parameter, names)]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        settings = parsed({name: arguments.pop(name) for name in names}, prefix="--")
        command(**arguments, source_options=settings)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def with_video_options(command: Callable[..., None]) -> Callable[..., None]:
    """Return `command` with only the source options that apply to files, and none for a camera."""
    return with_source_options(command, ("rate", "aspect", "rotate", "hflip", "vflip"))
