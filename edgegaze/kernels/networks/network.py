"""This module runs the gaze networks on a frame: the face network for the head, and the eye network.

The crops are cut upright, with the roll of the line between the eyes taken out. Angles are radians from the
line to the camera: yaw is positive to the picture's right, pitch up, and roll clockwise. A *face size* is the
distance that the eyes would be apart in a frontal view. A *reading* is the array of results for one face.
Throughout, `image` is a grey or BGR frame.
"""

from typing import NamedTuple

import numpy as np

from edgegaze.kernels.imaging.normalise import FLOOR
from edgegaze.kernels.imaging.sampling import Canvas, cut
from edgegaze.kernels.networks.tiles import run_steps
from edgegaze.kernels.support.fastmath import dot, log, total
from edgegaze.kernels.support.intrinsics import flat
from edgegaze.kernels.support.jit import Array, Bytes, Floats, inline, kernel

f32 = np.float32
Places = tuple[float, float, float, float]
"""The eyes' positions in frame pixels: x and y of the eye on the picture's left, then of the other."""

EYE_SHAPE = (20, 32)
"""Rows and columns of an eye crop. The trained network fixes them."""
FACE_SHAPE = (32, 32)
"""Rows and columns of the face crop. The trained network fixes them."""
EYE_WIDTH = 0.70
"""An eye crop's width in face sizes. It must be as in training."""
EYE_HEIGHT = 0.44
"""An eye crop's height in face sizes. It must be as in training."""
LEAST_COSINE = 0.5
"""A face's size is its eyes' distance over the cosine of its yaw, and this is the floor on that cosine.
Raising it makes the crops of a strongly turned head smaller."""
LEAST_VARIANCE = 1e-4
"""A variance of log brightness that is added before scaling. Raising it amplifies the noise of a blank crop
less."""
MOST_LOG_SIGMA = 10.0
"""The limit on the magnitude of the logarithm of an eye's sigma, which keeps the eye's weight finite. Raising
it allows more extreme weights."""
SHUT = 0.3
"""The openness, where an open eye has about 1, up to which an eye shows no gaze. Raising it refuses more
narrowed eyes."""
AJAR = 0.45
"""The openness up to which a shut eye has not opened again. Raising it makes closures last longer."""
SHARED_HIDING = 4.0
"""The most by which one eye's negative visibility logit lowers the other's, since what hides one eye mostly
hides both. Raising it more often takes both eyes as hidden."""
MOST_WINK_SIGMA = 0.13
"""Radians: the sigma up to which an eye counts as open beside a shut one. Winks are rare, so a less certain
eye is more likely an object or a spectacle rim, and counts as hidden. Raising it answers more of those, and
more winks of small faces."""
PROFILE = 0.96
"""Radians of yaw from which a head is in profile. Its far eye is out of sight, and it shows no gaze. Raising
it reads the eyes of heads that are turned further."""
SQUINT_SIGMAS = 4.5
"""Standard deviations between the two eyes' directions from which they disagree. Sound eyes reach that in
about one picture in a thousand. Raising it lets a larger squint go unnoticed."""
NO_FACE = -4.0
"""The face logit at or below which a crop is not worth another reading. Raising it gives up sooner."""
SETTLED = 0.006
"""Face sizes: the move of the eyes' positions under which they have converged. Raising it takes fewer rounds,
and places the crops less exactly."""
UNSETTLED_MOVE = 0.06
"""Face sizes: a last move which shows that the positions do not converge. Raising it accepts less stable
faces."""
OUT_OF_REACH = 0.15
"""Face sizes: the move above which the face network has to bring the crops nearer before the eyes are read.
Raising it reads the eyes from worse positions."""
FIRST_SETTLED = 0.0015
"""The same as `SETTLED`, when starting from a detector's rough positions. It is smaller because the crops
converge slowly, and the answer must not depend on which detector has placed them."""
MOST_ROUNDS = 7
"""The most rounds of reading the head and the eyes in one frame. Raising it allows slower convergence."""
MOST_FACE_REFITS = 3
"""The most runs of the face network alone before those rounds. Raising it recovers from a worse start."""

