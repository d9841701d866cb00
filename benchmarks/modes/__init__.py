"""One more mode in the N-mode SVD, with the cameras of `eyes.npz` as poses and its people as identities."""
