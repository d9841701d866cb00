"""The network's kernels against plain NumPy."""

import os
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from benchmarks import reference_network as reference
from benchmarks.reference_network import random_network
from edgegaze.errors import InputError, ModelError
from edgegaze.kernels.imaging.sampling import cut, new_canvas
from edgegaze.kernels.networks import network as kernels
from edgegaze.kernels.networks.schedule import Layer, Schedule, table
from edgegaze.kernels.networks.tiles import OUTPUT_TRANSFORM, run_steps
from edgegaze.kernels.support.jit import bind
from edgegaze.vision.images import any_layout
from edgegaze.vision.network import FaceReader, Network

IMAGE = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (240, 320), np.uint8), (0, 0), 1.5)
EYES = np.array([[120.3, 100.6], [190.2, 117.1]])
NETWORK = random_network()
GUARD = 64


def changed(**arrays):
    return Network.from_arrays(NETWORK.arrays() | arrays)


def with_visibility(logit, **arrays):
    bias = np.append(NETWORK.eye_out.bias[:6], logit)
    bias[kernels.EYE_OPENNESS] = 2
    return changed(eye_out_bias=bias, **arrays)


def run(schedule, steps, fill):
    """The memory afterwards. What lies around it must be neither read nor written."""
    size = len(schedule.memory())
    guarded = np.full(size + 2 * GUARD, np.nan, "f")
    memory = guarded[GUARD:-GUARD]
    memory[:] = 0
    fill(memory)
    run_steps(table(steps), schedule.weights(), memory)
    assert np.isnan(guarded).sum() == 2 * GUARD
    return memory


def view(block, memory):
    return memory[block.start // 4 :][: block.size // 4].reshape(
        block.rows + 2 * block.border, -1, block.channels
    )


def random_layer(random, *shape, stride=1):
    return Layer(
        random.normal(0, 0.2, shape).astype("f2"), random.normal(0, 0.2, shape[0]).astype("f2"), stride
    )


def test_convolutions_of_any_shape():
    random, kinds = np.random.default_rng(0), set()
    for _ in range(300):
        rows, columns, stride = (int(random.integers(1, most + 1)) for most in (11, 18, 2))
        inputs, outputs = int(random.choice([1, 8, 16, 24, 40])), 8 * int(random.integers(1, 9))
        layer, maps = (
            random_layer(random, outputs, inputs, 3, 3, stride=stride),
            random.normal(size=(inputs, rows, columns)),
        )
        expected, schedule = reference.convolved(layer, maps), Schedule()
        source, target = (
            schedule.block(rows, columns, inputs, 1),
            schedule.block(*expected.shape[1:], outputs, 1),
        )
        steps = schedule.convolution(layer, source, target)
        kinds |= {step.kind for step in steps}

        def fill(memory, source=source, maps=maps):
            view(source, memory)[1:-1, 1:-1] = maps.transpose(1, 2, 0)

        found = view(target, run(schedule, steps, fill)).transpose(2, 0, 1)
        np.testing.assert_allclose(found, np.pad(expected, [(0, 0), (1, 1), (1, 1)]), atol=1e-4)
    assert kinds == set(range(OUTPUT_TRANSFORM + 1))


def test_every_float16_is_widened_exactly():
    values = np.arange(2**16, dtype=np.uint16).view("f2")
    values = values[np.isfinite(values)]
    schedule = Schedule()
    source, target = schedule.block(1, 1, 1), schedule.block(1, 1, len(values))
    steps = schedule.dense(Layer(values[:, None], 0 * values), source, target, is_rectified=False)
    memory = run(schedule, steps, lambda memory: view(source, memory).fill(1))
    np.testing.assert_array_equal(view(target, memory).ravel(), values)


def test_a_processor_without_float16_or_wide_vectors_gives_the_same():
    names = "test_every_float16_is_widened_exactly", "test_convolutions_of_any_shape"
    code = f"import runpy; tests = runpy.run_path({__file__!r}); [tests[name]() for name in {names}]"
    plain = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    subprocess.run([sys.executable, "-c", code], env=plain, cwd=Path(__file__).parents[2], check=True)


@pytest.mark.parametrize(
    "network",
    [
        NETWORK,
        random_network(eye=((8, 1), (16, 1), (40, 2), (24, 1), (32, 1)), face=((8, 2),), features=24),
        random_network(eye=((8, 2),) * 6, face=((24, 2), (16, 1), (56, 2)), features=72),
    ],
)
def test_crops_and_outputs(network):
    reader = FaceReader(network)
    reading, plan = reader.read(IMAGE, EYES, rounds=1, head_yaw=0.5), reader.plan

    def crop(centre, across, down, shape, is_rough=False):
        out, canvas = np.empty(shape, "f"), new_canvas(32, 32)._replace(is_rough=is_rough)
        vectors = [(float(z.real), float(z.imag)) for z in (centre, across, down)]
        bind(cut, any_layout(), *vectors, canvas, out)(IMAGE, *vectors, canvas, out)
        return out

    left, right = EYES @ [1, 1j]
    unit = (right - left) / np.cos(0.5)
    face = crop((left + right) / 2 + 0.4j * unit, 2.2 * unit, 2.2j * unit, (32, 32), True)
    np.testing.assert_allclose(plan.face_crop, face, atol=0.01)
    yaw, pitch, logit = reference.face_outputs(network, face)[:3]
    np.testing.assert_allclose(plan.reading[kernels.UPRIGHT_YAW :][:2], (yaw, pitch), atol=1e-4)
    assert reading.face_logit == pytest.approx(logit, abs=1e-4)

    unit = (right - left) / np.cos(yaw)
    assert (reading.size, reading.head_roll) == pytest.approx((abs(unit), np.angle(unit)), abs=1e-3)
    expected = []
    for eye, (centre, side) in enumerate([(left, 1), (right, -1)]):
        pixels = crop(centre, 0.7 * unit, 0.44j * unit, (20, 32))[:, ::side]
        np.testing.assert_allclose(plan.eye_crops[eye], pixels, atol=0.01)
        np.testing.assert_allclose(
            reading.features[eye], reference.features_of(network.eye, pixels), atol=1e-3
        )
        outputs = reference.eye_outputs(network, pixels, side * yaw, pitch) * [side, 1, 1, 1, side, 1, 1]
        outputs[2] = np.exp(outputs[2])
        expected.append(outputs)
    expected = np.array(expected)
    expected[:, kernels.EYE_LOGIT] += expected[::-1, kernels.EYE_LOGIT].clip(-kernels.SHARED_HIDING, 0)
    np.testing.assert_allclose(reading.each_eye, expected, atol=2e-4)


