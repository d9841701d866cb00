"""This module runs a zone survey for each open page, and sends its operator the instructions.

A *survey* locates a zone by triangulating an operator's looks at it from a few standing places. A *zone* is a
named box in the room that people may look at. A *page* is a web page that is open in an operator's browser.
"""

from collections.abc import Hashable, Mapping

from edgegaze.audience.observation import Observation
from edgegaze.audience.setup.survey import Survey
from edgegaze.audience.setup.triangulation import MOST_PLACES
from edgegaze.errors import CalibrationError
from edgegaze.web.channel import Channel

ENOUGH_PLACES = 3
"""The standing places after which the operator is told to stop. Raising it asks for a longer, more exact
survey."""


class Surveys:
    """The surveys of the pages on one `channel`, by client number."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._surveys: dict[int, Survey] = {}

    def look(self, client: int, *, on_wall: bool, afresh: bool) -> None:
        """Begin the two looks from a new standing place: one at the camera, and then one at the zone.

        client:  the page's number on the channel
        on_wall: whether the zone is on the camera's wall. It applies to a new survey only.
        afresh:  whether to discard this page's earlier places

        Raises a `CalibrationError` if the survey already has `MOST_PLACES` places.
        """
        if afresh or client not in self._surveys:
            self._surveys[client] = Survey(on_wall=on_wall)
        self._surveys[client].begin()
        self._tell(client)

    def cancel(self, client: int) -> None:
        """Discard the survey of the page `client`, if it has one."""
        self._surveys.pop(client, None)

    def see(self, time: float, faces: Mapping[Hashable, Observation]) -> None:
        """Give the `faces` of the frame at `time` seconds to each survey under way, and report progress."""
        for client, survey in self._under_way():
            target = survey.target
            try:
                survey.see(time, faces)
            except CalibrationError as refusal:
                self._tell(client, str(refusal))
            else:
                if survey.target != target:
                    self._tell(client)

    def interrupt(self, why: str) -> None:
        """Abandon every look that is under way, and show its operator the message `why`."""
        for client, survey in self._under_way():
            survey.interrupt()
            self._tell(client, why)

    def _under_way(self) -> list[tuple[int, Survey]]:
        """Drop the surveys of closed pages, and return the clients and surveys that await a look."""
        for client in self._surveys.keys() - self._channel.clients:
            self.cancel(client)
        return [(client, survey) for client, survey in self._surveys.items() if survey.target]

    def _tell(self, client: int, refusal: str | None = None) -> None:
        """Send a page its survey's state, with the next instruction or else the `refusal`.

        In the message, `cue` is `camera`, `zone`, `done` or `refused`. `say` is the text, in which `{zone}`
        stands for the zone's name. `places` counts the standing places so far, and `has_room` says whether
        another is allowed. `centre` and `uncertainty` are in metres, or None until there are enough places.
        """
        survey = self._surveys[client]
        if survey.target == "camera":
            say = "Face the camera, and look into the lens."
        elif survey.target:
            # The eyes are read best while the head stays as it was.
            how = (
                "Keep your head still, and look" if survey.by_eyes else "Turn your face, and point your nose"
            )
            say = f"{how} at the middle of {{zone}}."
        elif len(survey.lines) < ENOUGH_PLACES:
            say = "Good. Take a long step to one side, and tap the button again."
        else:
            say = "That is enough."
        centre = survey.centre
        found = centre and dict(zip("xyz", centre.point.round(2).tolist(), strict=True))
        self._channel.send(
            client,
            {
                "type": "survey",
                "cue": "refused" if refusal else survey.target or "done",
                "say": refusal or say,
                "places": len(survey.lines),
                "has_room": len(survey.lines) < MOST_PLACES,
                "centre": found,
                "uncertainty": centre and round(centre.uncertainty, 1),
            },
        )
