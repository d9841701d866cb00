"""This module exports a linear (`min-norm`) model as a C99 header."""

import hashlib
import re
import textwrap
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from edgegaze.errors import InputError, ModelError
from edgegaze.exporters.contract import exported_estimator, filled, head_limits, metadata
from edgegaze.files import PathLike, replacing
from edgegaze.kernels.appearance.posture import HEAD_SIZE
from edgegaze.kernels.imaging.normalise import FLOOR, LEAST_VARIANCE
from edgegaze.kernels.solvers.linear import LinearPlan
from edgegaze.personal.model import Model, PixelModel, with_pixels


def export_c(model: Model, path: PathLike, name: str | None = None) -> str:
    """Write a model as a C99 header, and return the prefix of its identifiers.

    model: a `min-norm` model
    path:  the header to write
    name:  the prefix. By default it is made from the file's name.

    Raises an `InputError` if `name` is not a C identifier, and a `ModelError` for any other kind of model.
    """
    if name is None:
        name = "_".join(re.findall("[a-z0-9]+", Path(path).stem.lower()))
        name = name if name[:1].isalpha() else f"model_{name}".rstrip("_")
    elif not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name):
        raise InputError(f"the name {name!r} is no C identifier: use a letter, then letters, digits or _")
    text = _header(with_pixels(model, "a C header"), name)
    with replacing(path) as scratch:
        scratch.write_text(text, "ascii")
    return name


def _header(model: PixelModel, name: str) -> str:
    """Return the header's text, with `name` as the prefix of its identifiers."""
    if model.method != "min-norm":
        raise ModelError(
            f"a C header holds the linear path only, and this is a {model.method} model: "
            f"train with --method min-norm{', or export to .onnx' * (model.method in ('network', 'kernel'))}"
        )
    plan, crop, described = exported_estimator(model).plan(), model.crop, metadata(model)
    assert isinstance(plan, LinearPlan)
    weights, head_weights = model.layout.split(plan.weights.astype(float))
    # With the lighting trends projected out of the weights, the C code needs no buffer for a detrended crop.
    trends = crop.trends().astype(float)
    weights -= weights @ trends.T @ trends
    # The template header.h.in shows how the C code indexes each table.
    tables = {
        "weights": weights.transpose(1, 2, 0),
        "trends": trends.T,
        "intercept": plan.intercept,
        "head_weights": head_weights.T,
        "head_limits": head_limits(model).T,
        "correction": model.head.correction,
    }
    numbers = {
        "floor": FLOOR,
        "least_variance": LEAST_VARIANCE,
        "crop_width": float(described["crop_width"]),
        "crop_height": float(described["crop_height"]),
        **dict(zip(("left", "top", "right", "bottom"), model.area, strict=True)),
    }
    fields = {
        **described,
        **{key: _literal(number) for key, number in numbers.items()},
        "name": name,
        "NAME": name.upper(),
        "description": "\n".join(f" *   {key}: {value}" for key, value in described.items()),
        "pupil_centred": int(crop.pupil_centred),
        "head_size": HEAD_SIZE,
        "trend_count": len(trends),
        "tables": "\n".join(_table(f"{name}_{key}", values) for key, values in tables.items()),
    }
    # Two different models of one name must clash at compile time, not hide each other behind one guard.
    digest = hashlib.sha256(repr(fields).encode()).hexdigest()[:8].upper()
    return filled("header.h.in", **fields, digest=digest)


def _literal(number: float) -> str:
    """Return a C float literal. Its nine significant digits identify every float32 exactly."""
    return f"{np.float32(number):.8e}f"


def _table(name: str, values: ArrayLike) -> str:
    """Return the C definition of a flat, constant float array, with its shape in a comment."""
    flat = np.ravel(values)
    body = textwrap.fill(", ".join(map(_literal, flat)), 108, initial_indent="    ", subsequent_indent="    ")
    return f"static const float {name}[{len(flat)}] = {{ /* {np.shape(values)} */\n{body}\n}};"
