"""Print where someone looks in each frame of a video, as CSV, from a graph that takes whole frames.

    edgegaze export me.gaze -o me.onnx --input frame
    python track_video.py me.onnx clip.mp4

It needs onnxruntime and opencv-python-headless 4, and not edgegaze. README.md, beside it, specifies the
graph's inputs and outputs.
"""

import argparse
import os
import sys
from collections import deque
from collections.abc import Iterator

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It counts only if it is set before the import.

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Image = NDArray[np.uint8]

OUTPUTS = ["gaze", "direction", "openness", "better_eyes"]
"""The graph's outputs that are used. `better_eyes` is the next frame's `eyes` input."""
EYES_IN_BOX = np.array([[0.31, 0.39], [0.69, 0.39]])
"""Each eye's usual x and y, as shares of the width and height of the detector's box."""
LOWERED = 0.9
"""The share of the recent median openness below which the lids count as lowered. Such frames give no gaze,
because a moving lid reads as a look that is too low. Raising it rejects more frames."""
RECENT_FRAMES = 15
"""The frames over which that median is taken. Raising it adapts more slowly."""
RISING = 0.115
"""Seconds without a gaze after the lids were last lowered. Raising it rejects more of each blink's end."""


def open_graph(path: str) -> onnxruntime.InferenceSession:
    """Return a one-thread session for the graph at `path`.

    Raises a `ValueError` if the file is unreadable, or does not take whole frames.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    try:
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors have no other common base.
        raise ValueError(f"{path}: missing, or not an ONNX file") from error
    if session.get_modelmeta().custom_metadata_map.get("contract") != "frame-1":
        raise ValueError(f"{path}: not made by edgegaze export --input frame")
    return session


def frames_of(video: cv2.VideoCapture) -> Iterator[tuple[float, Image]]:
    """Yield the time in seconds and the grey image (h, w) of each frame of `video`."""
    while (image := video.read()[1]) is not None:
        yield video.get(cv2.CAP_PROP_POS_MSEC) / 1000, cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def rough_eyes(detector: cv2.CascadeClassifier, frame: Image) -> Floats:
    """Return the rough x and y (2, 2) of the largest face's eyes in a grey `frame`, in pixels, or NaNs.

    Any face detector would do, since the graph refines them.
    """
    boxes = detector.detectMultiScale(frame, 1.15, minSize=(min(frame.shape) // 10,) * 2)
    x, y, width, height = max(boxes, key=lambda box: box[2], default=[np.nan] * 4)
    return (EYES_IN_BOX * (width, height) + (x, y)).astype(np.float32)


def track(session: onnxruntime.InferenceSession, frames: Iterator[tuple[float, Image]]) -> Iterator[str]:
    """Yield a CSV row for each (seconds, grey image) in `frames`, running the detector when the face is lost.

    A row has the frame's number, its time, a status, the gaze's x and y, its yaw and pitch in degrees, and
    the openness. Those five values are empty unless the status is "ok". It may also be "no_face",
    "eyes_closed", or "stale" when the eyes are open but the model gives no point.
    """
    detector = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_alt2.xml")
    eyes, lowered_at = np.full((2, 2), np.nan, np.float32), -np.inf
    recent: deque[float] = deque(maxlen=RECENT_FRAMES)
    for number, (time, frame) in enumerate(frames):
        gaze, direction, openness, eyes = session.run(OUTPUTS, {"frame": frame, "eyes": eyes})
        if np.isnan(eyes).any():
            gaze, direction, openness, eyes = session.run(
                OUTPUTS, {"frame": frame, "eyes": rough_eyes(detector, frame)}
            )
        if np.isnan(eyes).any():
            status = "no_face"
        else:
            recent.append(np.nan_to_num(openness))
            if np.isnan(direction).any() or openness < LOWERED * np.median(recent):
                lowered_at = time
            status = (
                "eyes_closed" if time - lowered_at < RISING else "stale" if np.isnan(gaze).any() else "ok"
            )
        values = [f"{value:.6g}" if status == "ok" else "" for value in (*gaze, *direction, openness)]
        yield ",".join([str(number), f"{time:.3f}", status, *values])


def main() -> None:
    """Print the CSV for the command line's graph and video, or exit with a message."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("video")
    arguments = parser.parse_args()
    try:
        session = open_graph(arguments.model)
        if not os.path.isfile(arguments.video) or not (video := cv2.VideoCapture(arguments.video)).isOpened():
            raise ValueError(f"{arguments.video}: missing, or not a video")
    except ValueError as error:
        sys.exit(f"track_video: {error}")
    print("frame,time,status,x,y,yaw,pitch,openness")
    for row in track(session, frames_of(video)):
        print(row)


if __name__ == "__main__":
    main()
