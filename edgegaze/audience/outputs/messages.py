"""This module builds the messages for events and the closing summary, as they appear on MQTT and stdout.

A *visit* is one face's stay in view, and a *look* is a stretch of it spent looking at one zone. A *run* is
one camera's counting, from the start of `edgegaze watch` to its end.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from edgegaze.audience.visits.clock import Clock, iso
from edgegaze.audience.visits.measures import UNSEEN, Tally
from edgegaze.audience.visits.visit import VisitEvent
from edgegaze.pipeline import Output
from edgegaze.records import Frame
from edgegaze.sinks.lines import LineFile

Message = dict[str, Any]
FACELESS_NOTE = "much movement and hardly a face, so people may have looked unseen"


class VisitLines(Output[Any, Message]):
    """The output that writes each message to standard output as one line of JSON."""

    name = "stdout"
    needs_results = False

    @contextmanager
    def _lifetime(self) -> Iterator[None]:
        """Keep standard output open for writing."""
        with LineFile("-", live=False) as self._file:
            yield

    def write_event(self, frame: Frame, event: Message) -> None:
        """Write `event` as one line of JSON."""
        self._file.write(f"{json.dumps(event, ensure_ascii=False)}\n")


def event_message(event: VisitEvent, camera: str, clock: Clock) -> Message:
    """Return the message for the start or end of a visit or a look.

    event:  what happened, at a time in seconds on the frames' clock
    camera: the camera's id
    clock:  converts that time to a date

    Every message has `event`, `camera`, `visit` (its number), `time` (seconds), `at` (an ISO date) and
    `decided_by`, and `withdrawn` if the visit is not to be counted. A look's message adds `zone` and `rival`,
    and `seconds` at its end. A visit's end adds its totals, with the seconds of attention by zone under
    `zones`.
    """
    visit, look = event.visit, event.look
    message: Message = {
        "event": event.name,
        "camera": camera,
        "visit": visit.number,
        "time": round(event.time, 3),
        "at": iso(clock.unix(event.time)),
        "decided_by": look.votes.decided_by if look else visit.decided_by,
    }
    if visit.is_withdrawn:
        message["withdrawn"] = True
    if look is not None:
        message |= {"zone": look.zone, "rival": look.votes.rival}
        if event.name == "look_end":
            message["seconds"] = round(look.seconds, 2)
    elif event.name == "visit_end":
        zones: dict[str, float] = {}
        for each in visit.looks:
            zones[each.zone] = zones.get(each.zone, 0) + each.seconds
        message |= {
            "dwell_seconds": round(visit.dwell, 2),
            "attention_seconds": round(sum(zones.values(), 0.0), 2),
            "glances": len(visit.looks),
            "distance_metres": round(visit.distance, 1),
            "zones": {zone: round(seconds, 2) for zone, seconds in zones.items()},
        }
    return message


def summary_message(
    tally: Tally, zone_names: list[str], close_zones: list[tuple[str, str]], **facts: object
) -> Message:
    """Return the message that closes a run.

    tally:       the totals of all visits
    zone_names:  the zones to list
    close_zones: the pairs of zones that cannot be told apart
    facts:       further fields, which are included as they are
    """
    return {
        "event": "summary",
        **facts,
        **tally.overall.row(),
        "zones": {name: tally.zones[name].row() for name in zone_names},
        "close_zones": close_zones,
        "note": UNSEEN,
    }


def summary_sentence(tally: Tally, seconds: float) -> str:
    """Return a summary for people to read of the `tally` of a run that lasted `seconds`."""
    figures = tally.overall
    share = "" if figures.conversion is None else f" ({figures.conversion:.0%})"
    small = f" ({figures.too_small} too small to judge)" if figures.too_small else ""
    return (
        f"in {seconds:.1f} s: faces seen {figures.faces}{small}, watchers {figures.watchers}{share}, "
        f"glances {figures.glances}, attention {figures.attention:.1f} s, of which "
        f"{figures.attention_by_eyes:.1f} s by the eyes and the rest by head direction. {UNSEEN}"
    )
