"""This module checks for optional dependencies, and says how to install a missing one."""

from importlib.util import find_spec
from typing import Any

from edgegaze.errors import SetupError

MODULES = {
    "dask": ("distributed",),
    "analysis": ("pymovements",),
    "lsl": ("pylsl",),
    "mqtt": ("paho",),
    "onnx": ("onnx", "onnxruntime"),
    "osc": ("pythonosc",),
    "plot": ("matplotlib",),
    "web": ("starlette", "tomlkit", "uvicorn", "websockets"),
}
"""The modules that each of the package's pip extras provides."""


def require(extra: str, purpose: str) -> None:
    """Raise a `SetupError` with the install command unless the packages of the pip `extra` are installed.

    `purpose` begins the message, and names the feature that needs them, such as "--lsl".
    """
    missing = [module for module in MODULES[extra] if find_spec(module) is None]
    if missing:
        raise SetupError(
            f"{purpose} needs {' and '.join(missing)}: run pip install '.[{extra}]' in the edgegaze folder"
        )


def load_pylsl() -> Any:
    """Import and return the pylsl module.

    Raises a `SetupError` if pylsl or the native liblsl is missing. The wheel for a Raspberry Pi lacks liblsl.
    """
    require("lsl", "--lsl")
    try:
        import pylsl
    except (RuntimeError, OSError) as error:
        raise SetupError(
            "--lsl needs liblsl 1.16 or later: install it as firmware_notes/README.md says, "
            "or set PYLSL_LIB to its file"
        ) from error
    return pylsl
