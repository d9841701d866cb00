"""The reading thread, on a feed that the test hands frames to."""

import gc
import logging
import queue
import signal
import threading
import time
from itertools import islice

import numpy as np
import pytest

from edgegaze.errors import SourceError
from edgegaze.sources import live
from edgegaze.sources.feed import Capture
from edgegaze.sources.stream import StreamClock
from tests.services import wait_until


class HandFed:
    """Each thing given is a frame's time, or an exception to raise."""

    name, rate = "hand-fed", 30.0

    def __init__(self, *first):
        self.things = queue.Queue()
        self.held, self.openings, self.is_open = set(), [], False
        for thing in first:
            self.things.put(thing)

    def give(self, *things):
        for thing in things:
            self.things.put(thing)
        self.things.join()

    def give_soon(self, *things):
        threading.Timer(0.05, self.give, things).start()

    def captures(self, stop):
        self.openings.append(time.monotonic())
        self.is_open = True
        try:
            while not stop.is_set():
                try:
                    thing = self.things.get(timeout=0.01)
                except queue.Empty:
                    continue
                try:
                    if isinstance(thing, Exception):
                        raise thing
                    self.held.add(thing)
                    image = np.full((2, 2), int(thing), np.uint8)
                    yield Capture(image.copy, time.monotonic(), thing, 0, lambda t=thing: self.held.remove(t))
                finally:
                    self.things.task_done()
        finally:
            self.is_open = False


@pytest.fixture(autouse=True)
def _slow_camera(monkeypatch):
    """Unless a test says otherwise, no frame goes stale while a busy machine keeps the test waiting."""
    monkeypatch.setattr(live, "DEFAULT_RATE", 0.01)


def test_a_slow_consumer_gets_the_newest_frame_and_a_count_of_the_rest():
    feed = HandFed(9)
    with live.LiveSource(feed) as source:
        frames = iter(source)
        feed.give(10)
        assert next(frames)[1:3] == (0, 0) and source.dropped == 0
        feed.give(11, 12, 13)
        assert feed.held == {10, 13}
        frame = next(frames)
        assert (frame.image[0, 0], frame.time, frame.number, source.dropped) == (13, 3, 3, 2)
        assert feed.held == {13}
    assert not feed.held and not feed.is_open


def test_a_frame_that_has_gone_stale_is_not_delivered(monkeypatch):
    monkeypatch.setattr(live, "DEFAULT_RATE", 30)
    feed = HandFed(1)
    with live.LiveSource(feed) as source:
        time.sleep(0.1)
        source.on_idle = lambda: feed.give_soon(2)
        monkeypatch.setattr(live, "IDLE_SECONDS", 0.2)
        assert next(iter(source)).image[0, 0] == 2


def test_a_fault_is_logged_once_and_retried_with_back_off_while_time_rises(caplog, monkeypatch):
    monkeypatch.setattr(live, "FIRST_RETRY_SECONDS", 0.02)
    caplog.set_level(logging.INFO)
    feed = HandFed(100)
    with live.LiveSource(feed) as source:
        frames = iter(source)
        first = next(frames)
        feed.give(*[SourceError("hand-fed: gone")] * 4, 5)
        second = next(frames)
    assert second.time > first.time and second.number == 1
    assert (np.diff(feed.openings) >= [0.02, 0.04, 0.08, 0.16]).all()
    assert caplog.messages == ["hand-fed: gone (trying again)", "hand-fed: frames are coming again"]


def test_a_device_that_never_worked_raises_at_once():
    feed = HandFed(SourceError("hand-fed: wrong password"))
    with pytest.raises(SourceError, match="wrong password"):
        live.LiveSource(feed)
    assert len(feed.openings) == 1


def test_a_bug_in_a_feed_reaches_the_loop():
    feed = HandFed(1, ZeroDivisionError())
    with pytest.raises(ZeroDivisionError):
        list(live.LiveSource(feed))


def test_on_idle_runs_in_the_loops_thread_and_may_close_the_source(monkeypatch):
    monkeypatch.setattr(live, "IDLE_SECONDS", 0.01)
    source, callers = live.LiveSource(HandFed(1)), []

    def idle():
        callers.append(threading.current_thread())
        if len(callers) == 3:
            source.close()

    source.on_idle = idle
    assert len(list(source)) == 1
    assert callers == [threading.current_thread()] * 3


def test_another_thread_ends_a_waiting_loop(monkeypatch):
    monkeypatch.setattr(live, "IDLE_SECONDS", 30)
    feed = HandFed(1)
    source = live.LiveSource(feed)
    loop = threading.Thread(target=list, args=[source], daemon=True)
    loop.start()
    time.sleep(0.1)
    source.close()
    loop.join(10)
    assert not loop.is_alive() and not feed.is_open and not feed.held


@pytest.mark.parametrize("first", [(), (1,)], ids=["while opening", "while waiting"])
def test_ctrl_c_releases_the_device(first):
    feed = HandFed(*first)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.3)
            list(live.LiveSource(feed))
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert feed.openings and not feed.is_open and not feed.held


def test_leaving_the_loop_or_forgetting_the_source_releases_the_device():
    feed = HandFed(1)
    source = live.LiveSource(feed)
    assert len(list(islice(source, 1))) == 1
    assert not feed.is_open and not feed.held

    feed = HandFed(1)
    live.LiveSource(feed)
    gc.collect()
    wait_until(lambda: not feed.is_open and not feed.held)


@pytest.mark.parametrize("drift", [0.9995, 1, 1.0005])
def test_a_streams_clock_loses_the_jitter_and_follows_drift_and_jumps(drift):
    taken = np.arange(30_000) / 30
    arrivals = taken + np.random.default_rng(0).exponential(0.02, len(taken))
    stamps = taken * drift - 500 * (taken > 300) + 7000 * (taken > 600)
    clock = StreamClock()
    errors = np.array(list(map(clock.place, stamps, arrivals))) - taken
    assert errors.min() >= -0.001 and np.percentile(errors, 99) < 0.01
