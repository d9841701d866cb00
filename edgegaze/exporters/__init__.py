"""This package exports the tracker as a C library, and models as ONNX graphs or C headers.

export/README.md specifies their inputs and outputs.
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
