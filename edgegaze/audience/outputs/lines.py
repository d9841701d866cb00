"""The events of `watch` on stdout, as JSON Lines."""

import json
from typing import Self

from edgegaze.audience.outputs.messages import Message
from edgegaze.audience.processor import VisitUpdate
from edgegaze.pipeline import Output
from edgegaze.records import Frame
from edgegaze.sinks.lines import LineFile


class VisitLines(Output[VisitUpdate, Message]):
    name = "stdout"
    needs_results = False

    def __enter__(self) -> Self:
        self._file = LineFile("-", live=False)
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close(keep=True)

    def write_event(self, frame: Frame, event: Message) -> None:
        self._file.write(f"{json.dumps(event, ensure_ascii=False)}\n")
