"""This module defines `edgegaze track`, which estimates gaze in every frame of a source."""

import logging
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from edgegaze.cli import options
from edgegaze.cli.source_options import SOURCE_HELP, SourceOptions, with_source_options
from edgegaze.cli.values import display_of, pixels_of
from edgegaze.desktop.settings import Click, Corner, PointerSettings
from edgegaze.errors import InputError
from edgegaze.personal.events import DWELL_SECONDS, parse_region
from edgegaze.progress import no_progress
from edgegaze.sinks.formats import SUFFIXES, Format
from edgegaze.web import DEFAULT_HOST, DEFAULT_PORT

log = logging.getLogger(__name__)


@with_source_options
def command(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE...",
            help=f"{SOURCE_HELP} Or several videos, or a folder of them.",
            show_default=False,
        ),
    ],
    *,
    model: Annotated[
        Path | None,
        typer.Option(
            "--model",
            "-m",
            help="The file from train or calibrate, for a point on the screen. For several videos, "
            "it may be a folder with NAME.gaze for each NAME.mp4.",
        ),
    ] = None,
    faces: Annotated[
        Literal["one", "all"],
        typer.Option(help="all gives the tables a row for every face. Other outputs keep to one."),
    ] = "one",
    output: Annotated[
        list[Path] | None,
        typer.Option(
            "--output",
            "-o",
            metavar="<path>",
            help="Write the rows to a .csv, .tsv or .jsonl file (.gz too), not stdout. Repeatable. "
            "For several videos, the folder for their tables.",
        ),
    ] = None,
    form: Annotated[
        Format | None,
        typer.Option("--format", case_sensitive=False, help="Where no name tells it. By default csv."),
    ] = None,
    events: Annotated[
        Path | None, typer.Option(help="Write fixations, blinks and dwells to a file, or to stdout for -.")
    ] = None,
    region: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=X0,Y0,X1,Y1", help="A rectangle to report, in the model's units. Repeatable."
        ),
    ] = None,
    dwell: Annotated[
        float, typer.Option(metavar="SECONDS", help="How long a look must last to be a dwell.")
    ] = DWELL_SECONDS,
    interface_events: Annotated[
        bool, typer.Option("--interface-events", help="Add events for a dwell's progress, and long closures.")
    ] = False,
    fixation_radius: Annotated[
        float | None,
        typer.Option(metavar="UNITS", help="By default 4% of the calibrated area's diagonal."),
    ] = None,
    video: Annotated[Path | None, typer.Option(help="Write an annotated .mp4, .mov or .mkv video.")] = None,
    mqtt: options.MqttOption = None,
    mqtt_ca: options.MqttCaOption = None,
    osc: Annotated[
        str | None, typer.Option(metavar="[HOST:]PORT", help="Send Open Sound Control messages over UDP.")
    ] = None,
    lsl: Annotated[
        str | None, typer.Option(metavar="NAME", help="Announce Lab Streaming Layer streams on the network.")
    ] = None,
    bids: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER/RUN", help="Add a BIDS run, such as study/sub-01_task-view."),
    ] = None,
    screen: options.ScreenOption = None,
    distance: options.DistanceOption = None,
    resolution: options.ResolutionOption = None,
    serve: Annotated[
        bool, typer.Option("--serve", help="Serve the live view and a WebSocket, and print their links.")
    ] = False,
    host: options.HostOption = DEFAULT_HOST,
    port: options.PortOption = DEFAULT_PORT,
    origin: Annotated[
        list[str] | None,
        typer.Option(metavar="URL", help="With --serve: a site whose pages may read the gaze. Repeatable."),
    ] = None,
    pointer: Annotated[
        bool, typer.Option("--pointer", help="Move the real pointer to where you look.")
    ] = False,
    click: Annotated[
        Click | None,
        typer.Option(
            case_sensitive=False, help="With --pointer: click by resting the gaze, or by a long blink."
        ),
    ] = None,
    smoothing: Annotated[
        float,
        typer.Option(metavar="SECONDS", help="With --pointer: more is steadier, and 0 is the raw point."),
    ] = PointerSettings.smoothing,
    pause_corner: Annotated[
        Corner,
        typer.Option(case_sensitive=False, help="With --pointer: a long look there pauses and resumes it."),
    ] = PointerSettings.pause_corner,
    learn_clicks: Annotated[
        bool, typer.Option("--learn-clicks", help="Learn from the real mouse's clicks, and save the model.")
    ] = False,
    detector: options.DetectorOption = None,
    backend: Annotated[
        Literal["numba", "onnx"],
        typer.Option(help="onnx runs the graph that export writes, in ONNX Runtime."),
    ] = "numba",
    source_options: SourceOptions,
) -> None:
    """Tell where one person looks, in every frame of a camera, a video or a folder.

    Anyone gets a direction, a head pose and the eyes' openness. A model adds the point on the screen.
    """
    from edgegaze.cli.progress import progress, progress_in_lines
    from edgegaze.cli.stopping import StopSignals, background_logging
    from edgegaze.sources import open_source
    from edgegaze.workflows.batch import Batch, is_batch
    from edgegaze.workflows.track_outputs import OutputPlan
    from edgegaze.workflows.tracking import Tracking

    regions = [parse_region(text) for text in region or []]
    if is_batch(sources, output or []):
        others = (
            events,
            interface_events,
            video,
            mqtt,
            osc,
            lsl,
            bids,
            serve,
            pointer,
            learn_clicks,
            backend == "onnx",
        )
        if (
            any(others)
            or not output
            or len(output) > 1
            or output[0].suffix.lower() in SUFFIXES
            or str(output[0]) == "-"
        ):
            raise InputError(
                "several videos are tracked into one folder, and to no other output: give -o FOLDER"
            )
        batch = Batch(
            folder=output[0],
            model=model,
            form=form or Format.CSV,
            regions=regions,
            detector=detector,
            all_faces=faces == "all",
            source_options=source_options,
        )
        with StopSignals() as signals:
            log.info(
                "%s",
                batch.run(
                    sources,
                    stopped=signals.asked,
                    progress=progress if sys.stderr.isatty() else progress_in_lines,
                ),
            )
        raise typer.Exit(128 + signals.received if signals.received else 0)

    (source,) = sources
    is_for_pointer = (pointer or learn_clicks) and screen is None and distance is None
    plan = OutputPlan(
        gaze=output or [],
        events=events,
        form=form,
        regions=regions,
        video=video,
        mqtt=mqtt,
        mqtt_ca=mqtt_ca,
        osc=osc,
        lsl=lsl,
        bids=bids,
        display=None if is_for_pointer else display_of(screen, distance, resolution),
        serve=serve,
        host=host,
        port=port,
        origins=origin or [],
        pointer=PointerSettings(
            moves=pointer,
            click=click,
            dwell_seconds=dwell,
            smoothing=smoothing,
            pause_corner=pause_corner,
            learns=learn_clicks,
            resolution=None if resolution is None else pixels_of(resolution),
        ),
    )
    tracking = Tracking(
        model,
        plan,
        detector=detector,
        onnx=backend == "onnx",
        dwell_seconds=dwell,
        fixation_radius=fixation_radius,
        interface_events=interface_events,
        all_faces=faces == "all",
    )
    bar = no_progress if plan.uses_stdout and sys.stdout.isatty() else progress
    with (
        open_source(source, **source_options) as frames,
        StopSignals() as signals,
        background_logging(frames.live),
    ):
        log.info("%s", tracking.run(frames, inputs=[source], stopped=signals.asked, progress=bar))
    if signals.received and not frames.live:
        raise typer.Exit(128 + signals.received)