YAW, PITCH, SIGMA, OPENNESS, VISIBLE, HEAD_YAW, HEAD_PITCH, HEAD_ROLL, FACE_LOGIT, FACE_SIZE = range(10)
"""The first entries of a reading. The gaze, its sigma and the openness are those of the visible eyes, and NaN
if there is none. `VISIBLE` counts those eyes. Angles are in radians, and `FACE_SIZE` is in pixels."""
UPRIGHT_YAW, UPRIGHT_PITCH, MISFIT, PLACES = range(10, 14)
"""The other entries: the head's direction in its upright crop; how far the face network would move an eye, in
face sizes; and the start of the four refined `Places`."""
READING_SIZE = PLACES + 4
EYE_YAW, EYE_PITCH, EYE_SIGMA, EYE_OPENNESS, EYE_DX, EYE_DY, EYE_LOGIT = range(EYE_OUTPUTS := 7)
"""The outputs for one eye, upright but not mirrored. `EYE_DX` and `EYE_DY` lead from the crop's centre to the
eye's, in face sizes. `EYE_LOGIT` is positive if the eye is visible."""
FACE_FIT, FACE_OUTPUTS = 3, 7
"""The face network outputs the upright yaw and pitch and the face's logit. From index `FACE_FIT` follows the
correction to its crop: x, y, the logarithm of the scale, and roll."""


class NetworkPlan(NamedTuple):
    """The face network and the eye network, with their results and scratch space."""

    reading: Array
    """(READING_SIZE,): the results. Setting them to zero forgets the previous head."""
    eyes: Floats
    """(2, EYE_OUTPUTS): each eye's own results."""
    features: Floats
    """(2, F): each eye's feature vector, from inside the eye network."""
    eye_crops: Floats
    """(2, *EYE_SHAPE) grey levels, the second mirrored."""
    face_crop: Floats
    """`FACE_SHAPE` grey levels."""
    face_input: Floats
    """The same crop after `standardise`, as a view into `memory`."""
    face_extent: float
    """The face crop's side, in face sizes."""
    face_drop: float
    """How far the face crop's centre is below the eyes, in face sizes."""
    is_face_crop_rough: bool
    """Whether that crop is sampled in the quick, rough way. It must be as the network was trained."""
    eye_steps: Array
    """The eye network's steps, which `run_steps` takes with `weights` and `memory`."""
    face_steps: Array
    """The same for the face network."""
    weights: Array
    memory: Floats
    layout: tuple[int, int, int, int, int]
    """The indices in `memory` at which these start: the eyes' inputs, the face's input, the features, the
    eyes' outputs and the face's outputs."""
    canvas: Canvas


@inline
def unrolled(yaw: float, pitch: float, roll: float) -> tuple[float, float]:
    """Return a direction's yaw and pitch in the frame, given those in an upright crop with this `roll`."""
    right, up, out = np.sin(yaw) * np.cos(pitch), np.sin(pitch), np.cos(yaw) * np.cos(pitch)
    right, up = right * np.cos(roll) + up * np.sin(roll), up * np.cos(roll) - right * np.sin(roll)
    return np.arctan2(right, out), np.arctan2(up, np.sqrt(right * right + out * out))


@inline
def refined_eyes(plan: NetworkPlan) -> Places:
    """Return the refined positions of the eyes from the plan's last reading."""
    reading = plan.reading
    return reading[PLACES], reading[PLACES + 1], reading[PLACES + 2], reading[PLACES + 3]


@inline
def rms_distance(first: Places, second: Places) -> float:
    """Return the root mean square distance, in pixels, between the eyes of two `Places`."""
    squares = (first[0] - second[0]) ** 2 + (first[1] - second[1]) ** 2
    return float(np.sqrt((squares + (first[2] - second[2]) ** 2 + (first[3] - second[3]) ** 2) / 2))


