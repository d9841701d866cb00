"""The parts of the peers' benchmark and of the aarch64 check that could flatter if they were wrong."""

import numpy as np

from benchmarks.peers import regression, worker
from benchmarks.peers.adapters import Adapter
from tools.aarch64 import check


class Recorder(Adapter):
    def __init__(self):
        self.seen = []

    def __call__(self, image):
        self.seen.append(int(image.max()))
        return None if image.max() == 8 else np.array([len(self.seen)])


def numbered_frames(folder):
    np.save(folder / "frames.npy", np.arange(10, dtype=np.uint8)[:, None, None] * np.ones((4, 6), np.uint8))
    return folder / "frames.npy"


def test_a_block_is_timed_after_its_lead_in(tmp_path):
    peer = Recorder()
    block = worker.times(peer, numbered_frames(tmp_path), 7, 10, [16, 9], 0)
    assert peer.seen == list(range(2, 10))
    assert (len(block["nanoseconds"]), block["answered"]) == (3, 2)
    assert worker.padded(np.ones((4, 6)), [16, 9]).shape == (9, 16)


def test_a_still_is_judged_by_its_third_showing(tmp_path):
    rows = worker.features(Recorder(), numbered_frames(tmp_path))
    assert rows == [None if n == 8 else [3 * n + 3] for n in range(10)]


def test_a_peers_calibration_survives_a_wrong_label_and_a_refusal():
    random = np.random.default_rng(0)
    targets, mixing = random.uniform(0, 1000, (50, 2)), random.normal(size=(2, 6))
    features = targets @ mixing + random.normal(size=(50, 6))
    labels = targets[:40].copy()
    labels[3] += 800
    features[5] = np.nan
    predict, _ = regression.calibrate(features[:40], labels)
    assert abs(predict(features[40:]) - targets[40:]).mean() < 5


def test_only_vector_arithmetic_inside_a_loop_counts_as_neon():
    listing = """
   0:\tfmul\tv1.4s, v1.4s, v2.4s
   4:\tmovi\tv0.2d, #0x0
   8:\tfmadd\ts0, s1, s2, s0
   c:\tb.ne\t4 <kernel+0x4>  // b.any
  10:\tfmla\tv0.4s, v1.4s, v2.4s
  14:\tcbnz\tx3, 10 <kernel+0x10>
  18:\ttbz\tw0, #0, 0 <kernel>
"""
    loops = check.innermost_loops(listing)
    assert [(len(loop), any(map(check.NEON.match, loop))) for loop in loops] == [(3, False), (2, True)]


def test_answers_that_differ_or_say_nothing_fail(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gaze = np.linspace(0, 1, 20).reshape(10, 2)
    for host, emulated, verdict in [
        (gaze, gaze + 1e-6, True),
        (gaze, gaze + 1e-3, False),
        (gaze, np.where(gaze > 0.9, np.nan, gaze), False),
        (0 * gaze, 0 * gaze, False),
    ]:
        np.savez("host.npz", gaze=host)
        np.savez("a53.npz", gaze=emulated)
        assert check.agrees("a53") == verdict
