"""Small made-up crops in which gaze and positioning multiply, as the bilinear model assumes."""

import numpy as np

TARGETS = np.array([(x, y) for y in np.linspace(0, 1, 4) for x in np.linspace(0, 1, 5)])


def toy_samples(targets=TARGETS, *, positionings=9, size=40, noise=0.01, seed=0):
    """(I, J, K) float32. The seed changes only the noise."""
    world = np.random.default_rng(7)
    core = world.normal(size=(3, 4, size))
    places = np.column_stack([np.ones(positionings), world.normal(0, 0.5, (positionings, 3))])
    gazes = np.column_stack([np.ones(len(targets)), 0.5 * (targets - 0.5)])
    clean = np.einsum("rsk,ir,js->ijk", core, gazes, places)
    return (clean + np.random.default_rng(seed).normal(0, noise, clean.shape)).astype(np.float32)
