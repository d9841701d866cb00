"""This module predicts where each tracked face is, and assigns a frame's detections to the tracks.

A track moves at a constant velocity, with an uncertainty that grows while it is unseen. A pair of a track and
a detection costs its negative log likelihood, from their distance, their sizes and their thumbnails. Pairs
are taken greedily, the cheapest first. Lengths are in face sizes, unless they are said to be pixels.

A *face size* is the distance that the eyes would be apart in a frontal view.

A *thumbnail* is a tiny normalised picture of a head. The dot product of two is their correlation.
"""

import numpy as np

from edgegaze.kernels.imaging.sampling import Canvas, cut
from edgegaze.kernels.support.fastmath import dot, length, total
from edgegaze.kernels.support.intrinsics import flat
from edgegaze.kernels.support.jit import Array, Bytes, Floats, inline, kernel
from edgegaze.kernels.support.state import Record

THUMBNAIL_SHAPE = (10, 8)
"""The rows and columns of a head's thumbnail. Raising them compares finer detail, and takes longer."""
THUMBNAIL_WIDTH = 2.7
"""The thumbnail's width in face sizes. It shows hair, face and collar, which is enough to tell people apart
after they cross. Raising it takes in more background."""
THUMBNAIL_HEIGHT = 4.3
"""The thumbnail's height in face sizes. Raising it takes in more clothing and background."""
THUMBNAIL_SECONDS = 0.4
"""Seconds over which a track averages its thumbnail. Raising it steadies that, and follows a turn more
slowly."""
SIZE_SECONDS = 0.4
"""Seconds over which a track averages its size, which is measured badly on a face that is half hidden or in
profile. Raising it steadies the size, and follows an approach more slowly."""
VELOCITY_SECONDS = 0.25
"""Seconds over which a track averages its velocity. Raising it follows a change of course more slowly."""
LEAST_UNCERTAINTY = 0.7
"""The standard deviation of a face's position just after it was seen, in face sizes. Raising it lets
neighbours swap numbers."""
MOST_UNCERTAINTY = 3.8
"""The limit on that standard deviation, in face sizes. Raising it lets a face that has long been hidden
reappear farther away."""
DRIFT = 10.0
"""Face sizes that each second unseen adds to the uncertainty. Raising it keeps people who stop or set off,
and lets in other faces."""
DRIFT_PER_SPEED = 0.1
"""The share of the predicted travel that is added to the uncertainty too. Raising it allows fast faces
more."""
SIZE_DEVIATION = 0.15
"""The standard deviation of the logarithm of a face's size between two detections. Raising it makes size
count less in a match."""
MOST_GROWTH = 0.6
"""The change in that logarithm beyond which a detection is another face. Raising it allows larger jumps in
size."""
CORRELATION_WEIGHT = 6.0
"""The cost that a perfect correlation of the thumbnails takes off a pair. Raising it favours appearance over
position."""
STOPPING = 0.7
"""The penalty, in standard deviations, for a hidden face to have stopped on its predicted path. Raising it
trusts the velocity more."""
GATE = 3.0
"""Standard deviations beyond which a detection is another face. Raising it keeps more tracks, and swaps
more."""
WIDE_GATE = 6.0
"""The gate, in standard deviations, for a detection whose thumbnail correlates with the track's by more than
`LOOKALIKE`. Raising it follows longer jumps."""
LOOKALIKE = 0.85
"""The thumbnail correlation above which a recently seen track gets the `WIDE_GATE`. Raising it makes that
rarer."""
UNLIKE = 0.35
"""The thumbnail correlation under which a face that appears in a lost one's place is somebody else's. It does
not apply to a face that has walked on meanwhile, whose thumbnail has another background. Raising it gives out
new numbers more readily."""
REPLACEMENT_SECONDS = 0.5
"""Seconds for which a face must have been lost before `UNLIKE` applies. Sooner, it is the same face, which a
passer-by half hides. Raising it lets a newcomer inherit a number for longer."""
NO_TRACK = -1
"""The index that stands for no track, or for no detection."""

