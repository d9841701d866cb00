"""This module builds the default tracker as one ONNX graph, from a frame and rough eye places to gaze.

The graph keeps no state between frames.

- A *reading* is one run of the gaze networks on a face, and *places* are eye positions in pixels.
- A *face size* is the distance that the eyes would be apart in a frontal view.
- The *correction* is the regression, fitted to one person, from the networks' gaze rays to screen points.
- The *pixels' answer* is a second point, estimated directly from the grey levels of the eye crops. The output
  blends the two points by their expected errors.
"""

import numpy as np
from onnx import ModelProto

from edgegaze.exporters.contract import frame_metadata
from edgegaze.exporters.graph import BoolTensor, Graph, Tensor
from edgegaze.exporters.onnx_network import CombinedGaze, Readings, combined, settled
from edgegaze.exporters.onnx_pixels import PixelAnswer, kernel_point, pixel_answer
from edgegaze.exporters.onnx_sampling import frame_size
from edgegaze.kernels.appearance.follow import SMALLEST_FACE
from edgegaze.kernels.appearance.pixels import MOST_TURN
from edgegaze.kernels.appearance.trust import BOTH
from edgegaze.kernels.correction import blend, identity
from edgegaze.kernels.correction.plan import LOCAL_REACH
from edgegaze.kernels.correction.rays import (
    DISTANCE,
    EYE_DISTANCE,
    FOCAL_LENGTH,
    HIT,
    LEAST_APPROACH,
    LOG_DISTANCE,
    POSTURE,
    eye_weighting,
)
from edgegaze.kernels.networks.network import (
    EYE_PITCH,
    EYE_SIGMA,
    EYE_YAW,
    NO_FACE,
    SQUINT_SIGMAS,
    UNSETTLED_MOVE,
)
from edgegaze.kernels.trackers.finding import EDGE
from edgegaze.personal.learner import Learner
from edgegaze.personal.model import PixelModel

OPSET = 16  # The first with GridSample.


def build(model: PixelModel) -> ModelProto:
    """Return the graph of a `model` that has passed `contract.check_for_frames`.

    Its inputs are a grey uint8 `frame` (H, W) and rough `eyes` (2, 2) in pixels. Its outputs are `gaze` (2,)
    and `expected_error` in the targets' units, `direction` (2,) and `head` (3,) in degrees, `openness`, and
    `better_eyes` (2, 2) in pixels. An output that is not known is NaN.
    """
    assert model.correction
    graph, correction = Graph(), model.correction
    frame, rough = graph.input("frame", ["height", "width"], np.uint8), graph.input("eyes", [2, 2])
    found, shift = settled(correction.network, frame, rough)
    gazing, size, learner = combined(found, eye_weighting(correction.eye)), frame_size(frame), model.learner()
    turn = (gazing.head[[0, 1]] - correction.usual_head).clamp(-MOST_TURN, MOST_TURN)
    # A frame of another shape is taken to be cut from the middle of the calibration's.
    field = graph("Max", size[0], size[1] * model.head.aspect)
    pixels = pixel_answer(model, frame, found.places, turn, field)
    vector, squint = _feature_vector(found, gazing, size, field), _squint(learner, found, gazing)
    point, error = _blended(learner, vector, gazing, turn, pixels, squint)

    is_face = _is_face(found, gazing, shift, size)
    is_open = is_face & (gazing.open > 0)
    is_answered = is_open & (error < float(learner.calibration.guess_error))
    outputs = {
        "gaze": (is_answered, point, [2]),
        "direction": (is_open, gazing.direction * np.degrees(1), [2]),
        "openness": (is_face, graph("Relu", gazing.openness), []),
        "better_eyes": (is_face, found.places, [2, 2]),
        "head": (is_face, gazing.head * np.degrees(1), [3]),
        "expected_error": (is_answered, error, []),
    }
    return graph.model(
        {
            name: (graph("Where", is_known, value, np.nan), shape)
            for name, (is_known, value, shape) in outputs.items()
        },
        OPSET,
        frame_metadata(model),
        "A grey frame and rough places of the eyes in; gaze in the calibration labels' units out.",
    )


def _is_face(found: Readings, gazing: CombinedGaze, shift: Tensor, size: Tensor) -> BoolTensor:
    """Return whether the reading is of a face, by the tests of `kernels.trackers.finding`.

    `shift` is how far the last reading moved the eyes, in face sizes. `size` is the frame's width and height.
    """
    places, face, logit = found.places, gazing.size, found.face[2]
    margins = face * [EDGE, EDGE / 2]
    # All four coordinates of the two eyes must lie within the margins.
    is_inside = ((places > margins) & (places < size - margins)).cast().sum() > 3
    is_likely = (logit > 0) | ((logit > NO_FACE) & (gazing.visible > 1))
    is_upright = (places[1] - places[0])[0] > 0
    is_face: BoolTensor = (
        is_inside & is_likely & is_upright & (face > SMALLEST_FACE) & (shift < UNSETTLED_MOVE)
    )
    return is_face


