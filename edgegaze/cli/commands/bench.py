"""This module defines `edgegaze bench`, which times the tracker or compares saved timings."""

from math import inf
from pathlib import Path
from typing import Annotated

import typer

from edgegaze.bench import Delivery, Part
from edgegaze.cli import options
from edgegaze.cli.source_options import SOURCE_HELP, SourceOptions, with_source_options
from edgegaze.errors import InputError
from edgegaze.web import DEFAULT_HOST, DEFAULT_PORT


@with_source_options
def command(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SOURCE]", help=f"{SOURCE_HELP} By default a synthetic face. With --compare, saved runs."
        ),
    ] = None,
    *,
    model: Annotated[
        Path | None,
        typer.Option("--model", "-m", help="By default none for a source, or the synthetic face's own."),
    ] = None,
    only: Annotated[list[Part] | None, typer.Option(help="Measure just this part. Repeatable.")] = None,
    frames: Annotated[
        int | None,
        typer.Option(
            metavar="COUNT", help="To time in a row. By default 2000; live or paced, 300; flashes, 30."
        ),
    ] = None,
    paced: Annotated[
        bool, typer.Option("--paced", help="Time tracking at the camera's rate alone, and for longer.")
    ] = False,
    cold: Annotated[
        bool, typer.Option("--cold", help="Also time a start that has to compile: minutes, on a Pi.")
    ] = False,
    output: Annotated[
        list[Delivery] | None,
        typer.Option(
            case_sensitive=False, help="With a source: also time this output's delivery. Repeatable."
        ),
    ] = None,
    mqtt: Annotated[
        str | None,
        typer.Option(metavar="URL", help="With a source: also time the way to this broker and back."),
    ] = None,
    mqtt_ca: options.MqttCaOption = None,
    flash: Annotated[
        bool,
        typer.Option(
            "--flash", help="Time from a change of light on a page to a frame that has been tracked."
        ),
    ] = False,
    host: Annotated[str, typer.Option(help="With --flash: the address to serve the page on.")] = DEFAULT_HOST,
    port: Annotated[int, typer.Option(help="With --flash: its port.")] = DEFAULT_PORT,
    tracker: Annotated[
        list[str] | None,
        typer.Option(
            metavar="MODULE:NAME", help="Also time this Python callable on the same frames. Repeatable."
        ),
    ] = None,
    onnx: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Also time this graph, on random inputs. Repeatable."),
    ] = None,
    deadline: Annotated[
        float | None, typer.Option(metavar="MS", help="Count the frames that take longer.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    plot: Annotated[Path | None, typer.Option(help="Draw the timings: .png, .svg or .pdf.")] = None,
    compare: Annotated[
        bool,
        typer.Option(
            "--compare", help="Measure nothing: compare two or more files from --json with the first."
        ),
    ] = False,
    fail_over: Annotated[
        float | None,
        typer.Option(
            metavar="PERCENT",
            help="Fail if a compared row is surely slower by more, or if more frames miss the --deadline.",
        ),
    ] = None,
    detector: options.DetectorOption = None,
    source_options: SourceOptions,
) -> None:
    """Measure how fast this machine tracks, and print a table to post."""
    from edgegaze.bench import plots, report
    from edgegaze.guard import FileKind, guard

    named = sources or []
    if fail_over is not None and not ((compare or deadline) and 0 <= fail_over < inf):
        raise InputError("--fail-over goes with --compare or --deadline, and takes a percentage of 0 or more")
    if plot:
        plots.check_plot(plot)
        guard((plot, FileKind.PICTURE), inputs=[model, *named, *(onnx or ())])
    if compare:
        measuring = [
            model,
            only,
            frames,
            paced,
            cold,
            output,
            mqtt,
            flash,
            tracker,
            onnx,
            deadline,
            as_json,
            detector,
        ]
        if any([*measuring, *source_options.values()]):
            raise InputError("--compare measures nothing, and takes only --fail-over and --plot")
        return _compare([Path(name) for name in named], plot, fail_over)
    if len(named) > 1:
        raise InputError("bench takes one source, unless it is to --compare saved runs")

    from edgegaze.bench import contenders
    from edgegaze.bench.deadline import Deadline
    from edgegaze.bench.suite import Request, measure
    from edgegaze.personal.model import load
    from edgegaze.vision.detectors import open_detector

    request = Request(
        model=load(model) if model else None,
        source=named[0] if named else None,
        source_options=source_options,
        detector=open_detector(detector),
        only=only or (),
        frames=frames,
        paced=paced,
        cold=cold,
        contenders=[*map(contenders.load_tracker, tracker or ()), *map(contenders.load_graph, onnx or ())],
        deadline=None if deadline is None else Deadline(deadline),
        outputs=output or [],
        mqtt=mqtt,
        mqtt_ca=mqtt_ca,
        flashes=flash,
        host=host,
        port=port,
    )
    run = measure(request)
    print(run.as_json() if as_json else report.described(run))
    if plot:
        plots.save_plot(plot, {"": run})
    if request.deadline and fail_over is not None:
        request.deadline.check(fail_over)
    return None


def _compare(paths: list[Path], plot: Path | None, fail_over: float | None) -> None:
    """Print a comparison of saved runs, plot it if asked, and fail if one is `fail_over` percent slower."""
    from edgegaze.bench import comparison, gate, plots
    from edgegaze.bench.results import read_results

    if len(paths) < 2:
        raise InputError("--compare needs two or more files or folders of runs that were saved from --json")
    sides = dict(zip(comparison.side_names(paths), map(read_results, paths), strict=True))
    print(comparison.compared(sides))
    if plot:
        plots.save_plot(plot, {name: comparison.typical(runs) for name, runs in sides.items()})
    if fail_over is not None:
        gate.check(sides, fail_over)