TRACK = np.dtype(
    [
        ("number", int),  # Counts from 1. It is 0 for a place in the array that is free.
        ("centre", complex),  # In pixels, as are the next three.
        ("axis", complex),  # One face size, along the line from the left eye to the right.
        ("velocity", complex),  # Pixels a second.
        ("size", float),  # Averaged over time.
        ("yaw", float),  # Radians, with the roll taken out.
        ("pitch", float),  # Likewise.
        ("score", float),  # The logit of its last detection.
        ("evidence", float),  # The best score that the detector has given it.
        ("detections", int),  # How many it has had.
        ("seen_at", float),  # Seconds, as are the next two.
        ("sought_at", float),  # When the detector last searched for it.
        ("checked_at", float),  # When the detector's second network last agreed that it is a face.
        ("eye_shifts", complex, 2),  # From the face network's eyes to the eye network's, over `axis`.
        ("is_seen", bool),  # In this frame.
        ("was_seen", bool),  # In the frame before.
        ("match", int),  # Its detection in this frame, or `NO_TRACK`.
        ("cost", float),  # The cost of that match.
    ]
)


@inline
def expected_centre(track: Record, now: float) -> complex:
    """Return a `TRACK`'s predicted centre at the time `now` in seconds, as x + iy in pixels."""
    return complex(track.centre + track.velocity * (now - track.seen_at))


@kernel
def cut_thumbnail(image: Bytes, centre: complex, size: float, canvas: Canvas, out: Floats) -> None:
    """Cut a head's thumbnail from a frame, and normalise it to zero mean and about unit length.

    image:  a uint8 grey or BGR frame
    centre: the face's centre, as x + iy in pixels
    size:   the face size in pixels
    canvas: scratch space
    out:    `THUMBNAIL_SHAPE`, which receives the thumbnail
    """
    across, down, cells = (THUMBNAIL_WIDTH * size, 0.0), (0.0, THUMBNAIL_HEIGHT * size), flat(out)
    cut(image, (centre.real, centre.imag), across, down, canvas, out)
    mean = total(cells) / np.float32(len(cells))
    for i in range(len(cells)):
        cells[i] -= mean
    gain = np.float32(1) / (np.sqrt(dot(cells, cells)) + np.float32(1))
    for i in range(len(cells)):
        cells[i] *= gain


@inline
def _pair_cost(track: Record, known: Floats, face: Record, thumbnail: Floats, now: float) -> float:
    """Return the cost of giving the detection `face` to a track whose thumbnail is `known`.

    It is infinite if they cannot be the same face.

    `thumbnail` is the detection's, and `now` is in seconds. The cost is a negative log likelihood of the
    position and the size, less a reward for the thumbnails' correlation.
    """
    path, offset = (
        track.velocity * (now - track.seen_at) / track.size,
        (face.centre - track.centre) / track.size,
    )
    drift = DRIFT + DRIFT_PER_SPEED * length(track.velocity) / track.size
    uncertainty = min(LEAST_UNCERTAINTY + drift * (now - track.seen_at), MOST_UNCERTAINTY)
    # A hidden face may have stopped anywhere on its predicted path. `along`, from 0 to 1, is the point of
    # that path which is nearest to the detection.
    along = min(max((offset * path.conjugate()).real / (length(path) ** 2 + 1e-9), 0.0), 1.0)
    distance = (
        min(length(offset - path), length(offset - along * path) + STOPPING * uncertainty) / uncertainty
    )
    if not distance < WIDE_GATE:
        return np.inf
    growth, correlation = np.log(face.size / track.size), dot(flat(known), flat(thumbnail))
    is_lookalike = correlation > LOOKALIKE and uncertainty < MOST_UNCERTAINTY / 2
    is_replaced = (
        correlation < UNLIKE and now - track.seen_at > REPLACEMENT_SECONDS and length(path) < THUMBNAIL_WIDTH
    )
    if abs(growth) > MOST_GROWTH or is_replaced or (distance > GATE and not is_lookalike):
        return np.inf
    misses = distance**2 + (growth / SIZE_DEVIATION) ** 2
    return float(misses / 2 + 2 * np.log(uncertainty) - CORRELATION_WEIGHT * correlation)


