"""This module runs `edgegaze calibrate`: the views between calibrations, and what their buttons do.

A *top-up* is a short further calibration, usually in other light, that is added to an earlier one.

A *view* is one named screen of the page, such as `start`, `live` or `result`. A *candidate* is a fitted model
that has not been saved. A *check* measures a model's error on further dots, and decides whether the candidate
replaces the saved model.
"""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from edgegaze.arrays import Bytes
from edgegaze.calibration.guided import targets
from edgegaze.calibration.guided.check import Comparison, Verdict
from edgegaze.calibration.guided.procedure import Candidate, Procedure
from edgegaze.calibration.guided.recipe import Recipe
from edgegaze.calibration.guided.store import Store
from edgegaze.calibration.guided.takes import Take, pictures_of
from edgegaze.calibration.positioning import Advice, advise, faces_in
from edgegaze.errors import EdgegazeError, InputError
from edgegaze.personal.events.regions import screen_of
from edgegaze.personal.model import Model
from edgegaze.personal.tracker import Tracker
from edgegaze.records import Frame
from edgegaze.screen import Screen
from edgegaze.sinks.rows import gaze_row
from edgegaze.sources import Source
from edgegaze.synthetic import Scene, calibration_shots, grid_targets
from edgegaze.vision.detectors import Detector
from edgegaze.web import wording
from edgegaze.web.channel import Channel, Message
from edgegaze.web.preview import preview
from edgegaze.web.stage import Cancelled, PageStage, shrunk

log = logging.getLogger(__name__)

PREVIEW_SECONDS = 0.1
"""The least seconds between two previews. Raising it saves work, and makes the preview jerkier."""
PREVIEW_SHARE = 0.4
"""The most of a core that previews may take. Raising it leaves less for kernels that may be compiling."""


