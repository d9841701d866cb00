"""Each part of the graph that starts from a frame, against the kernel that it restates."""

import cv2
import numpy as np
import pytest

from benchmarks.reference_network import random_network
from edgegaze.exporters.runtime import open_session
from edgegaze.kernels.networks import network as kernels
from edgegaze.personal.match import Matcher
from edgegaze.vision import pose as poses
from edgegaze.vision.network import FaceReader

pytest.importorskip("onnx")
from edgegaze.exporters import onnx_network, onnx_pixels
from edgegaze.exporters.graph import Graph


def compiled(build, *shapes):
    """A function of a frame and the eyes' places."""
    graph = Graph()
    results = build(graph.input("frame", ["height", "width"], np.uint8), graph.input("eyes", (2, 2)))
    outputs = {f"out_{at}": pair for at, pair in enumerate(zip(results, shapes, strict=True))}
    session = open_session(graph.model(outputs, 16, {}, "").SerializeToString())
    return lambda frame, eyes: session.run(None, {"frame": frame, "eyes": np.float32(eyes)})


def test_a_round_of_the_network_at_any_size_roll_and_place():
    network, random = random_network(), np.random.default_rng(0)
    image = cv2.GaussianBlur(random.integers(0, 256, (481, 643), np.uint8), (0, 0), 1)

    def build(frame, eyes):
        found = onnx_network.read(network, frame, eyes, frame.graph.constant(0))
        return found.features, found.places, frame.graph.join(*onnx_network.combined(found)[:6], found.face)

    run, reader = compiled(build, (2, 64), (2, 2), (12,)), FaceReader(network)
    order = (
        *range(kernels.FACE_LOGIT),
        kernels.FACE_SIZE,
        kernels.UPRIGHT_YAW,
        kernels.UPRIGHT_PITCH,
        kernels.FACE_LOGIT,
    )
    compared = 0
    for _ in range(40):
        first, across = random.uniform(0, 480, 2), np.exp(random.uniform(2.6, 6) + 1j * random.uniform(-3, 3))
        eyes = np.clip([first, np.add(first, (across.real, across.imag))], 0, 480)
        (features, places, values), reading = run(image, eyes), reader.read(image, eyes, rounds=1)
        np.testing.assert_allclose(features, reading.features, atol=1e-3)
        # The graph is given the eyes' places, and so has no use for the face network's own.
        if reader.plan.reading[kernels.VISIBLE]:
            compared += 1
            np.testing.assert_allclose(places, reading.eyes, atol=0.05)
            np.testing.assert_allclose(values, reader.plan.reading.take(order), atol=1e-3, rtol=1e-3)
    assert compared >= 10


def test_following_a_template(trained):
    model, images, tracked = trained("kernel")
    coarse, fine = model.templates[:2]

    def build(frame, eyes):
        pose, *_ = onnx_pixels.aligned(coarse, frame, onnx_pixels.pose_of(eyes, 0 * eyes[0]), 0.01)
        return onnx_pixels.aligned(fine, frame, pose, 0.003)[:2]

    run, matcher, random = compiled(build, (8,), ()), Matcher(coarse, fine), np.random.default_rng(0)
    for number, eyes in zip(tracked.numbers[:12], tracked.eyes, strict=False):
        image = images[number]
        rough = eyes.reshape(2, 2) + random.normal(0, 2, (2, 2))
        (pose, correlation), expected = (
            run(image, rough),
            matcher.align_from_eyes(image, poses.from_eyes(rough)),
        )
        assert correlation == pytest.approx(expected.correlation, abs=0.005)
        # Either may stop a step sooner: the kernel shrinks a slightly smaller part of the frame.
        np.testing.assert_allclose(pose[:4], expected.pose[:4], atol=0.2)
        np.testing.assert_allclose(pose[4:], expected.pose[4:], atol=0.02)
