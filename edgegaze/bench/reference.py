"""The linear and the kernel estimator in plain NumPy, from crops to a point, to time the kernels against."""

import numpy as np

from edgegaze.arrays import Array, Floats
from edgegaze.exporters.contract import exported_estimator
from edgegaze.kernels.normalise import FLOOR, LEAST_VARIANCE
from edgegaze.personal.model import Model
from edgegaze.personal.tracker import ExternalEstimator


def numpy_estimator(model: Model) -> ExternalEstimator:
    """For `Tracker(model, estimator=...)`."""
    arrays, trends = exported_estimator(model).arrays(), model.crop.trends()
    eyes, layout, logarithmic = model.eyes, model.layout, model.crop.logarithmic

    def vector_of(crops: Floats, head: Array) -> Array:
        rows: Array = crops.reshape(eyes, -1)
        if logarithmic:
            mean = rows.mean(axis=1, keepdims=True)
            rows = np.log((rows + FLOOR * mean + 1) / (mean + 1))
        rows = rows - rows @ trends.T @ trends
        rows /= np.sqrt((rows * rows).mean(axis=1, keepdims=True) + LEAST_VARIANCE)
        return layout.vectors(rows, head)

    def linear(crops: Floats, head: Array) -> Array:
        point: Array = arrays["weights"] @ vector_of(crops, head) + arrays["intercept"]
        return point

    def kernel(crops: Floats, head: Array) -> Array:
        vector = vector_of(crops, head)
        offsets = arrays["centres"] - arrays["projection"] @ (vector - arrays["mean"])
        bumps = np.exp(-0.5 * np.einsum("mr,mr->m", offsets, offsets))
        point: Array = arrays["centre_weights"] @ bumps + arrays["linear_weights"] @ vector
        return np.add(point, arrays["intercept"], out=point)

    return linear if model.method == "min-norm" else kernel
