"""Print where someone looks, from an exported model, a frame and the positions of the two eyes.

    python run_onnx.py me.onnx frame.png LEFT_X LEFT_Y RIGHT_X RIGHT_Y
    python run_onnx.py eye.onnx eye.png        (a model of ready-cut pictures of one eye)

It needs onnxruntime and opencv-python-headless, and not edgegaze. README.md, beside it, specifies the
model's inputs and outputs.
"""

import argparse
import os
import sys
from collections.abc import Sequence

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It counts only if it is set before the import.

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Image = NDArray[np.uint8]


class ExportedModel:
    """An exported ONNX model, with the code that cuts its eye crops from a frame.

    Points and vectors in the frame are complex numbers x + iy, so that times 1j turns right into down.
    """

    def __init__(self, path: str) -> None:
        """Open the model at `path`, and keep its metadata in `about`.

        Raises a `ValueError` if it is unreadable, is not of contract 1, or needs crops centred on the pupil.
        """
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        try:
            self.session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors have no other common base.
            raise ValueError(f"{path}: missing, or not an ONNX file") from error
        self.about: dict[str, str] = self.session.get_modelmeta().custom_metadata_map
        if self.about.get("contract") != "1":
            raise ValueError(f"{path}: not an edgegaze export of contract 1")
        if self.about["crop_centre"] != "eye":
            raise ValueError(
                f"{path}: its crops are centred on the pupil, which this program cannot find: "
                "train without --pupil-centred"
            )

    def gaze(self, image: Image, eyes: Sequence[float] = ()) -> Floats:
        """Return the gaze's x and y (2,), in the units of the model's training targets.

        The parameters and errors are those of `crops`.
        """
        point: Floats = self.session.run(["gaze"], {"crops": self.crops(image, eyes)[None]})[0][0]
        return point

    def crops(self, image: Image, eyes: Sequence[float] = ()) -> Floats:
        """Return the model's input crops (eyes, rows, columns), in grey levels.

        image: a grey frame (h, w); or, for a model of one eye, a picture of that eye cut as in training
        eyes: x and y in pixels of the eye on the picture's left, then of the other; empty for a model of one
            eye

        Raises a `ValueError` if these do not suit the model, or the eyes are outside the frame, in the wrong
        order or under 10 pixels apart.
        """
        height, width = image.shape
        if self.about["eyes"] == "1":
            if len(eyes) or not 0.7 < width / height / float(self.about["picture_aspect"]) < 1.4:
                raise ValueError("this model takes a picture of one eye, cut as in training, and no places")
            return self._cut(image, complex(width - 1, height - 1) / 2, width, height * 1j)[None]
        if len(eyes) != 4:
            raise ValueError("this model needs the eyes' places: LEFT_X LEFT_Y RIGHT_X RIGHT_Y")
        left, right = complex(*eyes[:2]), complex(*eyes[2:])
        if not all(0 <= eye.real < width and 0 <= eye.imag < height for eye in (left, right)):
            raise ValueError(f"the eyes must lie inside the frame of {width}x{height} pixels")
        if (right - left).real < 10:
            raise ValueError("give the eye on the picture's left first, 10 pixels or more from the other")
        return np.stack([self._cut(image, eye, right - left, (right - left) * 1j) for eye in (left, right)])

    def _cut(self, image: Image, centre: complex, unit_across: complex, unit_down: complex) -> Floats:
        """Return one crop about `centre`, whose size in the metadata is in multiples of the two vectors.

        Each cell of the crop is the mean of its area, which is sampled at least once a pixel.
        """
        columns, rows = int(self.about["crop_columns"]), int(self.about["crop_rows"])
        across = unit_across * float(self.about["crop_width"])
        down = unit_down * float(self.about["crop_height"])
        samples = int(np.ceil(max(abs(across) / columns, abs(down) / rows)))
        step_across, step_down = across / (columns * samples), down / (rows * samples)
        first = centre - (across - step_across) / 2 - (down - step_down) / 2
        steps = np.array([step_across, step_down, first])
        fine = cv2.warpAffine(
            image.astype(np.float32),
            np.array([steps.real, steps.imag]),
            (columns * samples, rows * samples),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return np.asarray(fine.reshape(rows, samples, columns, samples).mean(axis=(1, 3)), np.float32)


def main() -> None:
    """Print the gaze for the command line's model and picture, or exit with a message."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("frame")
    parser.add_argument("eyes", nargs="*", type=float)
    arguments = parser.parse_args()
    try:
        model = ExportedModel(arguments.model)
        image = cv2.imread(arguments.frame, cv2.IMREAD_GRAYSCALE) if os.path.isfile(arguments.frame) else None
        if image is None:
            raise ValueError(f"{arguments.frame}: missing, or not a picture")
        print(*model.gaze(np.asarray(image, np.uint8), arguments.eyes))
    except ValueError as error:
        sys.exit(f"run_onnx: {error}")


if __name__ == "__main__":
    main()
