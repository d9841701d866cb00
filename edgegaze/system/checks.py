"""This module holds the checks of `edgegaze doctor`, with a remedy for each problem.

No check opens a camera or moves the pointer. Throughout, a "cure" is the remedy that is shown to the user.
"""

import os
import platform
import sys
import tempfile
from collections.abc import Callable, Iterator
from enum import StrEnum
from functools import partial
from importlib import import_module
from typing import NamedTuple

import edgegaze
from edgegaze import desktop, extras
from edgegaze.errors import SetupError
from edgegaze.sources import cameras
from edgegaze.system.machine import UNDER_VOLTAGE, Condition, Machine, package_version
from edgegaze.vision import detector_file

PI_THROTTLES_CELSIUS = 80
"""The temperature in °C from which a Pi is reported as too hot. Raising it delays the report."""
POWER_CURE = "use the official power supply and a short cable, and give USB devices a powered hub"
VIDEO_GROUP_CURE = "run sudo usermod -aG video $USER, and log in again"
HEAT_CURE = "add a heat sink or a fan, or open the case"
REQUIRED = ("numpy", "numba", "llvmlite", "cv2", "av", "PIL")
"""The modules that every installation must be able to import."""
OPENCV_BUILDS = [f"opencv{kind}-python{gui}" for kind in ("", "-contrib") for gui in ("", "-headless")]
"""The pip distributions of OpenCV, all of which install the same `cv2` module."""
REINSTALL = "remove .venv in the edgegaze folder, and run tools/setup.sh there"
PI_CURE = (
    "with the power off, reseat both ends of the cable, and look for camera_auto_detect=1 in "
    "/boot/firmware/config.txt; then rpicam-hello --list-cameras should list it"
)


class Level(StrEnum):
    """The severity of a finding."""

    OK = "ok"
    NOTE = "note"
    """Something that only some uses need."""
    PROBLEM = "problem"


class Finding(NamedTuple):
    """One line of the report: the `topic` that was checked, the `text` of the result, and its severity."""

    topic: str
    text: str
    level: Level = Level.OK
    cure: str | None = None
    """What the user can do about it. It is given whenever the level is not `ok`."""


def run_checks(machine: Machine, condition: Condition) -> Iterator[Finding]:
    """Run every check, on this `machine` in this `condition`, and yield the findings.

    A check that raises becomes a finding itself, since the report is needed most on a broken installation.
    """
    checks: dict[str, Callable[[], Iterator[Finding]]] = {
        "system": partial(check_machine, machine),
        "throttling": partial(check_condition, machine, condition),
        "packages": check_packages,
        "compiler": check_compiler,
        "cache": check_cache,
        "detector": check_detector,
        "cameras": partial(check_cameras, machine),
        "pointer": check_pointer,
    }
    for topic, check in checks.items():
        try:
            yield from check()
        except Exception as error:
            yield Finding(topic, describe(error), Level.PROBLEM, REINSTALL)


def check_machine(machine: Machine) -> Iterator[Finding]:
    """Yield findings on the `machine`'s system and processor. A 32-bit Python is a problem."""
    memory = f"{machine.memory_mb} MB" if machine.memory_mb else None
    system = ", ".join(filter(None, [machine.board, machine.system, machine.architecture, memory]))
    if machine.bits == 64:
        yield Finding("system", system)
    else:
        cure = "install a 64-bit system, such as Raspberry Pi OS (64-bit): Numba has no 32-bit wheels"
        yield Finding("system", f"{system}, with a 32-bit Python", Level.PROBLEM, cure)
    features = f", with {' '.join(machine.features)}" if machine.features else ""
    yield Finding("cpu", f"{machine.cores} x {machine.cpu}{features}")


def check_condition(machine: Machine, condition: Condition) -> Iterator[Finding]:
    """Yield findings on the CPU governor, the temperature and, if `machine` is a Pi, throttling."""
    pi = machine.is_raspberry_pi
    if condition.governor:
        text = condition.governor + (f", at {condition.megahertz:.0f} MHz" if condition.megahertz else "")
        # On a laptop, powersave is the usual governor, and does raise the clock.
        if pi and condition.governor != "performance":
            cure = (
                "for the least latency: "
                "echo performance | sudo tee /sys/devices/system/cpu/cpufreq/policy*/scaling_governor"
            )
            yield Finding("governor", text, Level.NOTE, cure)
        else:
            yield Finding("governor", text)
    if condition.celsius is not None:
        text = f"{condition.celsius:.0f} C"
        if pi and condition.celsius >= PI_THROTTLES_CELSIUS:
            yield Finding("temperature", f"{text}, at which a Pi slows down", Level.PROBLEM, HEAT_CURE)
        else:
            yield Finding("temperature", text)
    if pi:
        yield _throttling(condition)


def _throttling(condition: Condition) -> Finding:
    """Return the finding on a Pi's throttling. Current causes take precedence over earlier ones."""
    for causes, when, level in (
        (condition.throttling, "now", Level.PROBLEM),
        (condition.throttling_since_boot, "earlier since boot", Level.NOTE),
    ):
        if causes:
            cure = POWER_CURE if UNDER_VOLTAGE in causes else HEAT_CURE
            return Finding("throttling", f"{when}: {', '.join(causes)}", level, cure)
    if condition.throttling is None:
        return Finding("throttling", "unknown: vcgencmd gave no answer", Level.NOTE, VIDEO_GROUP_CURE)
    return Finding("throttling", "none since boot")


