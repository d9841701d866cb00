"""This module reads the facts that decide how fast a machine is. An unavailable fact is None or empty."""

import os
import platform
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

VECTOR_FEATURES = ("sse4_2", "avx", "avx2", "fma", "avx512f", "neon", "asimd", "asimdhp", "asimddp", "sve")
"""The flags of /proc/cpuinfo that are reported: the SIMD extensions of x86 and Arm."""
# An Arm kernel names no model, only the part number.
ARM_CORES = {"0xd03": "Cortex-A53", "0xd08": "Cortex-A72", "0xd0b": "Cortex-A76"}
UNDER_VOLTAGE = "under-voltage"
THROTTLE_BITS = (UNDER_VOLTAGE, "frequency capped", "throttled", "soft temperature limit")
"""The meanings of bits 0 to 3 of `vcgencmd get_throttled`, which are set while the cause lasts. Bits 16 to 19
record whether each has occurred since boot.
"""


class Machine(NamedTuple):
    """The facts about a machine that stay the same during a run. `_asdict()` suits JSON."""

    board: str | None
    """The board's model in the device tree, which a PC does not have."""
    system: str
    architecture: str
    bits: int
    """Python's word size, which may be 32 on a 64-bit kernel."""
    cpu: str
    cores: int
    features: tuple[str, ...]
    """Those of `VECTOR_FEATURES` that the processor has."""
    memory_mb: int | None
    """The total memory in MiB."""

    @property
    def is_raspberry_pi(self) -> bool:
        """Whether the board is a Raspberry Pi."""
        return "Raspberry Pi" in (self.board or "")


class Condition(NamedTuple):
    """The facts about a machine that change during a run. Read them before and after a benchmark."""

    governor: str | None
    """The first core's frequency governor, such as "performance"."""
    megahertz: float | None
    """The first core's current clock rate."""
    celsius: float | None
    """The processor's temperature in °C."""
    throttling: tuple[str, ...] | None
    """The entries of `THROTTLE_BITS` that apply to a Pi at present. None if they cannot be read."""
    throttling_since_boot: tuple[str, ...] | None
    """The entries of `THROTTLE_BITS` that have applied at any time since boot. None if they cannot be read.
    """


def read_machine(root: Path = Path("/")) -> Machine:
    """Return the machine's fixed facts. `root` is the folder that holds proc, sys and etc."""
    cpuinfo = read_text(root / "proc/cpuinfo") or ""
    flags = (_field(cpuinfo, "flags|Features") or "").split()
    system = re.search(r'^PRETTY_NAME="?([^"\n]*)', read_text(root / "etc/os-release") or "", re.MULTILINE)
    memory = _field(read_text(root / "proc/meminfo") or "", "MemTotal")
    cpu = ARM_CORES.get(_field(cpuinfo, "CPU part") or "") or _field(cpuinfo, "model name")
    return Machine(
        board=read_text(root / "proc/device-tree/model"),
        system=system[1] if system else platform.platform(terse=True),
        architecture=platform.machine(),
        bits=64 if sys.maxsize > 2**32 else 32,
        cpu=cpu or platform.processor() or platform.machine(),
        cores=os.cpu_count() or 1,
        features=tuple(feature for feature in VECTOR_FEATURES if feature in flags),
        memory_mb=int(memory.split()[0]) // 1024 if memory else None,
    )


def read_condition(root: Path = Path("/")) -> Condition:
    """Return the current clock rate, temperature and throttling. `root` is the folder that holds sys."""
    cpufreq = root / "sys/devices/system/cpu/cpu0/cpufreq"
    return Condition(
        read_text(cpufreq / "scaling_governor"),
        _thousandths(cpufreq / "scaling_cur_freq"),
        _temperature(root),
        *_throttling(root),
    )


def package_version(name: str) -> str | None:
    """Return the installed version of the distribution `name`, or None, without importing it."""
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def read_text(path: Path) -> str | None:
    """Return the text of a small system file without surrounding blanks or NULs, or None if unreadable."""
    try:
        return path.read_text(errors="replace").strip("\0 \n")
    except OSError:
        return None


def _field(text: str, name: str) -> str | None:
    """Return the value of the first "name: value" line whose name matches the pattern `name`, or None."""
    match = re.search(rf"^(?:{name})\s*: *(.+)", text, re.MULTILINE)
    return match[1] if match else None


def _thousandths(path: Path) -> float | None:
    """Return the integer in a file divided by 1000, or None if there is none."""
    text = read_text(path) or ""
    return int(text) / 1000 if text.removeprefix("-").isdecimal() else None


def _temperature(root: Path) -> float | None:
    """Return the processor's temperature in °C, or None.

    The zone is chosen by type, since a laptop's first zone may be its battery or its radio.
    """
    for zone in sorted(root.glob("sys/class/thermal/thermal_zone*")):
        if re.search("cpu|soc|pkg", read_text(zone / "type") or ""):
            return _thousandths(zone / "temp")
    return None


def _throttling(root: Path) -> tuple[tuple[str, ...] | None, tuple[str, ...] | None]:
    """Return a Pi's causes of throttling at present and since boot, each None if it is unknown."""
    try:
        answer = subprocess.run(["vcgencmd", "get_throttled"], capture_output=True, timeout=2).stdout
        bits = int(answer.partition(b"throttled=")[2], 16)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        # vcgencmd needs the video group. Anyone may read the voltage alarm, but it shows only under-voltage.
        for sensor in root.glob("sys/class/hwmon/*"):
            if read_text(sensor / "name") == "rpi_volt" and read_text(sensor / "in0_lcrit_alarm") == "1":
                return (UNDER_VOLTAGE,), None
        return None, None
    now, since_boot = (
        tuple(name for bit, name in enumerate(THROTTLE_BITS, first) if bits >> bit & 1) for first in (0, 16)
    )
    return now, since_boot