@kernel
def standardise(crop: Floats, scratch: Floats, out: Floats) -> None:
    """Write the logarithm of a crop, with zero mean and unit variance, to a network's input.

    crop:    (h, w) grey levels
    scratch: at least (h * w,)
    out:     flat (h + 2, w + 2); the result goes inside its border
    """
    rows, columns = crop.shape
    pixels, values = flat(crop), scratch[: crop.size]
    count = f32(crop.size)
    mean = total(pixels) / count
    floor, scale = f32(FLOOR) * mean + f32(1), f32(1) / (mean + f32(1))
    for i in range(len(values)):
        values[i] = log((pixels[i] + floor) * scale)
    centre = total(values) / count
    for i in range(len(values)):
        values[i] -= centre
    gain = f32(1) / np.sqrt(dot(values, values) / count + f32(LEAST_VARIANCE))
    for row in range(rows):
        source, target = values[row * columns :], out[(row + 1) * (columns + 2) + 1 :]
        for column in range(columns):
            target[column] = gain * source[column]


@inline
def face_axis(places: Places, reading: Array) -> tuple[float, float]:
    """Return the vector from the left eye toward the right that is one face size long, in pixels.

    The yaw in `reading` undoes the foreshortening of the distance between the `places`.
    """
    stretch = 1 / max(np.cos(reading[UPRIGHT_YAW]), LEAST_COSINE)
    return (places[2] - places[0]) * stretch, (places[3] - places[1]) * stretch


@inline
def place_head(x: float, y: float, reading: Array) -> None:
    """Set the `reading`'s head direction, roll and face size, given the result (x, y) of `face_axis`."""
    roll = np.arctan2(y, x)
    reading[HEAD_YAW], reading[HEAD_PITCH] = unrolled(reading[UPRIGHT_YAW], reading[UPRIGHT_PITCH], roll)
    reading[HEAD_ROLL], reading[FACE_SIZE] = roll, np.sqrt(x * x + y * y)


@kernel
def read_head(image: Bytes, places: Places, plan: NetworkPlan) -> None:
    """Run the face network on the face whose eyes are at `places`.

    This fills the reading's head pose, face logit, face size, misfit and refined positions. The yaw of the
    previous reading sets the crop's size.
    """
    reading, memory = plan.reading, plan.memory
    _, inputs, _, _, outputs = plan.layout
    x, y = face_axis(places, reading)
    extent, drop = plan.face_extent, plan.face_drop
    centre = (places[0] + places[2]) / 2 - drop * y, (places[1] + places[3]) / 2 + drop * x
    rough = Canvas(plan.canvas.pixels, plan.canvas.spare, plan.canvas.column_sums, plan.is_face_crop_rough)
    cut(image, centre, (extent * x, extent * y), (-extent * y, extent * x), rough, plan.face_crop)
    standardise(plan.face_crop, plan.canvas.spare, memory[inputs:])
    run_steps(plan.face_steps, plan.weights, memory)
    reading[UPRIGHT_YAW], reading[UPRIGHT_PITCH] = memory[outputs], memory[outputs + 1]
    reading[FACE_LOGIT] = memory[outputs + 2]
    fit = memory[outputs + FACE_FIT :]
    dx, dy, growth, roll = fit[0], fit[1], fit[2], fit[3]
    across = complex(x, y) * np.exp(growth) * complex(np.cos(roll), np.sin(roll))
    middle = complex(centre[0], centre[1]) + complex(x, y) * complex(dx, dy) - 1j * drop * across
    half = across * max(np.cos(reading[UPRIGHT_YAW]), LEAST_COSINE) / 2
    fitted = (middle - half).real, (middle - half).imag, (middle + half).real, (middle + half).imag
    for k in range(4):
        reading[PLACES + k] = fitted[k]
    x, y = face_axis(places, reading)
    place_head(x, y, reading)
    reading[MISFIT] = rms_distance(fitted, places) / reading[FACE_SIZE]


