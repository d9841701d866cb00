"""The gaze network on a frame: one call reads the head, and another both eyes.

The crops are cut upright, with the roll of the line between the eyes taken out. Angles are radians from the
line to the camera: yaw is positive to the picture's right, pitch up, and roll clockwise.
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
"""x and y of the eye on the picture's left, then of the other."""

EYE_SHAPE, FACE_SHAPE = (20, 32), (32, 32)
EYE_WIDTH, EYE_HEIGHT = 0.70, 0.44  # In face sizes.
LEAST_COSINE = 0.5  # A face's size is its eyes' distance over the cosine of its yaw.
LEAST_VARIANCE = 1e-4
MOST_LOG_SIGMA = 10.0
SHUT, AJAR = 0.3, 0.45  # Openness: at which an eye shows no gaze, and under which a shut one has not opened.
SHARED_HIDING = 4.0  # What hides one eye mostly hides both, so its logit lowers the other's by up to this.
PROFILE = 0.96
"""Radians of yaw from which a head is in profile. Its far eye is out of sight, and it shows no gaze."""
SQUINT_SIGMAS = 4.5
"""Standard deviations between the two eyes' directions from which they disagree. Sound eyes reach that in
about one picture in a thousand. Raising it lets a smaller squint pass."""
NO_FACE = -4.0  # A logit at which nothing is worth another reading.
# Moves of the eyes, in face sizes: at which reading again stops; which shows that the crops will not rest;
# and from which the face network has to bring them nearer first.
SETTLED, UNSETTLED_MOVE, OUT_OF_REACH = 0.006, 0.06, 0.15
FIRST_SETTLED = 0.0015
"""The same as `SETTLED`, from a detector's rough places. The crops close in slowly, and the answer must not
depend on which detector has placed them."""
MOST_ROUNDS, MOST_APPROACHES = 7, 3

# A reading. The gaze and the openness are those of the VISIBLE eyes, and NaN if there is none.
YAW, PITCH, SIGMA, OPENNESS, VISIBLE, HEAD_YAW, HEAD_PITCH, HEAD_ROLL, FACE_LOGIT, FACE_SIZE = range(10)
# The head in its crop; how far the face network would move an eye, in face sizes; and four better places.
UPRIGHT_YAW, UPRIGHT_PITCH, MISFIT, PLACES = range(10, 14)
READING_SIZE = PLACES + 4
# One eye, upright but not mirrored. DX and DY lead from the crop's centre to the eye's, in face sizes.
EYE_YAW, EYE_PITCH, EYE_SIGMA, EYE_OPENNESS, EYE_DX, EYE_DY, EYE_LOGIT = range(EYE_OUTPUTS := 7)
# The face: its upright yaw and pitch, its logit, and then the way to the right crop: x, y, growth and roll.
FACE_FIT, FACE_OUTPUTS = 3, 7


class NetworkPlan(NamedTuple):
    reading: Array
    """(READING_SIZE,). Zeros forget the head."""
    eyes: Floats
    """(2, EYE_OUTPUTS)."""
    features: Floats
    """(2, F)."""
    eye_crops: Floats
    """(2, *EYE_SHAPE) grey levels, the second mirrored."""
    face_crop: Floats
    face_input: Floats
    """The same, standardised, where it lies in `memory`."""
    face_extent: float
    face_drop: float
    """The face crop's side, and how far its centre is below the eyes, in face sizes."""
    is_face_crop_rough: bool
    """Whether that crop is sampled in the quick, rough way. It must be as the network was trained."""
    eye_steps: Array
    face_steps: Array
    weights: Array
    memory: Floats
    layout: tuple[int, int, int, int, int]
    """Starts in `memory`: the eyes' inputs, the face's, the features, the eyes' outputs, the face's."""
    canvas: Canvas


@inline
def unrolled(yaw: float, pitch: float, roll: float) -> tuple[float, float]:
    """A direction in an upright crop, as the frame shows it."""
    right, up, out = np.sin(yaw) * np.cos(pitch), np.sin(pitch), np.cos(yaw) * np.cos(pitch)
    right, up = right * np.cos(roll) + up * np.sin(roll), up * np.cos(roll) - right * np.sin(roll)
    return np.arctan2(right, out), np.arctan2(up, np.sqrt(right * right + out * out))


@inline
def better_places(plan: NetworkPlan) -> Places:
    reading = plan.reading
    return reading[PLACES], reading[PLACES + 1], reading[PLACES + 2], reading[PLACES + 3]


@inline
def apart(first: Places, second: Places) -> float:
    """The root mean square of the two eyes' distances."""
    squares = (first[0] - second[0]) ** 2 + (first[1] - second[1]) ** 2
    return float(np.sqrt((squares + (first[2] - second[2]) ** 2 + (first[3] - second[3]) ** 2) / 2))


@kernel
def standardise(crop: Floats, scratch: Floats, out: Floats) -> None:
    """The logarithm of a crop (h, w) with zero mean and unit variance, inside the border of `out` (flat)."""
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
    """One face size along the line from the left eye to the right."""
    stretch = 1 / max(np.cos(reading[UPRIGHT_YAW]), LEAST_COSINE)
    return (places[2] - places[0]) * stretch, (places[3] - places[1]) * stretch


