"""This module serves a page's requests to a running `track`: to watch other regions, or learn from a look.

`track` is the command `edgegaze track`. A *region* is a named rectangle of the screen for which events are
reported. A *claim* is the list of regions that one client has asked for. To *learn* is to add a calibration
sample while tracking: the current frame, and the point that the person is said to look at.
"""

import time
from collections.abc import Sequence

from edgegaze.errors import EdgegazeError, InputError
from edgegaze.personal.events import Area, EventFinder, Region, parse_region
from edgegaze.sinks.base import Learn
from edgegaze.web.channel import Channel, Message

MOST_REGIONS = 200
"""The most regions that a client may set. Raising it allows more work in each frame."""
LONGEST_NAME = 100
"""The most characters in a region's name. Raising it allows longer messages."""
MOST_REQUESTS_PER_FRAME = 4
"""The most requests served after a frame. Learning takes milliseconds, so raising it delays the next frame.
"""
OLDEST_SAMPLE_SECONDS = 0.5
"""The most seconds that a request to learn may have waited. Raising it pairs more points with a later look.
"""


class Requests:
    """Answers the requests that arrive on `channel`. Call `serve` in the tracking thread, after each frame.

    The regions are those of the last client to have set some. When it leaves, the earlier ones return. A
    client is told when its regions give way to another's, and when they are back.

    screen: the screen's edges in the model's units, or None without a model
    finder: the event finder whose regions are set, or None for stills
    learn: takes x and y as a calibration sample, or None if the model cannot learn
    """

    def __init__(
        self, channel: Channel, screen: Area | None, finder: EventFinder | None, learn: Learn | None
    ) -> None:
        self._channel, self._screen, self._finder, self._learn = channel, screen, finder, learn
        self._own = (list(finder.regions), finder.interface) if finder else ([], False)
        """The finder's own regions and `interface` setting, which apply while no client has a claim."""
        self._claims: dict[int, list[Region]] = {}
        """Each client's regions, by client number. The last entry is the one in force."""
        self._emptied = time.monotonic()

    def serve(self) -> bool:
        """Answer up to `MOST_REQUESTS_PER_FRAME` requests, and return whether the regions may have
        changed."""
        claims, inbox = self._claims, self._channel.inbox
        if claims and not claims.keys() <= set(clients := self._channel.clients):
            self._settle({client: claims[client] for client in claims if client in clients})
        for _ in range(min(len(inbox), MOST_REQUESTS_PER_FRAME)):
            client, request = inbox.popleft()
            try:
                self._channel.reply(client, request, **self._answer(client, request))
            except EdgegazeError as error:
                self._channel.reply(client, request, error=str(error))
        if not inbox:
            self._emptied = time.monotonic()
        return self._claims is not claims

    def _answer(self, client: int, request: Message) -> Message:
        """Carry out one request and return the reply's details, or raise an `EdgegazeError`."""
        if request.get("do") not in ("regions", "learn"):
            raise InputError('"do" must be "regions" or "learn"')
        if self._screen is None:
            raise InputError("without a model there is no point on the screen: give track a --model")
        if request["do"] == "learn":
            return {"learnt": self._teach(*_numbers([request.get("x"), request.get("y")], 2, "x and y"))}
        if self._finder is None:
            raise InputError("regions need the times of a video or a camera, and stills have none")
        if "regions" not in request:
            raise InputError('"regions" is missing: give {"name": [x0, y0, x1, y1], ...}, or null')
        claims = {other: regions for other, regions in self._claims.items() if other != client}
        self._settle(
            claims if request["regions"] is None else claims | {client: _regions(request["regions"])}
        )
        return {}

    def _teach(self, x: float, y: float) -> bool:
        """Learn that the person looks at (x, y), in the model's units, and return whether it was learnt."""
        if self._learn is None:
            raise InputError("this model cannot learn: calibrate with the network method")
        assert self._screen is not None
        left, top, right, bottom = self._screen
        if not (left <= x <= right and top <= y <= bottom):
            raise InputError(
                f"x must be {left:g} to {right:g} and y {top:g} to {bottom:g}, the model's screen"
            )
        # A request that has waited for the camera is about an earlier look than this frame's. None can have
        # waited longer than the time since `_emptied`, when the inbox was last found empty.
        return time.monotonic() - self._emptied <= OLDEST_SAMPLE_SECONDS and self._learn(x, y)

    def _settle(self, claims: dict[int, list[Region]]) -> None:
        """Put the last of `claims` in force, and tell the clients whose regions give way or come back.

        `claims` replaces `_claims`. If it is empty, the finder gets its own regions back.
        """
        assert self._finder is not None
        regions, interface = (claims[next(reversed(claims))], True) if claims else self._own
        self._finder.set_regions(regions)
        owner, before = next(reversed(claims), None), next(reversed(self._claims), None)
        if owner != before and before in claims:
            self._channel.send(before, {"event": "regions", "are_yours": False})
        if owner != before and owner in self._claims:
            self._channel.send(owner, {"event": "regions", "are_yours": True})
        self._finder.interface, self._claims = interface, claims


def _regions(boxes: object) -> list[Region]:
    """Return the regions of a request's {name: [x0, y0, x1, y1]}, or raise an `InputError`."""
    if not isinstance(boxes, dict) or len(boxes) > MOST_REGIONS:
        raise InputError(f'"regions" must be {{"name": [x0, y0, x1, y1], ...}}, with at most {MOST_REGIONS}')
    if any(len(name) > LONGEST_NAME for name in boxes):
        raise InputError(f"a region's name may have at most {LONGEST_NAME} characters")
    corners = {name: _numbers(box, 4, f"region {name!r}") for name, box in boxes.items()}
    return [parse_region(f"{name}={','.join(map(str, box))}") for name, box in corners.items()]


def _numbers(values: object, count: int, name: str) -> Sequence[float]:
    """Return `values` as `count` floats, or raise an `InputError` that calls them `name`."""
    if not (
        isinstance(values, list)
        and len(values) == count
        and all(type(value) in (int, float) and abs(value) < 1e9 for value in values)
    ):
        raise InputError(f"{name} must be {count} numbers, in the model's units")
    return [float(value) for value in values]
