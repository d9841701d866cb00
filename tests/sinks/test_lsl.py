"""Real pylsl receivers, in a network namespace with loopback alone."""

import csv
import json
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock
from xml.etree import ElementTree

import numpy as np
import pytest

from edgegaze.errors import InputError, SetupError
from edgegaze.records import Caution, Frame, Gaze, Status
from edgegaze.sinks import base, lsl
from edgegaze.system.checks import check_packages
from tests.services import find_program
from tests.sinks.camera import REGIONS


def test_receivers_get_every_sample_and_event_in_order(clip, model, tmp_path):
    find_program("ip")
    alone = [find_program("unshare"), "--map-root-user", "--net"]
    if subprocess.run([*alone, "true"], capture_output=True).returncode:
        pytest.skip("this user may not make a network namespace")
    outputs = ["--lsl", "eyes", "-o", tmp_path / "gaze.csv", "--events", tmp_path / "events.jsonl", *REGIONS]
    track = [sys.executable, "-m", "edgegaze", "track", clip, "-m", model, *outputs]
    receiver = [sys.executable, Path(__file__).with_name("lsl_receiver.py"), "eyes"]
    result = subprocess.run([*alone, *receiver, *track], capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    gaze, events = (json.loads(result.stdout)[name] for name in ("gaze", "events"))

    info = ElementTree.fromstring(gaze["xml"])
    channels = [{field.tag: field.text for field in channel} for channel in info.iter("channel")]
    assert (info.findtext("type"), float(info.findtext("nominal_srate"))) == ("Gaze", pytest.approx(30))
    assert channels[0] == {"label": "x", "eye": "both", "type": "ScreenX", "unit": "normalized"}
    columns = dict(zip((channel["label"] for channel in channels), np.array(gaze["samples"]).T, strict=True))
    rows = list(csv.DictReader((tmp_path / "gaze.csv").read_text().splitlines()))
    assert columns["frame"].tolist() == list(range(105))
    np.testing.assert_allclose(columns["x"], [float(row["x"] or "nan") for row in rows], atol=1e-6)
    assert columns["status"].tolist() == [
        int(info.findtext(f"desc/statuses/{row['status']}")) for row in rows
    ]
    np.testing.assert_allclose(np.diff(gaze["stamps"]), 1 / 30, atol=1e-4)

    written = list(map(json.loads, (tmp_path / "events.jsonl").read_text().splitlines()))
    assert ElementTree.fromstring(events["xml"]).findtext("type") == "Markers"
    assert [json.loads(text) for (text,) in events["samples"]] == written and len(written) > 4
    assert events["stamps"] == pytest.approx([gaze["stamps"][event["frame"]] for event in written], abs=1e-6)


def test_a_cameras_samples_carry_their_capture_time_and_wait_for_nobody(monkeypatch):
    pylsl = MagicMock(local_clock=lambda: time.monotonic() + 1000)
    outlet = pylsl.StreamOutlet.return_value
    outlet.have_consumers.return_value = False
    monkeypatch.setattr(lsl, "load_pylsl", lambda: pylsl)
    for module in (lsl, base):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=time.monotonic))  # and no sleep
    with lsl.LslSink("eyes", None, live=True, rate=None) as sink:
        sink.write(
            Frame(None, 50.0, 7, captured=12.5),
            Gaze(np.nan, np.nan, Status.OK, yaw=3.0, caution=Caution.ONE_EYE, face=2),
        )
    sample, stamp = outlet.push_sample.call_args.args
    assert (sample[0], sample[-6:-2], stamp) == (3, [0, 7, 1, 2], pytest.approx(1012.5, abs=0.2))


@pytest.mark.parametrize("name", ["", "it's", "--model"])
def test_a_name_that_no_receiver_could_ask_for_is_refused(name):
    with pytest.raises(InputError, match="--lsl takes a name"):
        lsl.LslSink(name, None, live=True, rate=None)


def test_a_wheel_without_its_library_has_a_cure(tmp_path, monkeypatch):
    (tmp_path / "pylsl.py").write_text("raise RuntimeError('LSL binary library file was not found.')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "pylsl", raising=False)
    with pytest.raises(SetupError, match="needs liblsl"):
        lsl.LslSink("eyes", None, live=True, rate=None)
    (finding,) = (finding for finding in check_packages() if finding.topic == "lsl extra")
    assert finding.level == "note" and "PYLSL_LIB" in finding.cure
