"""This module plans which of a camera's archived footage to watch, and adds up its chunks' results.

To *watch* footage is to decode it and count its visits. A *chunk* is a stretch of footage that is watched as
one job, and a *hole* is a stretch that could not be decoded. A *span* is a (start, stop) pair of Unix
seconds. A `Run` is the database's record under which the visits are stored.
"""

import logging
import time
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo
from fractions import Fraction
from pathlib import Path

from edgegaze.audience.archive import timeline
from edgegaze.audience.archive.chunks import Chunk, ChunkResult, Hole
from edgegaze.audience.archive.ledger import Ledger
from edgegaze.audience.archive.recording import DAMAGED, JOIN_SECONDS, Recording
from edgegaze.audience.outputs.messages import FACELESS_NOTE, Message, summary_message, summary_sentence
from edgegaze.audience.visits import spans
from edgegaze.audience.visits.clock import DAY, EARLIEST
from edgegaze.audience.visits.coverage import Visibility
from edgegaze.audience.visits.database import Run
from edgegaze.audience.visits.measures import Tally
from edgegaze.audience.visits.schema import ROUNDING

log = logging.getLogger(__name__)

MOST_NAMED = 10
"""The most files that the log names for each kind of problem. Raising it makes the log longer."""
HINDRANCES = {
    Visibility.DARK: "too dark to count in",
    Visibility.FROZEN: "frozen, and so not watched",
    Visibility.CROWDED: "too crowded to count everyone",
    Visibility.FACELESS: f"had {FACELESS_NOTE}",
}
"""The words of the warning for each state in which people may have been missed."""