def _feature_vector(found: Readings, gazing: CombinedGaze, size: Tensor, field: Tensor) -> Tensor:
    """Return the feature vector for the personal correction, as `kernels.correction.rays` makes it.

    `size` is the frame's width and height, and `field` the calibration's frame width, in this frame's pixels.
    The vector has the face's x and y in focal lengths, the logarithm of its distance, and the head's three
    angles. Then, for each eye, come the x and y at which its ray meets the camera's plane, a 1, and its
    network features, all multiplied by the eye's weight and by the distance.
    """
    graph, focal = size.graph, FOCAL_LENGTH * field
    place = (found.places.mean(0).reshape(2) + 0.5 - size / 2) / focal
    distance = EYE_DISTANCE * focal / gazing.size
    across, down, line = place[0], place[1], graph.join(place, 1)
    flat, length = graph.join(across, 1).length(), line.length()
    # The rays are relative to the line from the camera to the face. These axes turn them into the camera's.
    right = graph.join(1, 0, -across) / flat
    up = graph.join(across * down, -flat * flat, down) / (flat * length)
    rays = gazing.rays @ graph.join(right, up, -line / length).reshape(3, 3)
    hits = place + rays.take([0, 1], 1) / graph("Max", -rays.take([2], 1), LEAST_APPROACH)
    eyes = graph("Concat", hits, np.ones((2, 1)), found.features, axis=1) * (gazing.shares * distance)
    return graph.join(place, graph("Log", distance), gazing.head, eyes)


def _squint(learner: Learner, found: Readings, gazing: CombinedGaze) -> Tensor:
    """Return the eyes' disagreement in radians, as `kernels.correction.blend.squint_of` does.

    The person's mean difference between the eyes is subtracted first. The result is 0 unless both eyes are
    open and the angle is over `SQUINT_SIGMAS` times its sigma.
    """
    eyes = learner.correction_plan.mean[POSTURE:].reshape(2, -1)
    left, right = eyes[:, HIT : HIT + 2] / eyes[:, [DISTANCE]]
    angle = (
        (found.eyes[0] - found.eyes[1])[[EYE_YAW, EYE_PITCH]] - np.arctan((left - right) * (1, -1))
    ).length()
    sigma = angle.graph("Exp", found.eyes.take([EYE_SIGMA], 1).reshape(2)).length()
    squint: Tensor = angle * ((angle > SQUINT_SIGMAS * sigma) & (gazing.open > 1)).cast()
    return squint


def _blended(
    learner: Learner, vector: Tensor, gazing: CombinedGaze, turn: Tensor, pixels: PixelAnswer, squint: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the blend (2,) of the corrected ray's point and the pixels', and its expected error.

    learner: holds the person's fitted correction
    vector:  the result of `_feature_vector`
    gazing:  the two eyes' readings, combined
    turn:    the head's yaw and pitch less the calibration's, in radians
    pixels:  the pixels' answer
    squint:  the result of `_squint`

    Both results are in the targets' units. It follows `kernels.correction.blend` and
    `kernels.correction.identity`.
    """
    graph, estimator, own = vector.graph, learner.estimator(), learner.calibration
    summary, mismatch = learner.correction_plan.summary[0], learner.correction_plan.usual_mismatch
    (point, similarity), metre = kernel_point(estimator, vector), float(abs(own.scale).mean())
    # The ray's error grows with the networks' sigma, and with an unfamiliar face or posture.
    unfamiliar_mismatch = min(blend.UNFAMILIAR_MISMATCHES * mismatch, blend.UNFAMILIAR_MISMATCH)
    unfamiliarity = ((1 - mismatch - pixels.correlation) / unfamiliar_mismatch).clamp(0, 1)
    usual_sigma = float(own.sigma) * (1 if own.eye == BOTH else 2**0.5)
    square = (float(own.error) / usual_sigma * gazing.sigma) ** 2 + (
        metre * blend.UNFAMILIAR_FACE_ERROR * unfamiliarity
    ) ** 2
    error = (
        float(own.ray_error_ratio) * (square + (metre * blend.OTHER_POSTURE) ** 2 * (1 - similarity)) ** 0.5
    )
    # The pixels' error grows as the template correlation falls. The point with less error gets more weight.
    mismatch_error = (
        metre
        * blend.PIXELS_ERROR_PER_MISMATCH
        * graph("Relu", blend.RELIABLE_CORRELATION - pixels.correlation)
    )
    other = graph.join(float(own.pixel_error_ratio) * pixels.error, mismatch_error).length()
    share, apart = 1 / (1 + (other / error) ** blend.SHARPNESS), pixels.point - point
    square = ((1 - share) * error + share * other) ** 2 + share * (1 - share) * apart.length() ** 2

    # Error is added for a ray beyond the calibrated range, and for eyes that disagree.
    hit = LOCAL_REACH * (vector @ estimator.projection[POSTURE:].T - estimator.offsets[POSTURE : POSTURE + 2])
    beyond = graph("Relu", graph("Max", -hit + summary["hit_low"], hit - summary["hit_high"]))
    square += (metre / 2 * graph("Exp", vector[LOG_DISTANCE]) * squint) ** 2
    error = (square + (beyond * summary["gain_error"]).length() ** 2) ** 0.5

    # The less the face is like this person's, the nearer the error is raised to that for another person.
    low, high = identity.TEMPLATE_RANGE
    allowance = identity.LOSS_PER_TURN * graph("Relu", turn.length() - identity.SLIGHT_TURN)
    allowance += (
        max(identity.OTHER_LIGHT - 1 + mismatch, 0.0)
        + (pixels.correlation > identity.SURE_CORRELATION).cast()
    )
    other_face = (2 * (high - pixels.partial_correlation - allowance) / (high - low)).clamp(0, 1)
    return point + share * apart, error + other_face * graph(
        "Relu", blend.OTHER_PERSON_ERROR * float(own.guess_error) - error
    )
