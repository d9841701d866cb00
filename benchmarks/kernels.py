"""Time the dot product and the alternating least squares (ALS) against NumPy and ONNX Runtime.

    python -m benchmarks.kernels

Each figure is the median CPU time of a call from Python, over interleaved rounds, on one thread. The data are
random, since the work does not depend on them.
"""

import platform
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from benchmarks.reference_als import ReferenceAls
from edgegaze.arrays import Array
from edgegaze.estimators import Bilinear, MinNorm
from edgegaze.kernels.solvers.als import separate
from edgegaze.kernels.solvers.linear import linear_gaze
from edgegaze.kernels.support.jit import bind

ROUNDS = 41
"""Timed bursts of each call. More give a steadier median."""
BURST_SECONDS = 0.004
"""The CPU time that one burst of repeated calls aims at."""
ITERATIONS = 3
"""ALS iterations in the comparison with NumPy."""
MORE_ITERATIONS = 43
"""ALS iterations in a second timing, whose excess over the first gives the cost of one iteration."""


def microseconds(calls: dict[str, Callable[[], Any]]) -> dict[str, float]:
    """Return each call's median CPU time in microseconds, by name. The calls take turns."""

    def burst(call: Callable[[], Any], repeats: int) -> float:
        """Return the mean CPU seconds of a call, over `repeats` calls in a row."""
        start = time.thread_time()
        for _ in range(repeats):
            call()
        return (time.thread_time() - start) / repeats

    repeats = {name: max(3, round(BURST_SECONDS / burst(call, 50))) for name, call in calls.items()}
    rounds = [[burst(call, repeats[name]) for name, call in calls.items()] for _ in range(ROUNDS)]
    return dict(zip(calls, 1e6 * np.median(rounds, axis=0), strict=True))


def onnx_product(weights: Array, vector: Array) -> Callable[[], Any]:
    """Return a function that computes weights @ vector in ONNX Runtime, including the cast to float."""
    kind = helper.np_dtype_to_tensor_dtype(vector.dtype)
    graph = helper.make_graph(
        [
            helper.make_node("Cast", ["vector"], ["floats"], to=TensorProto.FLOAT),
            helper.make_node("MatMul", ["weights", "floats"], ["gaze"]),
        ],
        "product",
        [helper.make_tensor_value_info("vector", kind, [len(vector), 1])],
        [helper.make_tensor_value_info("gaze", TensorProto.FLOAT, [2, 1])],
        [numpy_helper.from_array(weights, "weights")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    return partial(session.run, ["gaze"], {"vector": vector[:, None]})


def dot_product(generator: np.random.Generator, dtype: type) -> None:
    """Check and time a 2×8192 matrix times a vector of `dtype` in each library, and print the times."""
    images: Array = generator.integers(0, 256, (36, 1, 8192)).astype(dtype)
    estimator = MinNorm().fit(images, generator.random((36, 2)))
    weights, plan = estimator.arrays()["weights"], estimator.plan()
    vector, out = images[0, 0], np.empty(2, np.float32)
    calls: dict[str, Callable[[], Any]] = {
        "Numba": partial(bind(linear_gaze, plan, vector, out), plan, vector, out),
        "NumPy @": partial(np.matmul, weights, vector),
        "NumPy dot": partial(np.dot, weights, vector),
        "ONNX Runtime": onnx_product(weights, vector),
    }
    calls["Numba"]()
    for name in list(calls)[1:]:
        np.testing.assert_allclose(np.ravel(calls[name]()), out, atol=1e-4)
    times = microseconds(calls)
    print(f"\n2x8192 dot product on {vector.dtype}")
    for name, taken in times.items():
        print(f"  {name:<14}{taken:8.2f} us{taken / times['Numba']:7.1f}x")


def alternating_least_squares(generator: np.random.Generator) -> None:
    """Check and time the ALS kernel against NumPy on crops of three sizes, and print the times."""
    sizes = (48, 192, 768)
    calls: dict[str, Callable[[], Any]] = {}
    for size in sizes:
        fitted = Bilinear(threshold=0).fit(generator.normal(size=(20, 25, size)), generator.random((20, 2)))
        crop = generator.normal(size=size).astype(np.float32)
        for name, iterations in (("Numba", ITERATIONS), ("longer", MORE_ITERATIONS)):
            plan = fitted.plan()._replace(max_iterations=iterations)
            calls[f"{name} {size}"] = partial(bind(separate, plan, crop), plan, crop)
        calls[f"NumPy {size}"] = partial(ReferenceAls(fitted.arrays()).separate, crop, ITERATIONS)
        np.testing.assert_allclose(calls[f"Numba {size}"]()[2], calls[f"NumPy {size}"]()[2], rtol=1e-4)
    times = microseconds(calls)
    print(f"\nALS: 20 gazes, 25 positionings, default ranks, the best pair and {ITERATIONS} iterations")
    print("       K    Numba us    NumPy us   ratio   one more Numba iteration, us")
    for size in sizes:
        ours, theirs = times[f"Numba {size}"], times[f"NumPy {size}"]
        each = (times[f"longer {size}"] - ours) / (MORE_ITERATIONS - ITERATIONS)
        print(f"{size:8}{ours:12.1f}{theirs:12.1f}{theirs / ours:7.1f}x{each:8.2f}")


def main() -> None:
    """Print the machine, the versions and both comparisons."""
    print(f"{platform.machine()}, NumPy {np.__version__}, ONNX Runtime {onnxruntime.__version__}")
    generator = np.random.default_rng(0)
    for dtype in (np.uint8, np.float32):
        dot_product(generator, dtype)
    alternating_least_squares(generator)


if __name__ == "__main__":
    main()
