"""The training's steps, on pools that are made up here."""

import numpy as np
import pytest

from edgegaze.kernels.networks.network import EYE_LOGIT, EYE_OPENNESS, EYE_OUTPUTS, SHARED_HIDING
from edgegaze.synthetic import Person, Scene
from edgegaze.vision.detector_network import DetectorNetwork
from edgegaze.vision.network import FaceReader, Network
from training.gaze import fairface, lids, pool, rendered, turning
from training.gaze.pool import MIRROR, Pool


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder, (eyes, faces) = tmp_path_factory.mktemp("work"), rendered.make(3, seed=0)
    eyes.labels["marks"] = 0, 0, -0.07, 0.05
    for name in ("real", "scanned", "rendered"):
        eyes.save(folder, f"{name}-eyes")
    for name in ("portrait", "rendered", "scanned"):
        faces.save(folder, f"{name}-faces")
    # The photographed pools have a face for each pair of eyes.
    rows = np.arange(len(eyes.labels)) % len(faces.labels)
    Pool(faces.patches[rows], faces.labels[rows]).save(folder, "real-faces")
    Pool(faces.patches[:, :1], np.nan * faces.labels[:, :1]).save(folder, "rough-faces")
    Pool(faces.patches[:, :, ::-1], np.nan * faces.labels).save(folder, "clutter-faces")
    np.savez(folder / fairface.SOURCES, chance=np.full(len(eyes.labels), 0.1))
    (folder / "scenes" / "people").mkdir(parents=True)
    scene = Scene(Person(1001), size=(200, 150))
    (x, y), size = scene.eye_centres().mean(axis=0), np.ptp(scene.eye_centres()[:, 0])
    face = np.float32([[x, y + 0.3 * size, size, 0, 0.9]])
    np.savez(folder / "scenes" / "people" / "face.npz", image=scene.render((0.5, 0.5)), faces=face)
    np.savez(folder / "scenes" / "people" / "room.npz", image=scene.background(), faces=face[:0])
    return folder


@pytest.fixture(scope="module")
def stages():
    pytest.importorskip("torch")
    from training.gaze import stages

    return stages


def test_every_stage_runs_resumes_and_gives_weights_that_the_kernels_read_alike(
    work, stages, capsys, monkeypatch
):
    import torch

    from training.gaze import alarms, model, rebuild
    from training.gaze.crops import standardise

    def run():
        trainer = stages.Trainer(work, length=3e-5)
        return rebuild.detector_arrays(trainer), trainer.eye(trainer.teacher()) | trainer.face()

    monkeypatch.setattr(alarms, "LEAST_LOGIT", -100)
    detector, arrays = run()
    assert "eye: step" in capsys.readouterr().out
    again = run()
    assert "step" not in capsys.readouterr().out
    assert all(
        np.array_equal(array, (again[0] | again[1])[name]) for name, array in (detector | arrays).items()
    )
    DetectorNetwork(detector)

    reader, scene = FaceReader(Network(arrays)), Scene()
    reading = reader.read(scene.render((0.3, 0.3)), scene.eye_centres(), rounds=1)
    eye = model.EyeNetwork(model.EYE).eval()
    eye.load_state_dict(torch.load(work / f"{stages.BLEND.name}.pt")[1])
    crops = reader.plan.eye_crops.copy()
    for crop in crops:
        standardise(crop)
    heads = torch.tensor(reader.plan.reading[10:12] * MIRROR).float()
    expected, other = eye(torch.tensor(crops)[:, None], heads)[0].detach().numpy()
    expected[EYE_LOGIT] += np.clip(other[EYE_LOGIT], -SHARED_HIDING, 0)
    np.testing.assert_allclose(np.delete(reading.each_eye[0], 2), np.delete(expected, 2), atol=0.02)


def test_a_wider_network_starts_with_the_answers_of_the_one_that_it_adopts(work, stages):
    from training.gaze import model, report

    trainer, teacher = stages.Trainer(work), model.EyeNetwork(model.TEACHER)
    trainer.start(teacher, pools := trainer.pools(stages.EYE), stages.EYE)
    crops, targets = trainer.batches(pools, stages.EYE, model.EYE.crop, 0).draw()
    expected = report.read_eyes(Network(np.load(stages.START)), crops, targets[:, 3:5])
    np.testing.assert_allclose(teacher.eval()(crops, targets[:, 3:5])[0].detach(), expected, atol=0.05)


def test_a_few_steps_lower_the_loss(work, stages):
    from training.gaze import losses, model

    trainer, network = stages.Trainer(work), model.EyeNetwork(model.EYE)
    stage = stages.Stage("few", {"scanned-eyes": 16}, 120, 1e-2)
    batch = trainer.batches(pools := trainer.pools(stage), stage, model.EYE.crop, 1).draw()
    before = losses.eye_loss(network.train(), *batch, 0).item()
    trainer.teach_eye(network, stage, pools)
    assert losses.eye_loss(network, *batch, 0).item() < 0.8 * before


def test_those_who_look_at_the_camera_show_how_much_a_teacher_understates(stages):
    from training.gaze.relabel import gaze_of

    random, count = np.random.default_rng(0), 4000
    is_looking, lenses = random.random((2, count)) < 0.4
    head, gaze = random.normal(0, 0.3, (count, 2)), random.normal(0, 0.2, (count, 2)) * ~is_looking[:, None]
    read = np.add(gaze, [0, 0.05])
    read[:, 0] = head[:, 0] + (gaze - head)[:, 0] * np.where(lenses, 0.7, 0.9)
    labels, outputs = np.zeros((count, 2), pool.EYE_LABELS), np.zeros((count, 2, EYE_OUTPUTS))
    labels["head"], labels["spectacles"] = head[:, None] * MIRROR, lenses[:, None]
    outputs[..., :2], outputs[..., 2] = read[:, None] * MIRROR, -3
    np.testing.assert_allclose(gaze_of(outputs, labels, is_looking), gaze, atol=0.005)


def test_lids_that_the_teachers_dispute_stay_unknown():
    labels, outputs = np.zeros((4, 2), pool.EYE_LABELS), np.zeros((4, 2, EYE_OUTPUTS))
    labels["visible"], labels["openness"] = 1, [[1.0], [0.3], [0.3], [1.0]]
    labels["marks"][..., lids.UPPER_LID] = [[-0.08], [0.02], [-0.02], [-0.08]]
    outputs[..., EYE_OPENNESS], outputs[..., EYE_LOGIT] = [[0.9], [0.3], [0.4], [0.9]], [[5], [5], [5], [-5]]
    judged = lids.judged(labels, outputs)[:, 0]
    np.testing.assert_allclose(judged["openness"], [0.95, 0, np.nan, np.nan])
    assert judged["visible"].tolist() == [1, 1, 1, 0]
    assert np.isfinite(judged["gaze"][:, 0]).tolist() == [True, False, False, False]


def test_a_turned_face_moves_its_nose_the_way_that_it_turns():
    face = np.zeros(pool.FACE_PATCH, np.uint8)
    face[50:53, 46:50] = 255
    depth = np.full(pool.FACE_PATCH, 10, np.float32)
    for to, move in (((0.3, 0), (10 * np.sin(0.3), 0)), ((0, 0.3), (0, -10 * np.sin(0.3) - 0.56))):
        seen = turning.turned(face, depth, np.zeros(2), np.array(to)).astype(float)
        centre = [np.average(axis, weights=seen) for axis in np.indices(seen.shape)[::-1]]
        np.testing.assert_allclose(centre, np.add((47.5, 51), move), atol=0.3)
