"""The report: one HTML file, with no script and nothing to fetch."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import time

import jinja2

import edgegaze
from edgegaze.audience.report import charts, tables, wall, wording
from edgegaze.audience.report.adverts.shares import Screen
from edgegaze.audience.report.digest import CameraDigest, Digest
from edgegaze.audience.report.period import ONE_DAY, Period
from edgegaze.audience.visits import spans
from edgegaze.audience.visits.measures import UNSEEN


def render(digest: Digest, screens: Sequence[Screen] = (), notes: Sequence[str] = ()) -> str:
    """`notes` are about the player's log."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__.rpartition(".")[0], "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["pc"] = lambda value: f"{value:.2f}%"
    period = digest.period
    return environment.get_template("page.html").render(
        period=_period(period),
        time_zone=wording.zone_name(period.time_zone),
        ticks=charts.ticks(period) if period.days else [],
        overview=tables.of_cameras(digest) if len(digest.cameras) > 1 else None,
        cameras={name: _section(camera, period) for name, camera in digest.cameras.items()},
        cut_hours=tables.LISTED_HOURS if len(period.hours) > tables.LISTED_HOURS else None,
        screens=[_screen(screen) for screen in screens],
        notes=notes,
        unseen=UNSEEN,
        version=edgegaze.__version__,
    )


def _period(period: Period) -> str | None:
    if not period.days:
        return None
    start, stop = period.local(period.start), period.local(period.stop)
    if start.time() == stop.time() == time():
        return " to ".join(
            wording.day(day, year=True) for day in sorted({start.date(), stop.date() - ONE_DAY})
        )
    return wording.stretch(start, stop, year=True)


def _section(camera: CameraDigest, period: Period) -> dict[str, object]:
    overall, cover = camera.total.overall, camera.cover([(period.start, period.stop)])
    attention = {name: figures.attention for name, figures in camera.total.zones.items()}
    placed = [zone for zone in camera.zones.values() if zone is not None]
    watched = "unknown" if cover.unknown or not period.days else wording.share(cover.watched, cover.seconds)
    return {
        "faces": overall.faces,
        "cover": cover,
        "watched": wording.duration(cover.watched),
        "headlines": {
            "faces seen": f"{overall.faces:,}",
            "watchers of any zone": f"{overall.watchers:,}",
            "conversion": wording.share(overall.watchers, overall.judged),
            "attention time": wording.duration(overall.attention),
            "dwell per face": wording.duration(overall.dwell / overall.faces if overall.faces else None),
            "of the period watched" if watched != "unknown" else "how long it watched": watched,
        },
        "funnel": _funnel(camera),
        "caveats": list(_caveats(camera, period)),
        "strip": list(charts.strip(camera, period)) if period.days else [],
        "gaps": tables.gaps(camera, period),
        "zones": tables.of_zones(camera),
        "wall": wall.wall(placed, attention) if placed and len(camera.zones) > 1 else None,
        "charts": list(charts.bar_charts(camera, period)),
        "days": tables.of_days(camera, period),
        "hours": tables.of_hours(camera, period),
    }


def _funnel(camera: CameraDigest) -> dict[str, object] | None:
    """Of the time in which both were counting, since a share needs its part and its whole from one time."""
    both = spans.shared(camera.footfall, camera.watched)
    passers_by, seconds = camera.passers_by(both)
    if passers_by is None:
        return None
    counts = {"passers-by": passers_by, "faces seen": camera.funnel.faces, "watchers": camera.funnel.watchers}
    most, watched = max(*counts.values(), 1), spans.seconds(camera.watched)
    is_outnumbered = camera.funnel.faces > passers_by
    return {
        "steps": [
            (
                name,
                f"{count:,}",
                "" if is_outnumbered else wording.share(count, passers_by),
                100 * count / most,
            )
            for name, count in counts.items()
        ],
        "time": wording.duration(seconds),
        "unknown": wording.duration(watched - seconds) if watched - seconds >= tables.SHORTEST_GAP else None,
        "is_outnumbered": is_outnumbered,
    }


def _screen(screen: Screen) -> dict[str, object]:
    rated = [(advert.name, advert.rate) for advert in screen.adverts if advert.rate]
    verdict = ""
    if len(rated) > 1:
        name, (_, low, _) = rated[0]
        rivals = sum(high >= low for _, (_, _, high) in rated[1:])
        verdict = (
            f"No advert is clearly ahead: “{name}” leads, but its range overlaps {rivals} more."
            if rivals
            else f"“{name}” drew more attention for each minute than any other, by more than chance."
        )
    drawn = rated[: charts.MOST_RANGES]
    scale = 100 / max((high for _, (_, _, high) in drawn), default=1)
    return {
        "camera": screen.camera,
        "zone": screen.zone,
        "table": tables.of_adverts(screen),
        "unlisted": max(0, len(screen.adverts) - tables.LISTED_ADVERTS),
        "verdict": verdict,
        "ranges": [(name, *(scale * each for each in rate)) for name, rate in drawn],
    }


def _caveats(camera: CameraDigest, period: Period) -> Iterator[str]:
    zones, cover = camera.total.zones, camera.cover([(period.start, period.stop)])
    doubts = Counter({tuple(sorted(pair)): 0 for pair in camera.close_zones})
    for name, figures in zones.items():
        for rival, milliseconds in figures.doubtful.items():
            doubts[tuple(sorted((name, rival)))] += milliseconds
    for (first, second), milliseconds in sorted(doubts.items()):
        attention = sum(zones[name].attention for name in (first, second) if name in zones)
        share = (
            f" ({wording.share(milliseconds / 1000, attention)} of their attention time)"
            if milliseconds
            else ""
        )
        yield f"“{first}” and “{second}” are too close together to tell apart{share}."
    if too_small := camera.total.overall.too_small:
        yield (
            f"Faces that were too small to judge, and count neither as looking nor as not looking: "
            f"{too_small:,}. Move the camera nearer, or give it more pixels."
        )
    if cover.crowded >= 1:
        yield f"For {wording.duration(cover.crowded)} too many faces were in view, so the counts are low."
    if cover.unknown:
        yield "An earlier edgegaze did not store when it was watching, so its empty hours may be outages."
    if camera.undated:
        yield (
            "Visits from a recording without a date, or from before the clock was set, which the charts "
            f"by time leave out: {camera.undated:,}."
        )
    if camera.unfinished:
        yield f"Visits still open or cut short, counted as far as they got: {camera.unfinished:,}."
