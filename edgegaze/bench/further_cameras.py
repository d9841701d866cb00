"""This script runs several cameras' decoders and watchers at once, so that their memory can be measured.

Its arguments are a video, a detector's name and the number of cameras.
"""

import sys
from contextlib import ExitStack

from edgegaze.audience import Observer, Watcher
from edgegaze.sources import open_source


def main(video: str, detector: str, count: str) -> None:
    """Watch `count` copies of the `video` side by side, for the caller to read the peak memory."""
    with ExitStack() as opened:
        sources = [opened.enter_context(open_source(video)) for _ in range(int(count))]
        watchers = [Watcher(Observer(detector=detector)) for _ in sources]
        for frames in zip(*sources, strict=True):
            for watcher, frame in zip(watchers, frames, strict=True):
                watcher.update(frame.image, frame.time, frame.colour)


if __name__ == "__main__":
    main(*sys.argv[1:])
