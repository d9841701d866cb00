"""This module adds calibration samples to a model while it tracks, and saves what it has learnt.

A file's *stamp* is its inode and modification time, by which another program's change is noticed. `edgegaze
forget` *resets* a model's file: it removes the samples learnt in use, and keeps the original calibration.
"""

import logging
import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from edgegaze.errors import EdgegazeError, InputError, OutputError
from edgegaze.guard import FileKind, guard
from edgegaze.personal.model import Model, load
from edgegaze.personal.tracker import Tracker
from edgegaze.records import Frame, Gaze
from edgegaze.sinks.background import Worker
from edgegaze.sinks.base import Sink

log = logging.getLogger(__name__)

SAVE_SECONDS = 10.0
"""The least seconds between two saves. Raising it writes less often, and loses more in a power cut."""
CLOSING_SECONDS = 30.0
"""Seconds to wait for the disk at the end. Raising it tolerates a slower disk, and delays the error."""
WATCH_SECONDS = 0.5
"""Seconds between checks on whether another program has changed the file. Raising it notices that later."""


class ModelKeeper(Sink):
    """Keeps the `tracker`'s model and its file at `path` in step, without holding up the tracking.

    What is learnt is saved over the file. When `edgegaze forget` has been run on the file, the tracker
    forgets too. If another model has replaced the file, this one is saved beside it as NAME.learnt.gaze.
    """

    name = "the model"

    def __init__(self, tracker: Tracker, path: Path) -> None:
        self.samples_learnt = 0
        """The number of calibration samples that have been learnt in this run, and not forgotten."""
        self._tracker, self._path, self._stamp = tracker, path, _stamp(path)
        # These are the values of `samples_learnt` at the last save that was queued, and that succeeded.
        self._submitted = self._saved = 0
        self._submitted_at = self._watched_at = -math.inf
        self._report, self._must_forget = self._model().report, False
        self._judged = self._stamp
        """The file's stamp when it was last read for signs of `edgegaze forget`."""
        self._fault: EdgegazeError | None = None
        """Why the last save failed."""

    def check(self) -> None:
        """Raise an `EdgegazeError` if the model cannot learn, or what it learns could not be saved."""
        if not self._tracker.can_learn:
            raise InputError(
                f"{self._path}: this model cannot learn in use: calibrate with the default method"
            )
        if not os.access(self._path.resolve().parent, os.W_OK):
            raise OutputError(f"{self._path}: its folder is read-only, so nothing learnt could be saved")
        guard((self._path, FileKind.MODEL))

    def learn_or_refuse(self, x: float, y: float) -> bool:
        """Learn as `learn` does, but first raise if `check` fails or the last save has failed.

        It is for a caller that reports the outcome to the user.
        """
        self.check()
        if self._fault:
            raise self._fault
        return self.learn(x, y)

    def learn(self, x: float, y: float) -> bool:
        """Learn that the person looks at (x, y), in the model's units, and return whether it was learnt.

        Call it in the tracking thread only.
        """
        has_learnt = self._tracker.learn(x, y)
        self.samples_learnt += has_learnt
        return has_learnt

    @contextmanager
    def _lifetime(self) -> Iterator[None]:
        """Run the background worker for the length of the block, and then save what is still unsaved."""
        self._worker = Worker(2)
        try:
            yield
        finally:
            if not self._worker.close(CLOSING_SECONDS):
                raise OutputError(
                    f"{self._path}: the disk does not answer, so the last calibration samples were not saved"
                )
            self._watch()
            self._forget_if_told()
            if self.samples_learnt > self._saved:
                self._save(self._model(), self.samples_learnt)
            if self.samples_learnt:
                log.info("%s has learnt from %d more calibration samples", self._path, self.samples_learnt)

    def write_gaze(self, frame: Frame, gaze: Gaze) -> None:
        """Apply any `edgegaze forget`, and start a check of the file or a save when one is due."""
        self._forget_if_told()
        if time.monotonic() - self._watched_at >= WATCH_SECONDS:
            self._watched_at = time.monotonic()
            self._worker.submit(self._watch)
        is_unsaved = self.samples_learnt > self._submitted or self._fault
        if is_unsaved and time.monotonic() - self._submitted_at >= SAVE_SECONDS:
            self._submitted, self._submitted_at = self.samples_learnt, time.monotonic()
            self._worker.submit(partial(self._save_or_warn, self._model(), self.samples_learnt))

    def _watch(self) -> None:
        """Set `_must_forget` if another program has reset the file.

        A reset file has a new stamp, this model's calibration report, and no samples learnt in use.
        """
        if (stamp := _stamp(self._path)) in (self._stamp, self._judged, None):
            return
        self._judged = stamp
        with suppress(EdgegazeError):
            stored = load(self._path)
            if stored.report == self._report and stored.correction and not stored.correction.learnt:
                self._stamp, self._must_forget = stamp, True

    def _forget_if_told(self) -> None:
        """Make the tracker forget what it learnt in use, if `_watch` has found the file reset."""
        if self._must_forget:
            self._tracker.forget()
            self.samples_learnt = self._submitted = self._saved = 0
            self._must_forget = False
            log.info("%s is as it was calibrated again, so what was learnt in use is forgotten", self._path)

    def _model(self) -> Model:
        """Return the tracker's current model."""
        assert self._tracker.model, "only a model can have learnt a sample"
        return self._tracker.model

    def _save_or_warn(self, model: Model, samples_learnt: int) -> None:
        """Save the model. A failure is remembered, and logged if it is the first in a row."""
        try:
            self._save(model, samples_learnt)
            self._fault = None
        except EdgegazeError as error:
            if not self._fault:
                log.warning("%s; it will be tried again", error)
            self._fault = error

    def _save(self, model: Model, samples_learnt: int) -> None:
        """Save `model`, which has learnt `samples_learnt` samples since tracking began.

        Nothing is saved if the file has been reset. If another model has replaced the file, this and later
        saves go to NAME.learnt.gaze.
        """
        self._watch()
        if self._must_forget:
            return
        if _stamp(self._path) not in (self._stamp, None):
            other = self._path.with_suffix(".learnt.gaze")
            guard((other, FileKind.MODEL))
            log.warning("%s was replaced meanwhile, so the model in use is saved as %s", self._path, other)
            self._path = other
        model.save(self._path)
        self._stamp = self._judged = _stamp(self._path)
        self._saved = samples_learnt


def _stamp(path: Path) -> tuple[int, int] | None:
    """Return the file's inode and time of change, which show a replacement, or None if it is missing."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns
