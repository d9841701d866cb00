"""edgegaze bench"""

from math import inf
from pathlib import Path
from typing import Annotated

import typer

from edgegaze.bench import Part
from edgegaze.cli.options import DetectorOption
from edgegaze.cli.source_options import SOURCE_HELP, SourceOptions, with_source_options
from edgegaze.errors import InputError


@with_source_options
def command(
    source: Annotated[str | None, typer.Argument(help=f"{SOURCE_HELP} By default a synthetic face.")] = None,
    *,
    model: Annotated[
        Path | None, typer.Option("--model", "-m", help="By default one fitted to the synthetic face.")
    ] = None,
    only: Annotated[list[Part] | None, typer.Option(help="Measure just this part. Repeatable.")] = None,
    frames: Annotated[
        int | None,
        typer.Option(metavar="COUNT", help="To time in a row. By default 2000; live or paced, 300."),
    ] = None,
    paced: Annotated[
        bool, typer.Option("--paced", help="Time tracking at the camera's rate alone, and for longer.")
    ] = False,
    cold: Annotated[
        bool, typer.Option("--cold", help="Also time a start that has to compile: minutes, on a Pi.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    plot: Annotated[Path | None, typer.Option(help="Draw the timings: .png, .svg or .pdf.")] = None,
    compare: Annotated[
        tuple[Path, Path] | None,
        typer.Option(metavar="BEFORE AFTER", help="Measure nothing: compare runs saved from --json."),
    ] = None,
    fail_over: Annotated[
        float | None,
        typer.Option(metavar="PERCENT", help="With --compare, fail if a row is surely slower by more."),
    ] = None,
    detector: DetectorOption = None,
    source_options: SourceOptions,
) -> None:
    """Measure how fast this machine tracks, and print a table to post."""
    from edgegaze.bench import comparison, report
    from edgegaze.bench.results import read_results
    from edgegaze.guard import FileKind, guard

    if fail_over is not None and not (compare and 0 <= fail_over < inf):
        raise InputError("--fail-over goes with --compare, and takes a percentage of 0 or more")
    if plot:
        report.check_plot(plot)
        guard((plot, FileKind.PICTURE), inputs=[source, model, *(compare or ())])
    if compare:
        if any([source, model, only, frames, paced, cold, as_json, detector, *source_options.values()]):
            raise InputError("--compare measures nothing, and takes only --fail-over and --plot")
        before, after = map(read_results, compare)
        runs = [comparison.typical(before), comparison.typical(after)]
        print(comparison.compared(before, after))
    else:
        from edgegaze.bench.suite import Request, measure
        from edgegaze.personal.model import load
        from edgegaze.vision.detectors import open_detector

        request = Request(
            model=load(model) if model else None,
            source=source,
            source_options=source_options,
            detector=open_detector(detector),
            only=only or (),
            frames=frames,
            paced=paced,
            cold=cold,
        )
        runs = [measure(request)]
        print(runs[0].as_json() if as_json else report.described(runs[0]))
    if plot:
        report.save_plot(plot, runs)
    if fail_over is not None:
        comparison.check(before, after, fail_over)