def test_both_eyes_are_weighed_and_the_roll_is_put_back():
    reading = FaceReader(with_visibility(5)).read(IMAGE, EYES, rounds=1)
    yaws, pitches, sigmas, openness, dx, dy, _ = reading.each_eye.T
    yaw, pitch = (np.average(angles, weights=sigmas**-2) for angles in (yaws, pitches))
    turned = (np.sin(yaw) * np.cos(pitch) - 1j * np.sin(pitch)) * np.exp(1j * reading.head_roll)
    found = np.sin(reading.yaw) * np.cos(reading.pitch) - 1j * np.sin(reading.pitch)
    assert found == pytest.approx(turned, abs=1e-6)
    assert (reading.sigma, reading.openness) == pytest.approx((np.sum(sigmas**-2) ** -0.5, openness.mean()))
    moves = (dx + 1j * dy) * reading.size * np.exp(1j * reading.head_roll)
    np.testing.assert_allclose((reading.eyes - EYES) @ [1, 1j], moves, atol=1e-4)
    assert reading.shift == pytest.approx(np.sqrt(np.mean(dx**2 + dy**2)), rel=1e-4)
    assert kernels.unrolled(0.3, 0.0, np.pi / 2) == pytest.approx((0, -0.3))


def test_a_hidden_eye_has_no_say_and_moves_with_the_other():
    logits = FaceReader(with_visibility(0)).read(IMAGE, EYES, rounds=1).each_eye[:, kernels.EYE_LOGIT]
    reading = FaceReader(with_visibility(-0.75 * logits.min() - 0.25 * logits.max())).read(
        IMAGE, EYES, rounds=1
    )
    seen = reading.each_eye[logits.argmax()]
    assert reading[:2] == pytest.approx(kernels.unrolled(*map(float, seen[:2]), reading.head_roll), abs=1e-6)
    assert reading[2:4] == pytest.approx(seen[2:4])
    np.testing.assert_allclose(*(reading.eyes - EYES))
    assert np.isnan(FaceReader(with_visibility(-5)).read(IMAGE, EYES)[:4]).all()


def test_rounds_follow_on_and_faces_leave_no_trace():
    reader = FaceReader(with_visibility(5))
    first = reader.read(IMAGE, EYES, rounds=1)
    second = reader.read(IMAGE, first.eyes, rounds=1, head_yaw=reader.plan.reading[kernels.UPRIGHT_YAW])
    reader.read(IMAGE[::-1], EYES + 30)
    assert reader.read(IMAGE, EYES, rounds=2)[:9] == second[:9]


def test_colour_is_read_as_its_grey():
    reader, colour = FaceReader(NETWORK), np.dstack([IMAGE, IMAGE[::-1], IMAGE[:, ::-1]])
    grey = reader.read(cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY), EYES)
    np.testing.assert_allclose(reader.read(colour, EYES).features, grey.features, atol=1e-4)


@pytest.mark.parametrize(
    "eyes", [(5, 5, 5, 5), (-900, 0, 1e9, 1e12), (1e300, 0, -1e300, 4), (300, 230, 400, 260)]
)
def test_wild_places_are_harmless(eyes):
    reader = FaceReader(NETWORK)
    before = reader.read(IMAGE, EYES).features
    for image in (IMAGE, IMAGE[:1, :1]):
        reader.read(image, eyes)
    np.testing.assert_array_equal(reader.read(IMAGE, EYES).features, before)


@pytest.mark.parametrize("arguments", [((1, 2, 3),), ((1, 2, 3, np.nan),), (EYES, 0)])
def test_unusable_places_are_refused(arguments):
    with pytest.raises(InputError, match="four finite numbers"):
        FaceReader(NETWORK).read(IMAGE, *arguments)


def test_arrays_make_the_same_network():
    arrays = NETWORK.arrays()
    assert {arrays[name].dtype for name in arrays if name.endswith(("weight", "bias"))} == {np.dtype("f2")}
    np.testing.assert_array_equal(Network.from_arrays(arrays).plan().weights, NETWORK.plan().weights)


@pytest.mark.parametrize("name", NETWORK.arrays())
def test_each_array_is_checked(name):
    arrays = NETWORK.arrays()
    array = arrays.pop(name)
    spoilt = [array[None], np.full(array.shape, np.nan), array.astype(str)]
    spoilt += [np.delete(array, 0, axis) for axis in range(array.ndim)]
    for damaged in [arrays, *(arrays | {name: wrong} for wrong in spoilt)]:
        with pytest.raises(ModelError, match="network"):
            Network.from_arrays(damaged)
