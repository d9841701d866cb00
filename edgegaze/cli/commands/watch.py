"""This module defines `edgegaze watch`, which counts the visits and looks of passers-by."""

import logging
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from edgegaze.cli.options import HostOption, MqttCaOption, MqttOption, PortOption
from edgegaze.cli.source_options import SOURCE_HELP, SourceOptions, with_source_options
from edgegaze.cli.values import parse_moment, parse_time_zone
from edgegaze.errors import InputError
from edgegaze.progress import no_progress
from edgegaze.web import DEFAULT_HOST, DEFAULT_PORT

log = logging.getLogger(__name__)


@with_source_options
def command(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE | SITE.toml...",
            help=f"{SOURCE_HELP} Or a site file for each camera, which gives its camera.source.",
            show_default=False,
        ),
    ],
    *,
    config: Annotated[
        Path | None, typer.Option("--config", "-c", help="Zones, masks and the camera's place, in TOML.")
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option("--model", "-m", help="A site model. In its one test it did no better than geometry."),
    ] = None,
    db: Annotated[Path | None, typer.Option(help="Add the visits to this SQLite file.")] = None,
    mqtt: MqttOption = None,
    mqtt_ca: MqttCaOption = None,
    serve: Annotated[
        bool,
        typer.Option("--serve", help="Serve a live page, on which zones are set up, and print its link."),
    ] = False,
    host: HostOption = DEFAULT_HOST,
    port: PortOption = DEFAULT_PORT,
    footfall: Annotated[
        str | None, typer.Option(metavar="CAMERA", help="Count this Frigate camera's people, from --mqtt.")
    ] = None,
    footfall_zone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Only those who enter this zone of Frigate's.")
    ] = None,
    footfall_prefix: Annotated[
        str | None, typer.Option(metavar="TOPIC", help="Frigate's topic_prefix, if it is not frigate.")
    ] = None,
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
        typer.Option(metavar="LAYOUT", help="How the files are named: %d-%m-%Y_%H%M%S_{camera}."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only list a folder's cameras, and what would be skipped.")
    ] = False,
    recount: Annotated[
        bool,
        typer.Option("--recount", help="Count stored footage again with these settings, times and names."),
    ] = False,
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
        typer.Option(metavar="yunet|built-in", help="By default YuNet, which finds more in hard scenes."),
    ] = None,
    source_options: SourceOptions,
) -> None:
    """Count passers-by who never calibrate: who looked, at what, and for how long.

    The source may also be a folder of a recorder's videos, which is counted once however often it is given.
    Several site files are watched in one process, with one database, one broker connection and one page.
    Events and a closing summary go to stdout as JSON Lines. Without --config, the camera itself is the zone.
    """
    from edgegaze.audience.archive.counting import watch_archive
    from edgegaze.audience.archive.request import Method, Request
    from edgegaze.audience.archive.survey import first_video, is_archive
    from edgegaze.audience.cameras import watch_cameras
    from edgegaze.audience.footfall import DEFAULT_PREFIX, FrigateView
    from edgegaze.audience.observer import Observer
    from edgegaze.audience.outputs.pictures import save_snapshot
    from edgegaze.audience.site import Site, checked_name
    from edgegaze.audience.site_file import is_site_file, read_site_file
    from edgegaze.audience.watching import Serving, WatchOutputs, watch
    from edgegaze.cli.progress import progress, progress_in_lines
    from edgegaze.cli.stopping import StopSignals, background_logging
    from edgegaze.sources import live_feed, open_source

    if not serve and (host, port) != (DEFAULT_HOST, DEFAULT_PORT):
        raise InputError("--host and --port need --serve")
    if (footfall_zone or footfall_prefix) and not footfall:
        raise InputError("--footfall-zone and --footfall-prefix need --footfall")
    zone = parse_time_zone(timezone)
    began = parse_moment("--start", start, zone) if start else None
    names_files = all(map(is_site_file, sources))
    if len(sources) > 1 and not names_files:
        extra = next((each for each in sources[1:] if not is_site_file(each)), sources[0])
        raise InputError(
            f"{extra}: watch takes one source or folder, or else a .toml site file for each camera"
        )
    if names_files and config:
        raise InputError("--config goes with a source: give the site file once, without it")
    if len(sources) > 1:
        _refuse_with_several(
            model=model, id=camera_id, footfall=footfall, **source_options, snapshot=snapshot, video=video,
            start=start, name_format=name_format, dry_run=dry_run, recount=recount, jobs=jobs,
            scheduler=scheduler,
        )  # fmt: skip
        files = [read_site_file(Path(each)) for each in sources]
        page = Serving(host, port, None, Site(), Observer, zone) if serve else None
        shared = WatchOutputs(db, mqtt, mqtt_ca, quiet=quiet, serving=page)
        shared.check([*sources, *(each.model for each in files)])
        with StopSignals(between_frames=True) as signals, background_logging(live=True):
            watch_cameras(files, shared, detector, stopped=signals.asked)
        return

    source, site = sources[0], None
    config = Path(source) if names_files else config
    if file := read_site_file(config) if config else None:
        source_options = file.options_for(None if names_files else source, source_options)
        source, site, model = file.address() if names_files else source, file.site, model or file.model
    name = (site.camera.id if site else None) if camera_id is None else checked_name("--id", camera_id)
    method = Method(site, model and model.absolute(), detector, source_options)
    serving = Serving(
        host, port, config, site or Site(), lambda new: replace(method, site=new).observer(), zone
    )
    frigate = FrigateView(footfall, footfall_zone, footfall_prefix or DEFAULT_PREFIX) if footfall else None
    outputs = WatchOutputs(
        db, mqtt, mqtt_ca, video, snapshot, not show_faces, quiet, serving if serve else None, frigate
    )
    outputs.check([source, config, model])
    if file and file.footfall and not snapshot and live_feed(source, source_options):
        outputs = outputs.with_footfall_of(file)
    request = Request(name, zone, began, name_format, recount, dry_run, jobs, scheduler)
    has_bar = quiet or not sys.stdout.isatty()

    if is_archive(source, request, outputs):
        outputs.check_recorded()
        shown = progress if has_bar and sys.stderr.isatty() else progress_in_lines
        with StopSignals(between_frames=True) as signals, suppress(KeyboardInterrupt):
            watch_archive(Path(source), method, outputs, request, stopped=signals.asked, progress=shown)
        raise typer.Exit(128 + signals.received if signals.received else 0)
    observer = method.observer(warn=True)
    source = first_video(source) or source
    with open_source(source, allow_still=True, **source_options) as frames:
        outputs.check(getattr(frames, "paths", []))
        if snapshot:
            print(save_snapshot(frames, observer, snapshot, blur=outputs.blur))
            return
        with StopSignals(between_frames=True) as signals, background_logging(frames.live):
            bar = progress if has_bar else no_progress
            line = watch(frames, source, observer, outputs, name, began, stopped=signals.asked, progress=bar)
            log.info("%s", line)
    if signals.received and not frames.live:
        raise typer.Exit(128 + signals.received)


def _refuse_with_several(**options: object) -> None:
    """Raise for the first of these options that was given, since each is about one camera."""
    for name, value in options.items():
        if value is not None and value is not False:
            key = "[footfall]" if name == "footfall" else f"camera.{name}"
            is_in_file = name in ("model", "id", "footfall", *SourceOptions.__annotations__)
            cure = f"set {key} in that camera's site file" if is_in_file else "give one site file"
            raise InputError(f"--{name.replace('_', '-')} is for one camera: {cure}")
