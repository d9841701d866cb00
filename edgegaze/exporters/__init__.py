"""This package exports the tracker as a C library, and models as ONNX graphs or C headers.

export/README.md specifies their inputs and outputs.

Its modules use these terms:

- A *plan* is a named tuple of a kernel's parameters, scratch space and result arrays.
- A *reading* is one run of the gaze networks on a face, and the array of results that it gives.
- A *face size* is the distance that the eyes would be apart in a frontal view.
- The *correction* is the regression, fitted to one person, from the networks' gaze rays to screen points.
- A *pixel model* estimates one person's gaze directly from the grey levels of their eye crops.
- A crop's *novelty* is its mean squared difference, once normalised, from the nearest calibration example.
- A *blind guess* always answers the centre of the targets. Its mean error is the baseline for other errors.
- The *ROM* is the C library's constants, and the *block* is the state that its caller allocates.
"""

from edgegaze.exporters.c_header import export_c
from edgegaze.exporters.library import export_library
from edgegaze.exporters.onnx_file import export_frame_onnx, export_network_onnx, export_onnx
from edgegaze.exporters.runtime import onnx_estimator, onnx_session

__all__ = [
    "export_c",
    "export_frame_onnx",
    "export_library",
    "export_network_onnx",
    "export_onnx",
    "onnx_estimator",
    "onnx_session",
]
