"""Count the blinks found in the `blinks` set: ten people, with and without spectacles, and from below."""

import csv
from collections import defaultdict
from pathlib import Path

import numpy as np

import edgegaze
from edgegaze.arrays import Array
from edgegaze.events import EventFinder

KINDS = {"FNN": "No spectacles", "FTN": "Thin rims", "FBN": "Thick rims", "UNN": "From below"}
"""The title of each kind of clip, by the last three letters of its name."""
SLACK = 0.25
"""Seconds by which an event may miss a labelled blink and still match it. The labels are no more exact."""
MARGIN = 0.2
"""Seconds at each end of a clip within which a labelled blink is not counted."""


def closures(video: Path) -> tuple[Array, float]:
    """Return the start and end (N, 2) of each eye closure found without a model, and the last frame's time.

    All are in seconds. A closure is a blink, a long blink or a rest.
    """
    tracker, finder, events = edgegaze.Tracker(), EventFinder((0, 0, 1, 1), interface=True), []
    for frame in edgegaze.open_source(video):
        events += finder.update(frame.time, tracker.update(frame.image, frame.time))
    return np.reshape([(event.start, event.start + event.duration) for event in events], (-1, 2)), frame.time


def counts(folder: Path) -> dict[str, Array]:
    """Return three counts by kind of clip: labelled blinks, those found, and events that match no blink."""
    labels, totals = defaultdict(list), {title: np.zeros(3, int) for title in KINDS.values()}
    with (folder / "blinks.csv").open(newline="") as table:
        for row in csv.DictReader(table):
            labels[row["file"]].append((float(row["start"]), float(row["end"])))
    for name, spans in labels.items():
        (events, length), blinks = closures(folder / name), np.array(spans)
        overlaps = (events[:, :1] <= blinks[:, 1] + SLACK) & (events[:, 1:] >= blinks[:, 0] - SLACK)
        is_asked = (blinks[:, 0] > MARGIN) & (blinks[:, 1] < length - MARGIN)
        found, extra = (overlaps.any(axis=0) & is_asked).sum(), (~overlaps.any(axis=1)).sum()
        totals[KINDS[Path(name).stem[-3:]]] += is_asked.sum(), found, extra
    return totals
