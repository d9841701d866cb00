from pathlib import Path

import numpy as np

from edgegaze import model_file
from edgegaze.audience.site_models.pixel_features import PixelFeatures, new_scratch
from edgegaze.kernels.appearance.recentre import eye_vector
from edgegaze.synthetic import Head, Person, Scene


def released_features():
    return PixelFeatures(model_file.read(Path(__file__).parent / "released" / "site.gaze").arrays)


def test_recentring_finds_the_eyes_of_people_it_never_saw():
    rng, cutter, before, after = np.random.default_rng(0), released_features(), [], []
    for seed in range(4):
        scene, pose = Scene(Person(seed), size=(160, 120)), Head(distance=0.45, yaw=8 * seed - 12)
        image, eyes = scene.render((0.3, 0.2), pose), scene.eye_centres(pose)
        spacing = np.linalg.norm(eyes[1] - eyes[0])
        for guess in eyes + rng.normal(0, 0.06 * spacing, (5, 2, 2)):
            placed = np.array(cutter.place(image, guess))
            before.append(np.linalg.norm(guess - eyes, axis=1) / spacing)
            after.append(np.abs(placed - eyes @ (1, 1j)) / spacing)
    assert np.mean(after) < 0.025 < 0.06 < np.mean(before)


def test_crops_are_those_that_stored_models_were_trained_on():
    """If a change to sampling or normalisation fails this, keep the earlier one for these crops."""
    y, x = np.indices((80, 120))
    image = (120 + 60 * np.sin(x / 3.1 + y / 5.3) + 40 * np.cos(x * y / 200)).astype(np.uint8)
    vector, scratch = released_features().crops(image, (40 + 40j, 70 + 43j)), new_scratch(0)
    eye_vector(image, 40 + 40j, 30 + 3j, -3 + 30j, scratch)
    np.testing.assert_allclose(vector[::40], [-2.307, -0.766, -0.275, -0.945, -1.372], atol=0.01)
    np.testing.assert_allclose(scratch.vector[::50], [-0.564, 0.048, 1.064, 0.949, 0.038], atol=0.01)
