"""Bringing the contents of an older model file up to the newest format. No other module knows the old
ones."""

import numpy as np

from edgegaze.model_file import Contents

OLD_FACE_OUTPUTS, FIT_OUTPUTS = 3, 4
"""The outputs of a face network of format 2, and those that it lacks, which say where the face is."""


def upgraded(contents: Contents) -> Contents:
    """The same personal or site model, with all that the newest format has.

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
        # Format 2 kept one openness for the whole model. None before 4 has each sample's, or a chosen eye.
        usual = {name: value for name, value in settings["correction"]["usual"].items() if name != "openness"}
        settings["correction"] = settings["correction"] | {"usual": usual, "eye": "both"}
        arrays["lessons_openness"] = np.zeros_like(arrays["lessons_counts"])
    return contents._replace(settings=settings, arrays=arrays)
