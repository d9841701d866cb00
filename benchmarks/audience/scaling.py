"""Measure time against the number of faces, and memory against the length of a run.

python -m benchmarks.audience.scaling

Both run the whole of `edgegaze watch` but the decoding: watcher, events, tallies and the database.
"""

import gc
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import cv2
import numpy as np

from benchmarks.audience.scenes import crowd
from edgegaze.audience import Watcher
from edgegaze.audience.processor import VisitProcessor
from edgegaze.audience.visits.clock import Clock
from edgegaze.audience.visits.store import VisitStore
from edgegaze.records import Frame

RATE = 5
"""Frames a second."""
SECONDS = 8
"""The length of one scene."""
COUNTS = (5, 10, 20, 40)
"""The numbers of faces that are timed."""


@contextmanager
def running() -> Iterator[tuple[VisitProcessor, VisitStore]]:
    """Yield a new visit processor, and a store with a temporary database."""
    watcher, clock = Watcher(), Clock()
    site, zones = watcher.observer.site, watcher.observer.zone_names
    with (
        tempfile.TemporaryDirectory() as folder,
        VisitStore(Path(folder, "visits.db"), "bench", site, zones, clock) as store,
    ):
        yield VisitProcessor(watcher, "bench", clock, live=False), store


def play(processor: VisitProcessor, store: VisitStore, faces: int, start: float = 0) -> Iterator[float]:
    """Process and store a scene of `faces` people from time `start`, yielding each frame's CPU seconds."""
    for image, moment in crowd(faces, SECONDS).frames(RATE):
        before, frame = time.process_time(), Frame(image, start + moment, processor.frames)
        store.write(frame, processor.update(frame)[0])
        yield time.process_time() - before


def resident_megabytes() -> float:
    """Return this process's resident memory, after a garbage collection."""
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def main() -> None:
    """Print the time a frame for each of `COUNTS`, and the memory over ten rounds of 40 faces."""
    cv2.setNumThreads(1)
    with ExitStack() as stack:
        players = [play(*stack.enter_context(running()), faces) for faces in COUNTS]
        costs = 1e3 * np.median(list(zip(*players, strict=True)), axis=0)
    for faces, cost in zip(COUNTS, costs, strict=True):
        print(f"{faces:2} faces: {cost:.1f} ms a frame, {cost / faces:.2f} a face")
    with running() as (processor, store):
        for number in range(10):
            # The pause ends every visit, so each round has 40 new ones.
            sum(play(processor, store, 40, start=number * (SECONDS + 3)))
            if number in (0, 1, 4, 9):
                print(f"after {number + 1:2} rounds of 40 faces: {resident_megabytes():.1f} MB", flush=True)
        processor.finish()
    print(f"{processor.tally.overall.faces} visits in all")


if __name__ == "__main__":
    main()
