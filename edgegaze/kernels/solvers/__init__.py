"""These kernels compute the estimators' predictions.

They are Ono, Okabe and Sato's alternating least squares and PCA baseline, Nicolls' dot product, and a sum of
radial basis functions. `edgegaze.estimators` fits them.

Its modules use these terms:

- A *plan* is a named tuple of a kernel's parameters, scratch space and result arrays.
- A *positioning* is one deliberate misplacement of the crop on the eye, used in training.
"""