@inline
def place_head(x: float, y: float, reading: Array) -> None:
    roll = np.arctan2(y, x)
    reading[HEAD_YAW], reading[HEAD_PITCH] = unrolled(reading[UPRIGHT_YAW], reading[UPRIGHT_PITCH], roll)
    reading[HEAD_ROLL], reading[FACE_SIZE] = roll, np.sqrt(x * x + y * y)


@kernel
def read_head(image: Bytes, places: Places, plan: NetworkPlan) -> None:
    """Fill the reading's head from a grey or BGR frame. The last head's yaw sizes the crop."""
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
    reading[MISFIT] = apart(fitted, places) / reading[FACE_SIZE]


@kernel
def read_eyes(image: Bytes, places: Places, plan: NetworkPlan) -> None:
    """Fill the plan's eyes and features, and the rest of its reading, given the head that was last read."""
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
    """Read a face, and again from better places while they move by more than `tolerance` at first.

    If it `keeps_head`, the first round reads only the eyes. Returns the last move, in face sizes.
    """
    reading, places, shift, approaches = plan.reading, start, np.inf, MOST_APPROACHES
    if keeps_head:
        read_eyes(image, places, plan)
        shift = apart(places, better_places(plan)) / reading[FACE_SIZE]
        if shift < tolerance and min(plan.eyes[0, EYE_LOGIT], plan.eyes[1, EYE_LOGIT]) > SHARED_HIDING / 2:
            return float(shift)
        places = better_places(plan) if reading[VISIBLE] == 2 else places
    while rounds > 0:
        read_head(image, places, plan)
        is_face = reading[FACE_LOGIT] > NO_FACE
        if is_face and approaches > 0 and reading[MISFIT] > OUT_OF_REACH:
            places, approaches = better_places(plan), approaches - 1
            continue
        if is_in_profile(reading):
            hide_eyes(plan)
            return 0.0 if reading[MISFIT] < OUT_OF_REACH else float(reading[MISFIT])
        read_eyes(image, places, plan)
        shift = apart(places, better_places(plan)) / reading[FACE_SIZE]
        if shift < tolerance or not (is_face or tolerance == 0):
            break
        places, tolerance, approaches, rounds = better_places(plan), min(tolerance, SETTLED), 0, rounds - 1
    return shift


@inline
def open_eyes(plan: NetworkPlan) -> int:
    """A bit for each eye that is visible and open, the left one's first."""
    left = plan.eyes[0, EYE_LOGIT] > 0 and plan.eyes[0, EYE_OPENNESS] > SHUT
    return int(left) + 2 * int(plan.eyes[1, EYE_LOGIT] > 0 and plan.eyes[1, EYE_OPENNESS] > SHUT)


@inline
def opening(eye: Floats) -> float:
    """NaN for an eye that is hidden."""
    return max(float(eye[EYE_OPENNESS]), 0.0) if eye[EYE_LOGIT] > 0 else np.nan


@inline
def eye_weight(eye: Floats) -> float:
    """Its inverse variance if it is visible, and next to nothing of that if it is shut."""
    return float((eye[EYE_LOGIT] > 0) * max((eye[EYE_OPENNESS] > SHUT) * 1.0, 1e-3) / eye[EYE_SIGMA] ** 2)


@inline
def disagreement(plan: NetworkPlan, usual_yaw: float, usual_pitch: float) -> float:
    """Radians between the two eyes' directions, less their usual difference, if that is far beyond their
    sigmas, as with a squint. Otherwise, and unless both are open, it is 0."""
    eyes = plan.eyes
    yaw, pitch = (
        eyes[0, EYE_YAW] - eyes[1, EYE_YAW] - usual_yaw,
        eyes[0, EYE_PITCH] - eyes[1, EYE_PITCH] - usual_pitch,
    )
    square, variance = yaw * yaw + pitch * pitch, eyes[0, EYE_SIGMA] ** 2 + eyes[1, EYE_SIGMA] ** 2
    return float(np.sqrt(square)) if open_eyes(plan) == 3 and square > SQUINT_SIGMAS**2 * variance else 0.0


@inline
def combine_eyes(eyes: Floats, reading: Array) -> None:
    visible = precision = yaw = pitch = openness = 0.0
    for eye in range(2):
        is_visible, weight = eyes[eye, EYE_LOGIT] > 0, eye_weight(eyes[eye])
        visible, precision = visible + is_visible, precision + weight
        yaw, pitch = yaw + weight * eyes[eye, EYE_YAW], pitch + weight * eyes[eye, EYE_PITCH]
        openness = openness + is_visible * eyes[eye, EYE_OPENNESS]
    variance = min(visible, 1.0) / precision  # With no eye, 0 / 0.
    reading[YAW], reading[PITCH] = unrolled(yaw * variance, pitch * variance, reading[HEAD_ROLL])
    reading[SIGMA], reading[OPENNESS], reading[VISIBLE] = np.sqrt(variance), openness / visible, visible
