"""Try one more mode in the N-mode SVD, for the head's pose or for the person.

That mode's value is called a condition. The cameras of `eyes.npz` serve as poses.
"""