class Camera:
    """One camera of an archive, with the footage that is to be watched and the totals so far.

    Making one writes to the database: it renews the expiry of this footage, and deletes expired counts.

    name:      the camera's name
    files:     its recordings, each with its `start` set
    ledger:    the database's record of the archive
    keep_days: the days for which counts are kept, or None to keep them for ever
    recount:   whether to count again what was counted with other settings or by another release
    """

    def __init__(
        self, name: str, files: list[Recording], ledger: Ledger, keep_days: float | None, *, recount: bool
    ) -> None:
        self.name, self._ledger, self._files = name, ledger, {file.path: file for file in files}
        self.parts = timeline.parts_of(files)
        # If nothing can be decoded, an empty span still gives the footage a date.
        footage = timeline.footage_of(self.parts) or [(float(files[0].start),) * 2]
        ledger.renew(name, footage, keep_days)
        self.standing = ledger.standing(name, footage, recount=recount)
        """Which parts of the footage are counted already, and which are to be watched."""
        if keep_days and EARLIEST < footage[0][0] < time.time() - keep_days * DAY:
            log.warning(
                "%s: the footage is older than keep_days: its visits are kept for %g days from today",
                name, keep_days,
            )  # fmt: skip
        self._tally = Tally()
        self.news = Tally()
        """The tally of the visits outside footage that was counted before. Only these are published over
        MQTT, since the others are in the broker's totals already."""
        self._handover: float | None = None
        """The Unix time at which the next chunk takes over, or None if the last chunk did not hand over."""
        self._seconds = 0.0
        self._viewed = dict.fromkeys(Visibility, 0.0)
        """The seconds of watched footage in each state of visibility."""
        self._frames = self._posters = 0
        self._lost_frames = Counter[Path]()

    def outline(self, zone: tzinfo | None) -> str:
        """Return a line on the camera's footage and how much will be counted, with dates in time `zone`."""
        footage, to_watch, counted, outdated, seen_live, is_recounting = self.standing
        first, last = (
            datetime.fromtimestamp(time, UTC).astimezone(zone) for time in (footage[0][0], footage[-1][1])
        )
        period = f"{first:%Y-%m-%d %H:%M:%S} to {last:%Y-%m-%d %H:%M:%S %Z}"
        period = period if footage[0][0] >= EARLIEST else "undated"
        files, kept = self._files.values(), spans.without(outdated, to_watch)
        recorders = sorted({f" of {name}" for file in files if (name := file.reading.layout.recorder)})
        shown = spans.seconds(span for file in files for span in file.stretches())
        done = spans.without(counted, spans.union(to_watch + kept))
        again = spans.without(spans.shared(to_watch, counted), outdated) if is_recounting else []
        others = "counted with other settings or by another release"
        fates = {
            "more in copies or overlaps, which count once": shown - spans.seconds(footage),
            "skipped, as it is counted already": spans.seconds(done),
            f"skipped, as it is {others}: --recount replaces that": spans.seconds(kept),
            "skipped, as it was watched live or by release 0.1.0": spans.seconds(seen_live),
            "was counted already, and is watched again": spans.seconds(again),
            f"was {others}: those visits are replaced": spans.seconds(outdated) - spans.seconds(kept),
        }
        return (
            f"{self.name}: {how_many(len(files), 'file')}{''.join(recorders)}, "
            f"{period}, {_length(spans.seconds(footage))} of footage; "
            + "".join(f"{_length(seconds)} {fate}; " for fate, seconds in fates.items() if seconds >= 1)
            + f"{_length(spans.seconds(to_watch))} to count"
        )

    def store(self, chunk: Chunk, result: ChunkResult, run: Run) -> list[Message]:
        """Store the `result` of a `chunk`, add it to the totals, and return its stored visits' events.

        Chunks must be given in order, since each begins where the previous one handed over. `run` supplies
        the zones. The events have the visits' stored numbers, and times in seconds from the start of the
        footage.
        """
        own = list(chunk.spans)
        own[0] = self._handover or own[0][0], own[0][1]
        own[-1] = own[-1][0], result.stop
        self._handover = result.stop if chunk.hands_over else None
        holes = spans.union(hole.span for hole in result.holes)
        own = spans.without(own, holes)
        read = spans.without(spans.within(self.standing.footage, chunk.read_from, result.read_to), holes)
        visits = [visit for visit in result.visits if spans.holds(own, visit.start + ROUNDING)]
        changed = self._note(result.holes)
        numbers = self._ledger.store(
            run._replace(camera=self.name),
            chunk._replace(spans=own),
            result,
            visits,
            spans.seconds(read),
            changed,
        )
        for visit in visits:
            self._tally.add(visit, run.zones)
            if not spans.holds(self.standing.counted, visit.start + ROUNDING):
                self.news.add(visit, run.zones)
        for start, stop, view in result.coverage:
            self._viewed[view] += spans.seconds(spans.within(own, start, stop))
        self._seconds += spans.seconds(own)
        self._frames += sum(spans.holds(own, time + ROUNDING) for time in result.frame_times)
        self._lost_frames += result.lost_frames
        self._posters = max(self._posters, result.posters)
        return [
            event
            | {
                "visit": numbers[event["visit"]],
                "time": round(event["time"] - self.standing.footage[0][0], 3),
            }
            for event in result.events
            if event["visit"] in numbers
        ]

    def summary(self, run: Run) -> Message:
        """Return the summary message for the `run`'s zones, and log it with whatever hindered the count."""
        for view, fate in HINDRANCES.items():
            if self._viewed[view] >= 1:
                log.warning("%s: %s %s", self.name, _length(self._viewed[view]), fate)
        for path, lost in self._lost_frames.most_common(MOST_NAMED):
            log.warning("%s: lost %s to damage", path, how_many(lost, "frame"))
        if unnamed := len(self._lost_frames.most_common()[MOST_NAMED:]):
            log.warning("and so for %s", how_many(unnamed, "more file"))
        if self._seconds:
            log.info("%s: %s", self.name, summary_sentence(self._tally, self._seconds))
        skipped = spans.seconds(self.standing.footage) - spans.seconds(self.standing.to_watch)
        return summary_message(
            self._tally, list(run.zones), run.close_zones, camera=self.name,
            seconds=round(self._seconds, 3), skipped_seconds=round(skipped, 3), frames=self._frames,
            posters=self._posters, faceless_seconds=round(self._viewed[Visibility.FACELESS], 3),
        )  # fmt: skip

    def cut_short(self) -> Iterator[Recording]:
        """Yield the files that could not be read to their end, unless another file has what they lack.

        A damaged file that has no `problem` yet is given one. Call it after the chunks have been stored.
        """
        for file in self._files.values():
            if file.damage is not None:
                end = file.start + Fraction(file.damage)
                rest = (
                    part for part in self.parts if part.begin < end + JOIN_SECONDS and end + 0.01 < part.stop
                )
                if any(
                    part.path != file.path and part.start < max(end - 0.1, file.start + 0.1) for part in rest
                ):
                    continue
                file.problem = file.problem or DAMAGED
            if file.problem:
                yield file

    def _note(self, holes: list[Hole]) -> set[Recording]:
        """Record holes in their files, so that later runs skip them, and return the changed files."""
        changed = set()
        for path, (start, stop), problem, is_transient in holes:
            file = self._files[path]
            file.problem = file.problem or problem
            if not is_transient:
                file.gaps = [*(file.gaps or ()), (start - file.start, stop - file.start)]
                if problem and file.damage is None:
                    file.damage = start - file.start
                changed.add(file)
        return changed


def how_many(number: int, noun: str) -> str:
    """Return a `number` followed by a `noun`, which is made plural if need be, such as `3 files`."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _length(seconds: float) -> str:
    """Return a duration as text, in seconds, minutes or hours."""
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"
