"""Runs one tracker in its own environment: a job on each line of stdin, its result on a line of stdout."""

import json
import os
import sys
import time
from typing import Any

import numpy as np

from benchmarks.peers.adapters import ADAPTERS, Adapter

LEAD_IN = 5
"""Untimed frames before each block, in which a tracker finds the face again."""
SHOWINGS = 3
"""Times that each still is shown, so that a tracker in video mode catches up with it."""
EVICTION_BYTES = 128 << 20
"""Bytes that are written and read to push the frames out of the processor's caches."""


def padded(image: Any, size: list[int] | None) -> Any:
    """Return a copy of `image`, centred in a black picture of `size` (width, height) if that is given."""
    rows, columns = np.subtract(size[::-1], image.shape) if size else (0, 0)
    return np.pad(image, [(rows // 2, rows - rows // 2), (columns // 2, columns - columns // 2)])


def times(
    adapter: Adapter, file: str, start: int, stop: int, size: list[int] | None, period: float
) -> dict[str, Any]:
    """Time frames `start` to `stop` of the .npy `file`, after an untimed lead-in on those just before them.

    The frames are padded to `size`, and come `period` seconds apart, or at once if it is 0. Returns each
    frame's nanoseconds, the number answered and the total CPU seconds.
    """
    frames = np.load(file, mmap_mode="r")
    images = [adapter.prepare(padded(frames[max(n, 0)], size)) for n in range(start - LEAD_IN, stop)]
    # Frames of either size then come from main memory, as a camera's do.
    np.ones(EVICTION_BYTES, np.uint8).max()
    for image in images[:LEAD_IN]:
        adapter.settle(image)
    process, clock = adapter, time.perf_counter_ns
    taken, answered, due, busy = [], 0, time.monotonic(), time.process_time()
    for image in images[LEAD_IN:]:
        if period:
            due += period
            time.sleep(max(due - time.monotonic(), 0))
        before = clock()
        result = process(image)
        taken.append(clock() - before)
        answered += result is not None
    return {"nanoseconds": taken, "answered": answered, "cpu_seconds": time.process_time() - busy}


def features(adapter: Adapter, file: str) -> list[list[float] | None]:
    """Return the feature vector of each still in the .npy `file` at its last showing, or None if refused."""
    rows = []
    for still in np.load(file):
        image = adapter.prepare(still)
        for _ in range(SHOWINGS - 1):
            adapter.settle(image)
        result = adapter(image)
        rows.append(None if result is None else adapter.features(result).tolist())
    return rows


def main() -> None:
    """Make the adapter that the command line names, and answer jobs until stdin closes."""
    # The peers print to stdout, from Python and from C++.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    adapter = ADAPTERS[sys.argv[1]](**json.loads(sys.argv[2]))
    print(json.dumps("ready"), file=answers, flush=True)
    for line in sys.stdin:
        job, arguments = json.loads(line)
        result = times(adapter, **arguments) if job == "times" else features(adapter, **arguments)
        print(json.dumps(result), file=answers, flush=True)


if __name__ == "__main__":
    main()
