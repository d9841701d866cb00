"""Measure counts and CPU time on scripted 1080p scenes.

python -m benchmarks.audience.counting [--head] [--seed N]

With --head the eyes decide nothing, and heads are raised or bowed by up to 15°, which is still a look by
head direction but not by the eyes.
"""

import argparse
import time

import cv2
import numpy as np

from benchmarks.audience.scenes import Scene, Totals, passers_by
from edgegaze.audience.observer import Observer
from edgegaze.audience.site import Counting, Site
from edgegaze.audience.visits.visit import Visit
from edgegaze.audience.watcher import Watcher
from edgegaze.vision.detectors import YuNet
from training import pointing

RATES = (5, 30)
"""The frames a second at which each scene is watched."""
HEAD_ONLY = Site(counting=Counting(eyes_from=10_000))
"""A site at which no face is large enough for its eyes to be read."""
WHOLE_FRAME_SECONDS = 4
"""YuNet's cost does not depend on the picture, so it is timed on one whole frame in this many seconds."""


def totals(visits: list[Visit]) -> Totals:
    """Add up the counts and the seconds of `visits`."""
    looks = [look for visit in visits for look in visit.looks]
    watchers = sum(bool(visit.looks) for visit in visits)
    attention, dwell = sum(look.seconds for look in looks), sum(visit.dwell for visit in visits)
    return Totals(len(visits), watchers, len(looks), attention, dwell)


def watch(
    scene: Scene, rate: int, observer: Observer, whole: YuNet | None = None
) -> tuple[Totals, float, float]:
    """Watch `scene` at `rate` frames a second, and return its totals and two CPU times.

    They are the seconds a frame of the watcher, and of the detector `whole` on whole frames (NaN without it).
    """
    watcher, events, ours, theirs = Watcher(observer), [], [], []
    for number, (image, moment) in enumerate(scene.frames(rate)):
        start = time.process_time()
        events += watcher.update(image, moment)
        ours.append(time.process_time() - start)
        if whole and number % (WHOLE_FRAME_SECONDS * rate) == 0:
            start = time.process_time()
            whole.detect(image)
            theirs.append(time.process_time() - start)
    visits = [event.visit for event in events + watcher.finish() if event.name == "visit_end"]
    return totals(visits), float(np.mean(ours)), float(np.median(theirs or [np.nan]))


def line(counted: Totals) -> str:
    """Format the five totals as columns."""
    return "{:3.0f} {:3.0f} {:3.0f} {:6.1f} {:6.1f}".format(*counted)


def main(seed: int, by_head: bool) -> None:
    """Print the scripted and the counted totals of 16 scenes, then the errors and the CPU times."""
    cv2.setNumThreads(1)
    people = sorted({portrait.person for portrait in pointing.portraits()})
    halves = [people[:5], people[5:]]
    observer, whole = Observer(HEAD_ONLY if by_head else None), YuNet()
    watch(Scene(passers_by(1, halves[0], 0).actors, 4), 5, observer, whole)  # Loads the compiled kernels.
    print("visits, watchers, glances, attention and dwell seconds; times less CPU than YuNet on every frame")
    print(f"{'script':25}", *(f"| {f'{rate} frames a second':31}" for rate in RATES))
    truths, results = [], []
    for count in range(1, 9):
        for half in halves:
            scene = passers_by(count, half, seed + 10 * count + half[0])
            scene = scene if by_head else scene.levelled()
            truths.append(scene.truth())
            results.append([watch(scene, rate, observer, whole) for rate in RATES])
            columns = (f"| {line(counted)} {theirs / ours:4.0f}×" for counted, ours, theirs in results[-1])
            print(line(truths[-1]), *columns, flush=True)
    expected = np.sum(truths, axis=0)
    print(f"script:          {line(expected)}")
    for rate, runs in zip(RATES, zip(*results, strict=True), strict=True):
        counted, ours, theirs = map(np.array, zip(*runs, strict=True))
        unsigned = np.abs(counted - truths).sum(axis=0) / expected
        _, idle, idle_theirs = watch(Scene([], 30), rate, observer, whole)
        print(
            f"{rate:2} a second:     {line(counted.sum(axis=0))}\n"
            f"  in all:        {', '.join(f'{e:+.1%}' for e in counted.sum(axis=0) / expected - 1)}\n"
            f"  scene by scene {', '.join(f'{e:.1%}' for e in unsigned)}\n"
            f"  CPU a frame:   {1e3 * ours.mean():.2f} ms against {1e3 * theirs.mean():.0f} ms, "
            f"{theirs.mean() / ours.mean():.0f}× (worst scene {(theirs / ours).min():.0f}×); "
            f"30 s of an empty scene {1e3 * idle:.2f} ms, {idle_theirs / idle:.0f}×"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int, default=2000)
    parser.add_argument("--head", action="store_true")
    options = parser.parse_args()
    main(options.seed, options.head)
