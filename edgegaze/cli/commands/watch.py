"""edgegaze watch"""

import logging
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from edgegaze.cli.source_options import SourceArgument, SourceOptions, with_source_options
from edgegaze.cli.time_options import parse_moment, parse_time_zone
from edgegaze.errors import InputError
from edgegaze.progress import quietly

log = logging.getLogger(__name__)


@with_source_options
def command(
    source: SourceArgument,
    *,
    config: Annotated[
        Path | None, typer.Option("--config", "-c", help="Zones, masks and the camera's place, in TOML.")
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option("--model", "-m", help="A site model, to refine what the eyes say at this site."),
    ] = None,
    db: Annotated[Path | None, typer.Option(help="Add the visits to this SQLite file.")] = None,
    mqtt: Annotated[
        str | None, typer.Option(metavar="URL", help="Publish to mqtt[s]://[user:password@]host[/prefix].")
    ] = None,
    mqtt_ca: Annotated[Path | None, typer.Option(help="The certificate that signed the broker's.")] = None,
    camera_id: Annotated[
        str | None, typer.Option("--id", metavar="NAME", help="This camera's name, in place of camera.id.")
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="When a recording began: 2026-03-01T14:30, if it does not say."),
    ] = None,
    timezone: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Of --start and of the files' names. By default this machine's."),
    ] = None,
    name_format: Annotated[
        str | None,
        typer.Option(metavar="LAYOUT", help="How the files' names give the time: %d-%m-%Y_%H%M%S."),
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, max=1024, metavar="N", help="Processes for recordings. By default one a core."),
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Share recordings among this Dask scheduler's workers."),
    ] = None,
    snapshot: Annotated[
        Path | None, typer.Option(help="Only save one annotated .jpg or .png, for aiming the camera.")
    ] = None,
    video: Annotated[Path | None, typer.Option(help="Write an annotated .mp4, .mov or .mkv video.")] = None,
    show_faces: Annotated[
        bool, typer.Option("--show-faces", help="Do not blur the snapshot or the video.")
    ] = False,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Print the summary, but no events.")] = False,
    detector: Annotated[
        str | None,
        typer.Option(metavar="yunet|cascade", help="By default YuNet. The cascade misses turned heads."),
    ] = None,
    source_options: SourceOptions,
) -> None:
    """Count passers-by who never calibrate: who looked, at what, and for how long.

    The source may also be a folder of a recorder's videos, which is counted once however often it is given.
    Events and a closing summary go to stdout as JSON Lines. Without --config, the camera itself is the zone.
    """
    from edgegaze.audience import load_site
    from edgegaze.audience.archive import stamps
    from edgegaze.audience.archive.counting import Sharing, watch_archive
    from edgegaze.audience.archive.survey import is_archive, videos_in
    from edgegaze.audience.archive.timeline import Dating
    from edgegaze.audience.archive.worker import Method
    from edgegaze.audience.outputs.snapshot import save_snapshot
    from edgegaze.audience.site import checked_name
    from edgegaze.audience.watching import WatchOutputs, watch
    from edgegaze.cli.progress import progress, progress_in_lines
    from edgegaze.cli.stopping import StopSignals, background_logging
    from edgegaze.sources import open_source

    outputs = WatchOutputs(db, mqtt, mqtt_ca, video, snapshot, not show_faces, quiet)
    outputs.check([source, config, model])
    zone = parse_time_zone(timezone)
    began = parse_moment("--start", start, zone) if start else None
    dating = Dating(zone, began, stamps.name_format(name_format) if name_format else None)
    name = None if camera_id is None else checked_name("--id", camera_id)
    needs_archive = bool(name_format or jobs or scheduler)
    has_archive = is_archive(source, for_storing=bool(db) or needs_archive)
    if needs_archive and not has_archive:
        raise InputError("--name-format, --jobs and --scheduler are for a video, or a folder of them")
    if jobs and scheduler:
        raise InputError("--jobs is for this machine, and --scheduler for a cluster: give one of them")
    method = Method(
        load_site(config) if config else None, model and model.absolute(), detector, source_options
    )
    observer = method.observer()
    for warning in observer.warnings():
        log.warning("%s", warning)
    name, has_bar = name or observer.site.camera.id, quiet or not sys.stdout.isatty()

    if has_archive and not snapshot:
        shown = progress if has_bar and sys.stderr.isatty() else progress_in_lines
        with StopSignals(between_frames=True) as signals, suppress(KeyboardInterrupt):
            sharing = Sharing(jobs, scheduler)
            watch_archive(
                Path(source),
                method,
                observer,
                outputs,
                dating,
                name,
                sharing,
                stopped=signals.asked,
                progress=shown,
            )
        raise typer.Exit(128 + signals.received if signals.received else 0)
    source = str(next(videos_in(Path(source)), source)) if has_archive else source
    with open_source(source, allow_still=True, **source_options) as frames:
        outputs.check(getattr(frames, "paths", []))
        if snapshot:
            print(save_snapshot(frames, observer, snapshot, blur=outputs.blur))
            return
        with StopSignals(between_frames=True) as signals, background_logging(frames.live):
            bar = progress if has_bar else quietly
            line = watch(frames, source, observer, outputs, name, began, stopped=signals.asked, progress=bar)
            log.info("%s", line)
    if signals.received and not frames.live:
        raise typer.Exit(128 + signals.received)