class Session:
    """Serves the pages' requests in the thread that reads the camera. Call `run` inside a `with` block.

    source: the camera
    page: the channel for the views and the person's requests
    gaze: the channel for the live view's gaze
    store: where the model and its samples are kept
    detector: finds the face
    method: the method of a new calibration
    top_up: whether a top-up is the page's main offer
    """

    def __init__(
        self,
        source: Source,
        page: Channel,
        gaze: Channel,
        store: Store,
        detector: Detector,
        *,
        method: str,
        top_up: bool = False,
    ) -> None:
        self._page, self._gaze, self._store, self._detector = page, gaze, store, detector
        self._recipe, self._prefers_top_up = Recipe(method), top_up
        self._stage = PageStage(source, page)
        self._worker = ThreadPoolExecutor(1, "fitting")
        self._procedure = Procedure(self._stage, detector, self._submit)
        self._view = ""
        self._actions: list[str] = []
        self._candidate: Candidate | None = None
        self._jobs: list[Future[Any]] = []
        self._saving: Future[Path | None] | None = None
        self._tracker: Future[Tracker] | None = None
        self._preview_due = 0.0
        self.has_saved = False
        self.has_kept = False
        """Whether the saved model has passed a check, and proved better than a new one."""

    def __enter__(self) -> Self:
        """Start compiling the kernels in the background, and tell the pages while that lasts."""
        self._page.publish({"type": "warming", "active": True}, state="warming")
        warming = self._submit(warm_up, self._recipe.method, self._detector.name)
        warming.add_done_callback(
            lambda _: self._page.publish({"type": "warming", "active": False}, state="warming")
        )
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        """Wait for any save to end, cancel the queued jobs, and show the `finished` view."""
        if self._saving:
            wait([self._saving])  # An interrupted save could leave the model and samples mismatched.
        self._worker.shutdown(wait=False, cancel_futures=True)
        self._stage.owner = None
        self._stage.notify("")
        self._stage.show(
            "finished",
            model=str(self._store.model) if self.has_saved or self.has_kept else None,
            why=str(error) if isinstance(error, EdgegazeError) else None,
        )

    @property
    def is_busy(self) -> bool:
        """Whether a fit or a compilation, which nothing can interrupt, is still running."""
        return not all(job.done() for job in self._jobs)

    def run(self) -> None:
        """Show the start view, and serve the pages until one asks to finish."""
        self._show("start")
        while True:
            frame = self._stage.next_frame()
            if frame is None:
                # The last picture and its advice would otherwise stand as if they were live.
                self._page.publish(
                    {"type": "preview", "picture": None, "advice": "Waiting for the camera.", "good": False},
                    state="preview",
                )
            elif self._view == "start" and self._page.clients:
                self._send_preview(frame)
            elif self._view == "live" and self._gaze.clients:
                self._send_gaze(frame)
            for client, request in self._stage.requests():
                action = request.get("do")
                if action == "finish":
                    return
                if action in ("start", "live") and action in self._actions:
                    self._show(action)
                elif action in self._actions:
                    self._stage.owner = client, str(request.get("page"))
                    self._attempt(request)

    def _show(self, view: str, **details: object) -> None:
        """Show a view between calibrations, with the actions that the saved model allows."""
        self._stage.owner, self._view, self._tracker = None, view, None
        self._stage.notify("")
        self._actions = ["calibrate", "start", "finish"]
        model = self._store.current()
        if model:
            self._actions.append("live")
            with suppress(EdgegazeError):
                # This raises if the saved calibration cannot be topped up, and the action is then not
                # offered.
                self._store.earlier()
                self._actions.append("top_up")
        if self._candidate:
            self._actions.append("check")
        self._stage.show(
            view,
            actions=self._actions,
            prefers_top_up=self._prefers_top_up,
            needs_head_pass=self._recipe.needs_head_pass,
            screen=screen_of(model.area) if model else None,
            model=str(self._store.model),
            samples=str(self._store.samples),
            **details,
        )

    def _attempt(self, request: Message) -> None:
        """Run the calibration, top-up or check that was requested, and show its result or why it ended."""
        try:
            screen = Screen.from_page(request)
            if request["do"] != "check":
                self._candidate = self._new_candidate(request)
            assert self._candidate is not None
            # Check pictures that were already taken (`fresh`) are used once, so another check takes new ones.
            candidate, self._candidate = self._candidate, self._candidate._replace(fresh=())
            self._conclude(candidate, self._procedure.check(candidate, self._store.current(), screen))
        except Cancelled as stop:
            self._show("start", message=wording.why_stopped(str(stop)))
        except EdgegazeError as error:
            log.warning("%s", error)
            self._show("start", message=wording.why_failed(error))

    def _new_candidate(self, request: Message) -> Candidate:
        """Run the requested calibration or top-up, and return its unchecked model."""
        if request["do"] == "top_up":
            return self._procedure.top_up(Recipe.topping_up(*self._store.earlier()))
        count = request.get("targets")
        if not isinstance(count, int) or count not in targets.GRIDS:
            raise InputError(f"the number of targets must be {' or '.join(map(str, targets.GRIDS))}")
        return self._procedure.calibrate(self._recipe, count, move_head=bool(request.get("head")))

    def _conclude(self, candidate: Candidate, comparison: Comparison) -> None:
        """Save the candidate if it won the comparison, and show the result."""
        for name, check in (("new", comparison.new), ("earlier", comparison.earlier)):
            if check:
                log.info(
                    "the %s model: mean error %s; %s", name, wording.error_of(check), wording.counts_of(check)
                )
        copy = None
        if comparison.verdict == Verdict.NEITHER:
            log.warning("the new model was not saved: %s", comparison.new.fault)
        elif comparison.verdict == Verdict.EARLIER:
            # The rejected model is discarded, because with repeated checks it would pass one by chance.
            self.has_kept, self._candidate = True, None
            log.info("kept %s, as the new model was no better", self._store.model)
        else:
            self._stage.show("wait", text="Saving.")
            self._saving = self._submit(self._save, candidate)
            copy, self._candidate = self._saving.result(), None
        self._show("result", copy=str(copy) if copy else None, **wording.result(candidate, comparison))

    def _save(self, candidate: Candidate) -> Path | None:
        """Save the candidate and its pictures, and return where the previous model is kept, if any."""
        copy = self._store.save(candidate.model, pictures_of(candidate.takes), add=candidate.is_top_up)
        self.has_saved = True
        log.info("wrote %s%s", self._store.model, f", and kept the one before it as {copy}" if copy else "")
        folder = self._store.samples.absolute()
        log.info("the samples are photographs of you, readable by you alone, in %s", folder)
        return copy

    def _send_preview(self, frame: Frame) -> None:
        """Send the pages the frame and advice on positioning, if a preview is due."""
        if (began := time.monotonic()) >= self._preview_due:
            spent, image = time.thread_time(), shrunk(frame.image)
            faces = faces_in(self._detector, image)
            advice = advise(image, faces)
            message = {"picture": preview(image, faces), "advice": advice, "good": advice == Advice.GOOD}
            self._page.publish({"type": "preview", **message}, state="preview")
            self._preview_due = began + max(PREVIEW_SECONDS, (time.thread_time() - spent) / PREVIEW_SHARE)

    def _send_gaze(self, frame: Frame) -> None:
        """Send the frame's gaze to the live view, once a tracker has been prepared in the background."""
        if self._tracker is None:
            model = self._store.current()
            if model is None:
                self._show("start")
            else:
                self._tracker = self._submit(ready_tracker, model, self._detector.name, frame.image.copy())
        elif self._tracker.done():
            self._gaze.publish(gaze_row(frame, self._tracker.result().update(frame.image, frame.time)))

    def _submit(self, function: Callable[..., Any], *arguments: object) -> Future[Any]:
        """Run a function on the worker thread, and remember the job for `is_busy`."""
        job = self._worker.submit(function, *arguments)
        self._jobs = [*(earlier for earlier in self._jobs if not earlier.done()), job]
        return job


def warm_up(method: str, detector: str) -> None:
    """Compile or load the kernels of the named `method` and `detector`, on a rendered face."""
    shots = list(calibration_shots(Scene(size=(320, 240)), grid_targets(3, 3), 1))
    model = Recipe(method).fit([Take(shot.target, [shot.image]) for shot in shots], detector)
    ready_tracker(model, detector, shots[0].image)


def ready_tracker(model: Model, detector: str, image: Bytes) -> Tracker:
    """Return a tracker of `model` for a camera, which has already run its slow first frame on `image`.

    `detector` is a detector's name.
    """
    tracker = Tracker(model, detector, throttle=True)
    tracker.update(image, 0.0)
    return tracker
