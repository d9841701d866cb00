import json
import os
import sys
from types import SimpleNamespace

import pytest

from edgegaze.sources import cameras
from edgegaze.system import checks
from edgegaze.system.checks import run_checks
from edgegaze.system.machine import Condition, read_condition, read_machine

PI_FILES = {
    "proc/device-tree/model": "Raspberry Pi 4 Model B Rev 1.4\0",
    "proc/cpuinfo": "processor\t: 0\nFeatures\t: fp asimd evtstrm crc32 cpuid\nCPU part\t: 0xd08\n",
    "proc/meminfo": "MemTotal:        3884032 kB\n",
    "etc/os-release": 'NAME="Debian"\nPRETTY_NAME="Debian GNU/Linux 12 (bookworm)"\n',
    "sys/devices/system/cpu/cpu0/cpufreq/scaling_governor": "ondemand\n",
    "sys/devices/system/cpu/cpu0/cpufreq/scaling_cur_freq": "600000\n",
    "sys/class/thermal/thermal_zone0/type": "cpu-thermal\n",
    "sys/class/thermal/thermal_zone0/temp": "81500\n",
    "sys/class/hwmon/hwmon1/name": "rpi_volt\n",
    "sys/class/hwmon/hwmon1/in0_lcrit_alarm": "1\n",
}


@pytest.fixture
def pi(tmp_path, monkeypatch):
    """The files of a hot Pi 4 on a weak power supply, with no vcgencmd."""
    for name, text in PI_FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setenv("PATH", str(tmp_path))
    return tmp_path


def by_topic(findings):
    findings = list(findings)
    assert all(bool(finding.cure) == (finding.level != "ok") for finding in findings)
    return {finding.topic: finding for finding in findings}


def test_a_pi_is_read(pi):
    machine = read_machine(pi)
    assert machine.is_raspberry_pi
    assert (machine.board, machine.system) == (
        "Raspberry Pi 4 Model B Rev 1.4",
        "Debian GNU/Linux 12 (bookworm)",
    )
    assert (machine.cpu, machine.features, machine.memory_mb) == ("Cortex-A72", ("asimd",), 3793)
    assert read_condition(pi) == Condition("ondemand", 600, 81.5, ("under-voltage",), None)


def test_a_machine_that_tells_nothing(pi):
    assert not read_machine(pi / "empty").is_raspberry_pi
    assert read_condition(pi / "empty") == Condition(None, None, None, None, None)


@pytest.mark.parametrize(
    ("answer", "level", "text", "cure"),
    [
        ("throttled=0x0", "ok", "none since boot", ""),
        ("throttled=0x50005", "problem", "now: under-voltage, throttled", "power supply"),
        ("throttled=0x80008", "problem", "now: soft temperature limit", "fan"),
        ("throttled=0x20000", "note", "earlier since boot: frequency capped", "fan"),
        ("cannot open /dev/vcio", "note", "unknown: vcgencmd gave no answer", "video"),
    ],
)
def test_throttling(pi, answer, level, text, cure):
    (pi / "sys/class/hwmon/hwmon1/in0_lcrit_alarm").write_text("0")
    (pi / "vcgencmd").write_text(f"#!/bin/sh\necho {answer}\n")
    (pi / "vcgencmd").chmod(0o755)
    found = by_topic(checks.check_condition(read_machine(pi), read_condition(pi)))
    assert (found["throttling"].level, found["throttling"].text) == (level, text)
    assert cure in (found["throttling"].cure or "")
    assert (found["temperature"].level, found["governor"].level) == ("problem", "note")


def test_32_bits(pi):
    found = by_topic(checks.check_machine(read_machine(pi)._replace(bits=32)))
    assert "64-bit" in found["system"].cure


@pytest.mark.parametrize(
    ("module", "level", "cure"),
    [
        ("raise ValueError('numpy.dtype size changed')", "problem", "pip install numpy=="),
        ("raise ModuleNotFoundError(name='picamera2')", "note", "--system-site-packages"),
        ("raise ModuleNotFoundError(name='libcamera')", "problem", "apt install"),
    ],
)
def test_picamera2_that_cannot_be_imported(pi, monkeypatch, module, level, cure):
    (pi / "picamera2.py").write_text(module)
    monkeypatch.syspath_prepend(pi)
    monkeypatch.delitem(sys.modules, "picamera2", raising=False)
    monkeypatch.setattr(cameras, "usb_cameras", list)
    found = by_topic(checks.check_cameras(read_machine(pi)))
    assert found["picamera2"].level == level and cure in found["picamera2"].cure
    assert "cable" in found["camera"].cure


def test_cameras_are_listed_by_what_to_type(pi, monkeypatch):
    library = SimpleNamespace(global_camera_info=lambda: [{"Id": "/base/i2c/imx708", "Model": "imx708"}])
    monkeypatch.setitem(sys.modules, "picamera2", SimpleNamespace(Picamera2=library))
    monkeypatch.setattr(
        cameras, "usb_cameras", lambda: [cameras.AttachedCamera("usb", "C920", str(pi / "video0"))]
    )
    _, ribbon, webcam = checks.check_cameras(read_machine(pi))
    assert (ribbon.text, ribbon.level) == ("picamera is imx708", "ok")
    assert webcam.level == "problem" and "usermod" in webcam.cure


def test_a_check_that_crashes_does_not_end_the_report(pi, monkeypatch):
    monkeypatch.setattr(checks, "check_compiler", lambda: 1 / 0)
    found = by_topic(run_checks(read_machine(pi / "empty"), read_condition(pi)))
    assert "ZeroDivisionError" in found["compiler"].text
    assert "camera" in found


def test_a_sound_installation_without_the_detector_file(cli, tmp_path):
    result = cli(
        "doctor", env=os.environ | {"EDGEGAZE_MODELS": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert "numba 0." in result.stdout and "doctor --download" in result.stdout
    assert result.stdout.endswith("No problems found.\n")
    # No download, and no device id from ONNX Runtime's telemetry.
    assert {path.name for path in tmp_path.iterdir()} <= {"edgegaze", "matplotlib"}


def test_a_broken_installation(cli, tmp_path):
    (tmp_path / "av.py").write_text("raise ImportError('libavcodec is\\nmissing')")
    (tmp_path / "face_detection_yunet_2023mar.onnx").write_text("cut short")
    faults = {
        "PYTHONPATH": str(tmp_path),
        "EDGEGAZE_MODELS": str(tmp_path),
        "NUMBA_CACHE_DIR": str(tmp_path / "av.py"),
        "NUMBA_DISABLE_JIT": "1",
    }
    result = cli("doctor", "--json", env=os.environ | faults)
    problems = [row for row in json.loads(result.stdout)["findings"] if row["level"] == "problem"]
    assert result.returncode == 1
    assert [row["topic"] for row in problems] == ["packages", "compiler", "cache", "detector"]
    assert problems[0]["text"] == "av cannot be imported: ImportError: libavcodec is missing"
    assert all(row["cure"] for row in problems)