@kernel
def read_eyes(image: Bytes, places: Places, plan: NetworkPlan) -> None:
    """Run the eye network on both eyes at `places`, given the head that was last read.

    This fills the plan's `eyes` and `features`, and the reading's gaze, openness and refined positions.
    """
    reading, memory, eyes, count = plan.reading, plan.memory, plan.eyes, plan.features.shape[1]
    inputs, _, features, outputs, _ = plan.layout
    x, y = face_axis(places, reading)
    for eye in range(2):
        side, crop = 1 - 2 * eye, plan.eye_crops[eye]
        across, down = (side * EYE_WIDTH * x, side * EYE_WIDTH * y), (-EYE_HEIGHT * y, EYE_HEIGHT * x)
        cut(image, (places[2 * eye], places[2 * eye + 1]), across, down, plan.canvas, crop)
        standardise(crop, plan.canvas.spare, memory[inputs + eye * (EYE_SHAPE[0] + 2) * (EYE_SHAPE[1] + 2) :])
        head = memory[features + eye * (count + 2) + count :]
        head[0], head[1] = side * reading[UPRIGHT_YAW], reading[UPRIGHT_PITCH]
    run_steps(plan.eye_steps, plan.weights, memory)
    for eye in range(2):
        found, kept = memory[features + eye * (count + 2) :], plan.features[eye]
        for i in range(count):
            kept[i] = found[i]
        for i in range(EYE_OUTPUTS):
            eyes[eye, i] = memory[outputs + eye * (EYE_OUTPUTS + 1) + i]
        eyes[eye, EYE_SIGMA] = np.exp(min(max(eyes[eye, EYE_SIGMA], -MOST_LOG_SIGMA), MOST_LOG_SIGMA))
    eyes[1, EYE_YAW], eyes[1, EYE_DX] = -eyes[1, EYE_YAW], -eyes[1, EYE_DX]
    first, second = eyes[0, EYE_LOGIT], eyes[1, EYE_LOGIT]
    eyes[0, EYE_LOGIT] += min(max(second, -SHARED_HIDING), 0.0)
    eyes[1, EYE_LOGIT] += min(max(first, -SHARED_HIDING), 0.0)
    for eye in range(2):
        is_wink = (
            eyes[1 - eye, EYE_LOGIT] > 0 and eyes[1 - eye, EYE_OPENNESS] < SHUT < eyes[eye, EYE_OPENNESS]
        )
        if is_wink and eyes[eye, EYE_SIGMA] > MOST_WINK_SIGMA:
            eyes[eye, EYE_LOGIT] = min(eyes[eye, EYE_LOGIT], 0.0)
    place_head(x, y, reading)
    combine_eyes(eyes, reading)
    # A hidden eye moves with the other. If both are hidden, the places are the face network's.
    for eye in range(2 if reading[VISIBLE] else 0):
        guide = 1 - eye if eyes[eye, EYE_LOGIT] <= 0 < eyes[1 - eye, EYE_LOGIT] else eye
        dx, dy = eyes[guide, EYE_DX], eyes[guide, EYE_DY]
        reading[PLACES + 2 * eye] = places[2 * eye] + dx * x - dy * y
        reading[PLACES + 2 * eye + 1] = places[2 * eye + 1] + dx * y + dy * x


@inline
def is_in_profile(reading: Array) -> bool:
    """Return whether the head in a `reading` is turned too far to show its gaze."""
    return bool(abs(reading[UPRIGHT_YAW]) > PROFILE)


@inline
def hide_eyes(plan: NetworkPlan) -> None:
    """Make the reading that of a face whose eyes are both hidden, without running the eye network."""
    for eye in range(2):
        for i in range(EYE_OUTPUTS):
            plan.eyes[eye, i] = 0
        plan.eyes[eye, EYE_SIGMA], plan.eyes[eye, EYE_LOGIT] = 1, -SHARED_HIDING
    combine_eyes(plan.eyes, plan.reading)


@kernel
def settle(
    image: Bytes, start: Places, plan: NetworkPlan, tolerance: float, rounds: int, keeps_head: bool
) -> float:
    """Read a face repeatedly, each time from the refined eye positions, until they converge.

    start:      the eyes' first positions
    tolerance:  the move, in face sizes, under which the first round is enough. Later rounds use `SETTLED` if
                that is smaller.
    rounds:     the most rounds of reading the head and the eyes
    keeps_head: whether to try the eyes alone first, with the previous reading's head

    Returns the last move, in face sizes. The results are in the `plan`.
    """
    reading, places, move, approaches = plan.reading, start, np.inf, MOST_FACE_REFITS
    if keeps_head:
        read_eyes(image, places, plan)
        move = rms_distance(places, refined_eyes(plan)) / reading[FACE_SIZE]
        if move < tolerance and min(plan.eyes[0, EYE_LOGIT], plan.eyes[1, EYE_LOGIT]) > SHARED_HIDING / 2:
            return float(move)
        places = refined_eyes(plan) if reading[VISIBLE] == 2 else places
    while rounds > 0:
        read_head(image, places, plan)
        is_face = reading[FACE_LOGIT] > NO_FACE
        if is_face and approaches > 0 and reading[MISFIT] > OUT_OF_REACH:
            places, approaches = refined_eyes(plan), approaches - 1
            continue
        if is_in_profile(reading):
            hide_eyes(plan)
            return 0.0 if reading[MISFIT] < OUT_OF_REACH else float(reading[MISFIT])
        read_eyes(image, places, plan)
        move = rms_distance(places, refined_eyes(plan)) / reading[FACE_SIZE]
        if move < tolerance or not (is_face or tolerance == 0):
            break
        places, tolerance, approaches, rounds = refined_eyes(plan), min(tolerance, SETTLED), 0, rounds - 1
    return move


