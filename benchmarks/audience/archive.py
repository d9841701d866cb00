"""Measure time and memory against the number of video files (segments) in a recorder's folder.

python -m benchmarks.audience.archive [SEGMENTS]

Each figure is of a whole `edgegaze watch FOLDER --db` in one process. A segment is a scripted scene of 10 s.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.audience.footage import named, record
from benchmarks.audience.scenes import crowd

RATE = 2
"""Frames a second."""
SECONDS = 10
"""The length of one segment."""
START = 1_772_366_400
"""The Unix time at which the first segment begins."""


def fill(folder: Path, segment: bytes, count: int) -> Path:
    """Make and return `folder`, with `count` copies of the MP4 `segment` named as consecutive recordings."""
    folder.mkdir()
    for number in range(count):
        # An MP4 may end in a box of free space. It makes each file differ, as a recorder's do.
        padding = (12).to_bytes(4) + b"free" + number.to_bytes(4)
        (folder / named(START + SECONDS * number)).write_bytes(segment + padding)
    return folder


def watch(folder: Path, *more: str) -> tuple[float, float, str]:
    """Run `edgegaze watch` on `folder`, and return its CPU seconds, peak megabytes and standard output."""
    options = ["--db", f"{folder}.db", "--timezone", "UTC", "--jobs", "1", "--quiet", *more]
    command = [sys.executable, "-m", "edgegaze", "watch", str(folder), *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        printed = process.stdout.read().decode()
        usage = os.wait4(process.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, printed


def main() -> None:
    """Print the cost of a first run, a repeat and a dry run, for three numbers of segments."""
    fewer = int(sys.argv[1]) if sys.argv[1:] else 18
    with tempfile.TemporaryDirectory() as name:
        scene = (image for image, _ in crowd(2, SECONDS - 3).frames(RATE))
        images = [image[:240, :424].copy() for image in scene]
        images += [images[0] * 0 + 128] * (RATE * SECONDS - len(images))
        segment = record(Path(name, "segment.mp4"), images, RATE).read_bytes()
        watch(fill(Path(name, "warm-up"), segment, 1))
        for count in (1, fewer, 10 * fewer):
            folder = fill(Path(name, str(count)), segment, count)
            listing = watch(folder, "--dry-run")[0]
            seconds, megabytes, summary = watch(folder)
            faces, again = json.loads(summary)["faces"], watch(folder)[0]
            print(
                f"{count:4} segments: {seconds:6.1f} s of CPU, {megabytes:.0f} MB, "
                f"{faces} faces; again {again:.1f} s; a dry run {listing:.1f} s",
                flush=True,
            )


if __name__ == "__main__":
    main()