@kernel
def match(tracks: Array, known: Floats, faces: Array, thumbnails: Floats, now: float) -> None:
    """Assign detections to tracks, by setting each track's `match` and each detection's `track`.

    tracks:     (T,) of `TRACK`
    known:      (at least T, *THUMBNAIL_SHAPE): the tracks' thumbnails
    faces:      (D,): the detector's records of this frame's faces
    thumbnails: (at least D, *THUMBNAIL_SHAPE): the detections' thumbnails
    now:        the frame's time in seconds

    Each detection in turn takes its cheapest track, unless another holds that at less cost. One that is
    pushed out tries again, so the result is that of taking the cheapest pair first.
    """
    for track in tracks:
        track.match, track.cost = NO_TRACK, np.inf
    for first in range(len(faces)):
        index = first
        while index != NO_TRACK:
            face, best, least = faces[index], NO_TRACK, np.inf
            for slot in range(len(tracks)):
                if tracks[slot].number:
                    cost = _pair_cost(tracks[slot], known[slot], face, thumbnails[index], now)
                    if cost < min(least, tracks[slot].cost):
                        best, least = slot, cost
            face.track, displaced = best, NO_TRACK
            if best != NO_TRACK:
                displaced, tracks[best].match, tracks[best].cost = tracks[best].match, index, least
            index = displaced


@inline
def begin_track(track: Record, number: int, now: float) -> None:
    """Start a `track` for the face `number` at `now`, in seconds. `update_track` must follow.

    `track` is a `TRACK` record, and is overwritten.
    """
    track.number, track.detections, track.velocity = number, 0, 0j
    track.eye_shifts[0] = track.eye_shifts[1] = 0j
    track.seen_at, track.checked_at, track.sought_at = now, now, -np.inf


@inline
def update_track(track: Record, known: Floats, face: Record, thumbnail: Floats, now: float) -> None:
    """Update a track's position, velocity, size and thumbnail from its detection in this frame.

    track:     a `TRACK` record
    known:     the track's thumbnail, which is updated in place
    face:      the detection
    thumbnail: the detection's thumbnail
    now:       the frame's time in seconds
    """
    elapsed, is_new = now - track.seen_at, track.detections == 0
    if elapsed > 0:
        # The first frames are averaged evenly, so that a newcomer's velocity is known as soon as it can be.
        gain = min(max(elapsed / VELOCITY_SECONDS, 1 / track.detections), 1.0)
        track.velocity += gain * (face.centre - expected_centre(track, now)) / elapsed
    # The detector's size depends on the tile that found the face, so a track's second size replaces its
    # first.
    gain = max(min(elapsed / SIZE_SECONDS, 0.4), 1 / max(track.detections, 1))
    track.size = face.size if is_new else track.size + gain * (face.size - track.size)
    old, new = flat(known), flat(thumbnail)
    share = np.float32(1.0 if is_new else min(elapsed / THUMBNAIL_SECONDS, 0.5))
    for i in range(len(old)):
        old[i] += share * (new[i] - old[i])
    # The next crop has the averaged size too, or one bad measurement would lead to a worse one.
    track.centre, track.axis, track.yaw, track.pitch = (
        face.centre,
        face.axis * (track.size / face.size),
        face.yaw,
        face.pitch,
    )
    track.score, track.seen_at, track.is_seen = face.score, now, True
    track.detections += 1
    if face.is_checked:
        track.checked_at, track.evidence = now, face.score if is_new else max(track.evidence, face.score)
