"""This module defines `edgegaze collect`, which takes the pictures for a site model."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from edgegaze.cli.source_options import SourceArgument, SourceOptions, with_source_options
from edgegaze.errors import InputError


@with_source_options
def command(
    source: SourceArgument,
    *,
    output: Annotated[Path, typer.Option("--output", "-o", help="The samples folder. New samples join it.")],
    config: Annotated[
        Path | None, typer.Option("--config", "-c", help="The site, whose zones are asked for.")
    ] = None,
    zone: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Ask for this zone instead. Repeatable.")
    ] = None,
    person: Annotated[
        str | None,
        typer.Option(metavar="LABEL", help="To add to someone's earlier samples. By default a new person."),
    ] = None,
    pictures: Annotated[int, typer.Option(min=1, max=200, help="For each zone.")] = 15,
    pause: Annotated[
        float,
        typer.Option(metavar="SECONDS", min=0, max=120, help="Between an instruction and its pictures."),
    ] = 5,
    detector: Annotated[str | None, typer.Option(metavar="yunet|built-in", help="By default YuNet.")] = None,
    source_options: SourceOptions,
) -> None:
    """Guide one person through looking at each zone, and save site samples for train. Repeat with others."""
    from edgegaze.audience.observer import Observer
    from edgegaze.audience.site import NO_ZONE, Site, checked_name
    from edgegaze.audience.site_file import read_site_file
    from edgegaze.audience.site_training.collection import Collector, steps
    from edgegaze.calibration.samples import read_site_samples, write_site_samples
    from edgegaze.files import LABELS
    from edgegaze.sources import open_source

    site = Site()
    if file := read_site_file(config) if config else None:
        # A site model holds only for pictures that are turned as watch will turn them.
        site, source_options = file.site, file.options_for(source, source_options)
    zones = [checked_name("--zone", name) for name in zone or [each.name for each in site.zones]]
    known = {each.name.casefold() for each in site.zones}
    for name in zones:
        if name.casefold() == NO_ZONE or (config and name.casefold() not in known):
            raise InputError(f"--zone {name!r} is not a zone{f' of {config}' if config else ''}")
    earlier = {sample.person for sample in read_site_samples(output)} if (output / LABELS).exists() else set()
    unused = (
        f"person {number}" for number in range(1, len(earlier) + 2) if f"person {number}" not in earlier
    )
    label = next(unused) if person is None else checked_name("--person", person)
    observer = Observer(site, detector=detector)

    def say(text: str) -> None:
        # The bell is needed because the person is looking at a zone, not at the terminal.
        bell = "\a" if sys.stderr.isatty() else ""
        print(f"{bell}{text}", file=sys.stderr, flush=True)

    with open_source(source, **source_options) as frames:
        say(f"This saves photographs of one face in {output}. Stand where visitors do, and follow each line.")
        collector = Collector(iter(frames), observer, say)
        # Taken as they are written, so that a folder that cannot be written is refused before anyone poses.
        faces = (
            (face, step.zone, label)
            for step in steps(zones)
            for face in collector.take(step, pictures, pause)
        )
        taken = write_site_samples(output, faces, add=True)
    print(
        f"{output}: {len(taken)} photographs of {label} saved, for their owner alone; "
        f"people so far: {len(earlier | {label})}\n"
        f"Repeat with five or more people, then: edgegaze train {shlex.quote(str(output))} -o site.gaze"
    )
