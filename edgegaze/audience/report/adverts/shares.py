"""This module divides a zone's faces and attention among its adverts, with confidence intervals.

The *log* is a signage player's list of *plays*, each of which is one showing of an advert. A *zone* is a
place that people may look at, here a screen, and its *attention* is the seconds for which they looked. A
*visit* is one stay of a face in view. *Coverage* is the record of when a camera delivered frames, and whether
people could be counted in them.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from edgegaze.arrays import Array
from edgegaze.audience.report import wording
from edgegaze.audience.report.adverts.plays import PlayLog, Plays
from edgegaze.audience.report.digest import NOTABLE_SHARE, CameraDigest, Digest
from edgegaze.audience.report.period import Period
from edgegaze.audience.visits.database import Run
from edgegaze.audience.visits.measures import VisitRecord
from edgegaze.audience.visits.spans import Span

NO_ADVERT = "(no advert)"
"""The name of the row for attention during which the log has no advert."""
GROUP_SECONDS = 10.0
"""Visits that begin in the same interval of so many seconds are one random sample, since people who arrive
together tend to look together. Raising it tends to widen the confidence intervals."""
TOUCH_SECONDS = 0.001
"""Seconds of overlap that are only the rounding of a date. Raising it ignores longer overlaps with a play."""
NORMAL_QUANTILE = 1.96
"""Standard deviations to each end of a 95% interval. Raising it widens the intervals."""


class Rate(NamedTuple):
    """Seconds of attention for each minute shown, and the ends of their 95% interval."""

    value: float
    low: float
    high: float


class Advert(NamedTuple):
    """One advert's figures on one screen."""

    name: str
    plays: int
    """The number of its plays in the period."""
    seconds: float | None
    """Seconds on screen while the camera was watching. None if that is unknown."""
    faces: int
    """The number of visits that overlapped its plays."""
    watchers: int
    """The number of those in which the person looked at the zone while it played."""
    attention: float
    """Seconds for which people looked at it."""
    rate: Rate | None
    """None unless it is known to have played while the camera was watching."""


class Screen(NamedTuple):
    """The figures of all adverts in one zone of one camera."""

    camera: str
    zone: str
    adverts: list[Advert]
    """The adverts, with the highest rate first."""
    unlogged: float
    """The seconds of the zone's attention for which the log has no advert."""


class Attendance:
    """A compact record of when faces were in view and when they looked.

    Pass its `add` method to `digest.digest` as `on_visit`, and then read the record with `of`.
    """

    def __init__(self) -> None:
        self._visits: defaultdict[tuple[str, ...], array[float]] = defaultdict(lambda: array("d"))
        """Each visit adds its start and end to a flat array. The key is the camera and its zones' names."""
        self._looks: defaultdict[tuple[str, str], array[float]] = defaultdict(lambda: array("d"))
        """Each look adds the four numbers that `of` describes to a flat array for its camera and zone."""
        self._count = 0

    def add(self, run: Run, visit: VisitRecord) -> None:
        """Record a `visit` and its looks. `run` gives the camera that saw it and that camera's zones."""
        self._count += 1
        self._visits[run.camera, *run.zones].extend((visit.start, visit.start + visit.dwell))
        for look in visit.looks:
            start = visit.start + look.after
            self._looks[run.camera, look.zone].extend((start, start + look.seconds, visit.start, self._count))

    def of(self, camera: str, zone: str) -> tuple[Array, Array]:
        """Return the visits (N, 2) and the looks (M, 4) of one `zone` of a `camera`.

        A visit is its start and end. A look is its start and end, and its visit's start and serial number.
        Times are Unix seconds.
        """
        visits = [times for (name, *zones), times in self._visits.items() if name == camera and zone in zones]
        return np.concatenate([[], *visits]).reshape(-1, 2), np.reshape(self._looks[camera, zone], (-1, 4))


def screens(log: PlayLog, digest: Digest, attendance: Attendance) -> Iterator[Screen]:
    """Yield the adverts' figures for each screen in the signage player's `log`.

    `digest` gives the period and the coverage, and `attendance` the visits that it read. Raises an
    `InputError` if the log is ambiguous, overlaps itself, or misses the report's period or zones.
    """
    for camera, zone, plays in log.screens(digest):
        visits, looks = attendance.of(camera, zone)
        adverts = _adverts(log.names, plays, visits, looks, digest.cameras[camera], zone, digest.period)
        ranked = sorted(adverts, key=lambda advert: (-advert.rate.value if advert.rate else 1, advert.name))
        unlogged = np.sum(looks[:, 1] - looks[:, 0]) - sum(advert.attention for advert in ranked)
        yield Screen(camera, zone, ranked, max(0.0, round(float(unlogged), 2)))