@inline
def open_eyes(plan: NetworkPlan) -> int:
    """Return a bit mask of the eyes that are visible and open: 1 for the picture's left, 2 for the other."""
    left = plan.eyes[0, EYE_LOGIT] > 0 and plan.eyes[0, EYE_OPENNESS] > SHUT
    return int(left) + 2 * int(plan.eyes[1, EYE_LOGIT] > 0 and plan.eyes[1, EYE_OPENNESS] > SHUT)


@inline
def opening(eye: Floats) -> float:
    """Return the openness of one `eye` (EYE_OUTPUTS,): 0 if shut, about 1 if open, and NaN if hidden."""
    return max(float(eye[EYE_OPENNESS]), 0.0) if eye[EYE_LOGIT] > 0 else np.nan


@inline
def eye_weight(eye: Floats) -> float:
    """Return the weight of one `eye` (EYE_OUTPUTS,) in the combined gaze.

    It is the inverse variance for an open eye, a thousandth of that for a shut one, and 0 for a hidden one.
    """
    return float((eye[EYE_LOGIT] > 0) * max((eye[EYE_OPENNESS] > SHUT) * 1.0, 1e-3) / eye[EYE_SIGMA] ** 2)


@inline
def disagreement(plan: NetworkPlan, usual_yaw: float, usual_pitch: float) -> float:
    """Return the angle between the two eyes' directions, in radians, if it is significant, as with a squint.

    `usual_yaw` and `usual_pitch` are the person's usual left-minus-right differences in radians, and are
    subtracted first. The result is 0 unless both eyes are open and the angle exceeds `SQUINT_SIGMAS`.
    """
    eyes = plan.eyes
    yaw, pitch = (
        eyes[0, EYE_YAW] - eyes[1, EYE_YAW] - usual_yaw,
        eyes[0, EYE_PITCH] - eyes[1, EYE_PITCH] - usual_pitch,
    )
    square, variance = yaw * yaw + pitch * pitch, eyes[0, EYE_SIGMA] ** 2 + eyes[1, EYE_SIGMA] ** 2
    return float(np.sqrt(square)) if open_eyes(plan) == 3 and square > SQUINT_SIGMAS**2 * variance else 0.0


@inline
def combine_eyes(eyes: Floats, reading: Array) -> None:
    """Fill the `reading`'s gaze, sigma, openness and count of visible eyes from `eyes` (2, EYE_OUTPUTS).

    The gaze is the eyes' mean direction, weighted by `eye_weight`.
    """
    visible = precision = yaw = pitch = openness = 0.0
    for eye in range(2):
        is_visible, weight = eyes[eye, EYE_LOGIT] > 0, eye_weight(eyes[eye])
        visible, precision = visible + is_visible, precision + weight
        yaw, pitch = yaw + weight * eyes[eye, EYE_YAW], pitch + weight * eyes[eye, EYE_PITCH]
        openness = openness + is_visible * eyes[eye, EYE_OPENNESS]
    variance = min(visible, 1.0) / precision  # With no visible eye this is 0 / 0, which gives NaN.
    reading[YAW], reading[PITCH] = unrolled(yaw * variance, pitch * variance, reading[HEAD_ROLL])
    reading[SIGMA], reading[OPENNESS], reading[VISIBLE] = np.sqrt(variance), openness / visible, visible
