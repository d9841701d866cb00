"""This module writes one run of eye tracking into a Brain Imaging Data Structure (BIDS) dataset.

A *run* is BIDS's word for one recording, and a *sidecar* is the JSON file that describes one of its tables. A
run is *live* if its frames come from a camera or a stream, and so cannot be made again.
"""

import json
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from edgegaze import __version__
from edgegaze.errors import InputError, OutputError
from edgegaze.files import replacing
from edgegaze.personal.events import Area, Event
from edgegaze.records import Caution, Frame, Gaze
from edgegaze.screen import Display
from edgegaze.sinks.base import Sink
from edgegaze.sinks.formats import csv_line
from edgegaze.sinks.lines import LineFile
from edgegaze.sinks.rows import unix_time

BIDS_VERSION = "1.11.1"
"""The version of the specification that a new dataset's description states."""
_RUN = re.compile(
    r"(?P<subject>sub-[^\W_]+)(_(?P<session>ses-[^\W_]+))?_task-(?P<task>[^\W_]+)(_acq-[^\W_]+)?(_run-\d+)?",
    re.ASCII,
)
"""The pattern of a run's name, such as sub-01_ses-2_task-view_run-1."""
_UNKNOWN = "n/a"
_OUTAGE_SECONDS = 0.5
"""The least pause between frames, in seconds, for which the number of missing rows is worked out from the
time that passed, and not from the frames' numbers. Raising it leaves longer pauses unfilled.
"""
_SAMPLES = {
    "timestamp": {"Description": "Time since the first frame.", "Units": "ms"},
    "x_coordinate": {"Description": "Gaze from the screen's left edge, not smoothed.", "Units": "pixel"},
    "y_coordinate": {"Description": "Gaze from the screen's top edge, not smoothed.", "Units": "pixel"},
    "confidence": {"Description": "From 1 for no expected error to 0 for that of a blind guess."},
    "eyes_closed": {"Description": "1 if the eyes were closed or hidden, else 0."},
    "caution": {
        "Description": "0, or why the point is less sure: 1 one eye, 2 head out of range, 3 unfamiliar, "
        "4 eyes disagree."
    },
}
"""The columns of the table of samples, in order, as its JSON sidecar describes them."""
_EVENTS = {
    "onset": {"Description": "The timestamp at which the event began.", "Units": "ms"},
    "duration": {"Description": "How long it lasted.", "Units": "s"},
    "trial_type": {"Description": "The kind of event, as edgegaze finds it while tracking."},
    "x_coordinate": {"Description": "The mean gaze, from the screen's left edge.", "Units": "pixel"},
    "y_coordinate": {"Description": "The mean gaze, from the screen's top edge.", "Units": "pixel"},
    "region": {"Description": "The region that was looked at."},
}
"""The sidecar's descriptions of the columns in the table of events."""