def check_packages() -> Iterator[Finding]:
    """Yield findings on the versions of edgegaze, its required packages and each optional extra."""
    yield Finding(
        "edgegaze", f"{edgegaze.__version__} on Python {platform.python_version()}, in {sys.prefix}"
    )
    yield from _imports("packages", REQUIRED)
    if len(builds := list(filter(package_version, OPENCV_BUILDS))) > 1:
        cure = f"pip uninstall {' '.join(builds)}, then pip install 'opencv-python-headless<5'"
        yield Finding("packages", f"{' and '.join(builds)} overwrite each other's files", Level.NOTE, cure)
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime would send telemetry on import.
    for extra, modules in extras.MODULES.items():
        try:
            extras.require(extra, "it")
            if extra == "lsl":
                extras.load_pylsl()
        except edgegaze.EdgegazeError as error:
            yield Finding(f"{extra} extra", "not installed", Level.NOTE, str(error))
        else:
            yield from _imports(f"{extra} extra", ("paho.mqtt",) if modules == ("paho",) else modules)


def _imports(topic: str, names: tuple[str, ...]) -> Iterator[Finding]:
    """Import the modules `names`, and yield a finding for each failure and one with the versions.

    Finding a module is not enough: one that was built for another NumPy fails only when it is imported.
    """
    versions = []
    for name in names:
        try:
            versions.append(f"{name} {getattr(import_module(name), '__version__', '')}".strip())
        except Exception as error:
            yield Finding(topic, f"{name} cannot be imported: {describe(error)}", Level.PROBLEM, REINSTALL)
    if versions:
        yield Finding(topic, ", ".join(versions))


def check_compiler() -> Iterator[Finding]:
    """Yield a finding on whether Numba can compile and run code, and for which processor."""
    import numba
    from llvmlite import binding

    if numba.config.DISABLE_JIT:
        yield Finding(
            "compiler", "turned off, so kernels run very slowly", Level.PROBLEM, "unset NUMBA_DISABLE_JIT"
        )
        return
    try:
        numba.njit(lambda value: value + 1)(1)
    except PermissionError:
        cure = "remove MemoryDenyWriteExecute= from the service"
        yield Finding("compiler", "the system forbids running compiled code", Level.PROBLEM, cure)
        return
    target = numba.config.CPU_NAME or binding.get_host_cpu_name()
    if target == "generic":
        cure = "set NUMBA_CPU_NAME to the processor's name in LLVM, such as cortex-a72"
        yield Finding("compiler", "compiles for a generic processor", Level.NOTE, cure)
    else:
        yield Finding("compiler", f"compiles for {target}")


def check_cache() -> Iterator[Finding]:
    """Yield a finding on whether the cache of compiled kernels is writable. Create its folder if need be."""
    from edgegaze.kernels.support.cache_folders import cache_root

    folder = cache_root()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(bytes(4096))
    except OSError as error:
        text = f"{folder}: {error.strerror}, so every start compiles the kernels again"
        yield Finding(
            "cache", text, Level.PROBLEM, "set NUMBA_CACHE_DIR to a writable folder with free space"
        )
        return
    kernels = sum(1 for _ in folder.rglob("*.nbc"))
    yield Finding("cache", f"{folder}, " + (f"{kernels} kernels" if kernels else "empty until the first run"))


def check_detector() -> Iterator[Finding]:
    """Yield a finding on whether the YuNet face detector's file is present, and run it once if so."""
    import numpy as np

    from edgegaze.vision.detectors import YuNet

    blank = np.zeros((64, 64), np.uint8)
    path = detector_file.location()
    if detector_file.is_present():
        YuNet().detect(blank)
        yield Finding("detector", f"built-in, and YuNet at {path}")
        return
    cure = f"run edgegaze doctor --download, or save {detector_file.URL} there"
    if os.path.exists(path):
        yield Finding("detector", f"{path} is damaged or unreadable", Level.PROBLEM, cure)
    else:
        yield Finding("detector", f"built-in. YuNet, which watch uses, is not at {path}", Level.NOTE, cure)


def describe(error: Exception) -> str:
    """Return the type and message of `error` on one line, with the message cut to 200 characters."""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"


def check_cameras(machine: Machine) -> Iterator[Finding]:
    """Yield findings on the attached cameras and, if `machine` is a Pi, on picamera2."""
    if machine.is_raspberry_pi:
        try:
            cameras.load_picamera2()
        except SetupError as error:
            # A Pi may do without picamera2, but one that is there should work.
            absent = isinstance(error.__cause__, ModuleNotFoundError) and error.__cause__.name == "picamera2"
            level = Level.NOTE if absent else Level.PROBLEM
            yield Finding("picamera2", "not found" if absent else "cannot be imported", level, str(error))
        else:
            yield Finding("picamera2", package_version("picamera2") or "installed")
    attached = cameras.list_cameras()
    for camera in attached:
        text = f"{camera.spec} is {camera.model}"
        if camera.spec.startswith("usb") and not os.access(camera.device, os.R_OK | os.W_OK):
            yield Finding("camera", f"{text}, which this user may not open", Level.PROBLEM, VIDEO_GROUP_CURE)
        else:
            yield Finding("camera", text)
    if not attached:
        cure = "plug one in, or use a stream or a video; off Linux none is listed, so just try usb"
        yield Finding("camera", "none found", Level.NOTE, PI_CURE if machine.is_raspberry_pi else cure)


def check_pointer() -> Iterator[Finding]:
    """Yield a finding on whether edgegaze can control the desktop's pointer."""
    try:
        desktop.check_desktop()
    except SetupError as error:
        yield Finding("pointer", "not ready", Level.NOTE, str(error))
    else:
        yield Finding("pointer", f"ready, through {'uinput' if desktop.uses_uinput() else 'pynput'}")