def gaps(screens: Sequence[Screen]) -> Iterator[str]:
    """Yield a note for each of the `screens` where the log misses a notable part of the attention."""
    for camera, zone, adverts, unlogged in screens:
        whole = unlogged + sum(advert.attention for advert in adverts)
        if unlogged > NOTABLE_SHARE * whole:
            yield (
                f"The player's log misses part of the period: it has no advert for "
                f"{wording.share(unlogged, whole)} of the attention to “{zone}” at “{camera}”."
            )


def _adverts(
    names: Sequence[str],
    plays: Plays,
    visits: Array,
    looks: Array,
    camera: CameraDigest,
    zone: str,
    period: Period,
) -> Iterator[Advert]:
    """Yield the figures of each advert that played or had faces in one `zone` of a `camera`.

    `names` are the adverts' names, which `plays.advert` indexes. `visits` and `looks` are as `Attendance.of`
    returns them, and `period` is the report's.

    For the confidence interval, an advert's attention is summed within each group of visits (see
    `GROUP_SECONDS`), and those sums are the amounts that `interval` takes. The usual amount is their mean
    over all adverts, weighted by size. If nobody looked, it is the watched seconds for each play.
    """

    def total(adverts: Array, amounts: Array | None = None) -> Array:
        """Return the sum of the `amounts` for each advert, or without them how often its index occurs."""
        return np.bincount(adverts, amounts, len(names))

    def grouped(adverts: Array, groups: Array, amounts: Array) -> tuple[Array, Array]:
        """Sum the amounts for each pair of an advert and a group, and return the adverts and the sums."""
        pairs, which = np.unique(groups.astype(np.int64) * len(names) + adverts, return_inverse=True)
        return pairs % len(names), np.bincount(which, amounts)

    def during(spans: Sequence[Span]) -> tuple[Array, Array]:
        """Return the advert and the shared seconds for each overlap of a play with one of the `spans`."""
        return _overlaps(plays, np.reshape(spans, (-1, 2)))[1:]

    counts = total(plays.advert[(plays.end > period.start) & (plays.start < period.stop)])
    shown, unknown = total(*during(camera.zones_watched[zone])), total(*during(camera.unknown))
    visit, advert, seconds = _overlaps(plays, visits)
    faces = total(grouped(advert, visit, seconds)[0])
    look, advert, seconds = _overlaps(plays, looks)
    watchers, attention = total(grouped(advert, looks[look, 3], seconds)[0]), total(advert, seconds)
    advert, seconds = grouped(advert, looks[look, 2] // GROUP_SECONDS, seconds)
    variances = total(advert, seconds**2)
    usual = variances.sum() / attention.sum() if attention.any() else shown.sum() / max(counts.sum(), 1)
    for index in np.flatnonzero(counts + faces).tolist():
        watched, rate = None if unknown[index] else float(shown[index]), None
        if watched:
            low, high = interval(attention[index], variances[index], usual)
            rate = Rate(*(60 * float(each) / watched for each in (attention[index], low, high)))
        people = int(faces[index]), int(watchers[index])
        yield Advert(names[index], int(counts[index]), watched, *people, float(attention[index]), rate)


def interval(total: float, variance: float, usual: float) -> tuple[float, float]:
    """Return the ends of the 95% gamma interval for a sum of amounts that arrive at random.

    total:    the sum of the amounts
    variance: the sum of their squares
    usual:    the size of a usual amount. The upper end allows for one more of this size, so that it holds
              with few amounts, or none.

    Reference: Fay and Feuer, "Confidence intervals for directly standardized rates: a method based on the
    gamma distribution", 1997.
    """

    def quantile(mean: float, spread: float, normal: float) -> float:
        """Return a gamma quantile by the Wilson-Hilferty approximation.

        `spread` is the variance, and `normal` is the same quantile of the standard normal distribution.
        """
        ninth = spread / mean**2 / 9
        return float(mean * max(0.0, 1 - ninth + normal * ninth**0.5) ** 3)

    low = quantile(total, variance, -NORMAL_QUANTILE) if total else 0.0
    return low, quantile(total + usual, variance + usual**2, NORMAL_QUANTILE)


def _overlaps(plays: Plays, spans: Array) -> tuple[Array, Array, Array]:
    """Return the span's index, the advert and the shared seconds for each overlap of a span and a play.

    The three arrays are parallel. Each row of `spans` begins with a start and an end, in Unix seconds. The
    `plays` must be sorted, and must not overlap one another.
    """
    first = np.searchsorted(plays.end, spans[:, 0] + TOUCH_SECONDS, "right")
    counts = np.maximum(np.searchsorted(plays.start, spans[:, 1] - TOUCH_SECONDS) - first, 0)
    span = np.repeat(np.arange(len(spans), dtype=np.int32), counts)
    play = np.repeat(first - counts.cumsum() + counts, counts) + np.arange(len(span))
    seconds = np.minimum(plays.end[play], spans[span, 1])
    seconds -= np.maximum(plays.start[play], spans[span, 0])
    return span, plays.advert[play], seconds
