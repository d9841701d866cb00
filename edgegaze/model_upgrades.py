"""This module upgrades the contents of older model files. No other module knows the older formats."""

import numpy as np

from edgegaze.model_file import Contents

OLD_FACE_OUTPUTS = 3
"""The number of outputs of a face network in format 2."""
FIT_OUTPUTS = 4
"""The number of outputs that such a network lacks. They say where the face is."""


def upgraded(contents: Contents) -> Contents:
    """Return the `contents` of a personal or site model, with every part that the newest format has.

    Raises a `KeyError` or a `ValueError` if a part is missing or has the wrong shape.
    """
    settings, arrays = dict(contents.settings), dict(contents.arrays)
    if np.shape(arrays.get("network_face_out_bias", ())) == (OLD_FACE_OUTPUTS,):
        # Outputs that are always 0 leave the face where the crop was.
        weight, bias = arrays["network_face_out_weight"], arrays["network_face_out_bias"]
        arrays["network_face_out_weight"] = np.pad(weight, [(0, FIT_OUTPUTS), (0, 0)])
        arrays["network_face_out_bias"] = np.pad(bias, (0, FIT_OUTPUTS))
        arrays["network_face_crop_is_fine"] = np.ones((), np.float32)
    if contents.version < 4 and "correction" in settings:
        # Format 2 kept one eye openness for the whole model. No format before 4 has each sample's openness,
        # or a chosen eye. The arrays named `lessons_*` hold the calibration samples.
        usual = {name: value for name, value in settings["correction"]["usual"].items() if name != "openness"}
        settings["correction"] = settings["correction"] | {"usual": usual, "eye": "both"}
        arrays["lessons_openness"] = np.zeros_like(arrays["lessons_counts"])
    return contents._replace(settings=settings, arrays=arrays)
