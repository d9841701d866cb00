"""The message for an optional dependency that is not installed."""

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


def require(extra: str, purpose: str) -> None:
    """Raise, with the cure, unless the extra's packages are installed."""
    missing = [module for module in MODULES[extra] if find_spec(module) is None]
    if missing:
        raise SetupError(
            f"{purpose} needs {' and '.join(missing)}: run pip install '.[{extra}]' in the edgegaze folder"
        )


def load_pylsl() -> Any:
    """The pylsl module, whose wheel for a Raspberry Pi lacks the library that does the work."""
    require("lsl", "--lsl")
    try:
        import pylsl
    except (RuntimeError, OSError) as error:
        raise SetupError(
            "--lsl needs liblsl 1.16 or later: install it as firmware_notes/README.md says, "
            "or set PYLSL_LIB to its file"
        ) from error
    return pylsl