class BidsSink(Sink):
    """A sink that writes the gaze and events of one BIDS run, with their JSON sidecars.

    run: the dataset's folder and the run's name, such as study/sub-01_task-view
    display: the screen's size and resolution, with which points are converted to pixels
    area: the calibrated area's least x and y, then its greatest, in screen fractions or pixels
    live: whether the source is live. A live run never replaces an earlier one, and is never replaced.
    rate: the nominal frames a second, used until the rate has been measured; None means 30

    Raises an `InputError` for a malformed name, a missing resolution or an area that is off the screen.
    Raises an `OutputError` if the run would destroy a recording, or the dataset describes another screen.
    """

    closing_seconds = 20.0

    def __init__(self, run: Path, display: Display, area: Area, *, live: bool, rate: float | None) -> None:
        parts = _RUN.fullmatch(run.name)
        if parts is None:
            raise InputError(
                f"{run}: --bids takes a dataset's folder and a run's name in letters and digits, "
                "such as study/sub-01_task-view or study/sub-01_ses-2_task-view_run-1"
            )
        if display.resolution is None:
            raise InputError("--bids needs --resolution")
        self.name = str(run)
        owner = Path(*filter(None, parts.group("subject", "session")))
        is_placed = run.parent.parent.parts[-len(owner.parts) :] == owner.parts  # As in study/sub-01/eeg/.
        self._root = run.parents[len(owner.parts) + 1] if is_placed else run.parent
        self._prefix = run if is_placed else self._root / owner / "beh" / run.name
        self._task, self._live, self._rate = parts["task"], live, rate or 30.0
        self._scale = (np.array(display.resolution) / display.span(np.reshape(area, (2, 2)))).tolist()
        self._screen = {
            "ScreenDistance": round(display.screen.distance / 100, 6),
            "ScreenOrigin": ["top", "left"],
            "ScreenResolution": list(display.resolution),
            "ScreenSize": [round(display.screen.width / 100, 6), round(display.screen.height / 100, 6)],
        }
        self._rows = self._number = 0
        self._time, self._has_events = 0.0, False
        self._first_clock: float | None = None
        self._check_overwrite()

    def _path(self, ending: str) -> Path:
        """Return the path of this run's file whose name has this `ending`."""
        return Path(f"{self._prefix}_{ending}")

    def _check_overwrite(self) -> None:
        """Raise an `OutputError` if writing would destroy a recording or contradict a sidecar."""
        earlier = _read_json(self._path("recording-eye1_physio.json"))
        is_repeatable = earlier.get("Manufacturer") == "edgegaze" and "FirstSampleUnixTime" not in earlier
        for path in self._prefix.parent.glob(f"{self._prefix.name}_recording-eye1_physio*"):
            if self._live or not is_repeatable:
                raise OutputError(f"{path}: this run is already recorded: name another, as with _run-2")
        # If this run is being repeated, its own sidecar may describe another screen, and is overwritten.
        for path, stated in self._presentations():
            for key, value in self._screen.items():
                if stated.get(key, value) != value and not (earlier and path == self._path("events.json")):
                    raise OutputError(f"{path}: its {key} is {stated[key]}, and not {value}")

    def _presentations(self) -> list[tuple[Path, dict[str, Any]]]:
        """Return each sidecar that applies to this run, with its `StimulusPresentation`.

        They are in the order of inheritance, from the dataset's down to the run's own.
        """
        folders = [folder for folder in reversed(self._prefix.parents) if folder.is_relative_to(self._root)]
        entities = {*self._prefix.name.split("_"), "events.json"}
        paths = [path for folder in folders for path in sorted(folder.glob("*events.json"), key=_specificity)]
        return [
            (path, _read_json(path).get("StimulusPresentation", {}))
            for path in paths
            if set(path.name.split("_")) <= entities
        ]

    @contextmanager
    def _lifetime(self) -> Iterator[None]:
        """Keep both tables open during the block, and write the final sidecars after it."""
        self._prefix.parent.mkdir(parents=True, exist_ok=True)
        with (
            LineFile(self._path("recording-eye1_physioevents.tsv.gz"), live=self._live) as self._events,
            LineFile(self._path("recording-eye1_physio.tsv.gz"), live=self._live) as self._samples,
        ):
            yield
        if self._rows:
            if not self._has_events:  # BIDS allows no empty table, and an earlier run's would mislead.
                for ending in ("tsv.gz", "json"):
                    self._path(f"recording-eye1_physioevents.{ending}").unlink(missing_ok=True)
            self._describe()

    def write_gaze(self, frame: Frame, gaze: Gaze) -> None:
        """Write the row for `gaze`, after an empty row for each frame that was lost before `frame`."""
        # BIDS expects a row for each tick of the camera, so frames that were dropped get empty ones.
        ticks = frame.number - self._number if self._rows else 1
        if self._rows and frame.time - self._time > max(_OUTAGE_SECONDS, 3 * ticks / self._frequency()):
            ticks = round((frame.time - self._time) * self._frequency())
        step = (frame.time - self._time) / ticks
        lines = [_line(round(1000 * (self._time + tick * step)), *[math.nan] * 5) for tick in range(1, ticks)]
        quality = (
            round(gaze.confidence, 3),
            int(gaze.status == "eyes_closed"),
            list(Caution).index(gaze.caution),
        )
        lines.append(_line(round(1000 * frame.time), *self._pixels(gaze), *quality))
        is_first = not self._rows
        self._rows, self._number, self._time = self._rows + ticks, frame.number, frame.time
        if is_first:
            self._first_clock = unix_time(frame)
            if not self._path("recording-eye1_physio.tsv.gz").exists():
                self._describe()  # This early copy makes a run readable even if it is killed.
        self._samples.write("".join(lines))

    def write_event(self, frame: Frame, event: Event) -> None:
        """Write the row for `event`, and with the first one the table's sidecar."""
        if not self._has_events:
            self._has_events = True
            described = {"Description": "Events found in the gaze.", "OnsetSource": "timestamp"}
            _write_json(
                self._path("recording-eye1_physioevents.json"), described | {"Columns": [*_EVENTS]} | _EVENTS
            )
        times = round(1000 * event.start), round(event.duration, 3)
        self._events.write(_line(*times, str(event.kind), *self._pixels(event), event.region or _UNKNOWN))

    def _pixels(self, point: Gaze | Event) -> Sequence[float]:
        """Return a point's x and y in the screen's pixels."""
        return round(point.x * self._scale[0], 2), round(point.y * self._scale[1], 2)

    def _frequency(self) -> float:
        """Return the frames a second, measured where possible, since a webcam slows down in dim light."""
        return (self._rows - 1) / self._time if self._time > 0 and self._rows > 10 else self._rate

    def _describe(self) -> None:
        """Write the run's sidecars, and any other required file that the dataset lacks."""
        recording = {
            "PhysioType": "eyetrack",
            "RecordedEye": "cyclopean",
            "SampleCoordinateSystem": "gaze-on-screen",
            "SamplingFrequency": round(self._frequency(), 3),
            "StartTime": 0,
            **({} if self._first_clock is None else {"FirstSampleUnixTime": self._first_clock}),
            "Manufacturer": "edgegaze",
            "SoftwareVersions": __version__,
            "EyeTrackingMethod": "appearance-based, from video",
            "TaskName": self._task,
            "Columns": [*_SAMPLES],
        }
        _write_json(self._path("recording-eye1_physio.json"), recording | _SAMPLES)
        # The remaining files may be the experimenter's own, so their content is kept and added to.
        task: dict[str, Any] = {"TaskName": self._task} | _read_json(self._path("events.json"))
        # The run's `StimulusPresentation` overrides inherited ones whole, so it must repeat their entries.
        stated = {key: value for _, each in self._presentations() for key, value in each.items()}
        task["StimulusPresentation"] = stated | self._screen
        _write_json(self._path("events.json"), task)
        if not self._path("events.tsv").exists():
            self._path("events.tsv").write_text("onset\tduration\ttrial_type\n0\t0\trecording_start\n")
        if not (description := self._root / "dataset_description.json").exists():
            _write_json(
                description,
                {"Name": self._root.resolve().name, "BIDSVersion": BIDS_VERSION, "DatasetType": "raw"},
            )


def _specificity(path: Path) -> int:
    """Return a sort key that puts sidecars with fewer BIDS entities in their names first."""
    return path.name.count("_")


def _line(*cells: str | float) -> str:
    """Return one line of TSV, with NaN written as BIDS's "n/a"."""
    return csv_line((_UNKNOWN if cell != cell else cell for cell in cells), "\t")


def _read_json(path: Path) -> dict[str, Any]:
    """Return a sidecar's contents, or {} if it is missing. Raises an `OutputError` if it is malformed."""
    try:
        content = json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError as error:
        raise OutputError(f"{path}: it is not JSON ({error}): fix it first") from None
    if not isinstance(content, dict) or not isinstance(content.get("StimulusPresentation", {}), dict):
        raise OutputError(f"{path}: it is not a BIDS sidecar, and would be destroyed")
    return content


def _write_json(path: Path, content: dict[str, Any]) -> None:
    """Write `content` to `path` atomically, as indented JSON."""
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
