"""Checks of the board, its processor, its heat and its power."""

from collections.abc import Iterator

from edgegaze.system.findings import Finding, Level
from edgegaze.system.machine import UNDER_VOLTAGE, Condition, Machine

PI_THROTTLES_CELSIUS = 80
POWER_CURE = "use the official power supply and a short cable, and give USB devices a powered hub"
VIDEO_GROUP_CURE = "run sudo usermod -aG video $USER, and log in again"
HEAT_CURE = "add a heat sink or a fan, or open the case"


def check_machine(machine: Machine) -> Iterator[Finding]:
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
