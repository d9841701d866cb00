"""This module defines `edgegaze calibrate`, which guides a calibration in a browser."""

import logging
import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from edgegaze.cli.options import DetectorOption
from edgegaze.cli.source_options import SourceOptions, with_source_options
from edgegaze.errors import InputError
from edgegaze.extras import require
from edgegaze.web import DEFAULT_HOST, DEFAULT_PORT

log = logging.getLogger(__name__)


@with_source_options
def command(
    source: Annotated[
        str, typer.Argument(help="picamera, usb, or an rtsp:// or http:// address.", show_default=False)
    ],
    *,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The model to write. Its samples go in a folder beside it.")
    ],
    top_up: Annotated[
        bool, typer.Option("--top-up", help="Add five points to the model's samples, and refit it.")
    ] = False,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="0.0.0.0 lets other machines open the link.")
    ] = DEFAULT_HOST,
    port: Annotated[int, typer.Option(help="0 takes any free one.")] = DEFAULT_PORT,
    method: Annotated[
        str | None, typer.Option(metavar="network|kernel|bilinear|min-norm|pca", help="By default network.")
    ] = None,
    detector: DetectorOption = None,
    source_options: SourceOptions,
) -> None:
    """Calibrate in a browser, on the screen that will be used. Prints the link to open."""
    require("web", "calibrate")
    from edgegaze.calibration import settings
    from edgegaze.calibration.guided.store import Store
    from edgegaze.cli.stopping import StopSignals
    from edgegaze.sources import open_source
    from edgegaze.vision.detectors import open_detector
    from edgegaze.web.server import Server
    from edgegaze.web.session import Session

    store = Store(output)
    store.check_writable()
    if top_up and method:
        raise InputError("--top-up keeps the model's method: change that with edgegaze train")
    method = store.earlier()[0].method if top_up else settings.Settings(method=method or "network").method

    with (
        StopSignals() as signals,
        Server(host, port) as server,
        open_source(source, **source_options) as camera,
    ):
        if not camera.live:
            raise InputError(f"{camera.name}: calibrate needs a camera; for labelled pictures, use train")
        finder = open_detector(detector)
        session = Session(camera, server.page, server.gaze, store, finder, method=method, top_up=top_up)
        with suppress(KeyboardInterrupt), session:
            print("Open this link on the screen that you will use:", *server.links, sep="\n  ", flush=True)
            session.run()

    status = 0 if session.has_saved or session.has_kept else 128 + signals.received if signals.received else 1
    if status:
        log.warning("no calibration was finished, so %s was not written", output)
    if session.is_busy:
        os._exit(status)  # Python would wait for the thread, which on a Pi may compile for minutes.
    raise typer.Exit(status)
