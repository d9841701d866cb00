"""These kernels compute the estimators' predictions.

They are Ono, Okabe and Sato's alternating least squares and PCA baseline, Nicolls' dot product, and a sum of
radial basis functions. `edgegaze.estimators` fits them.
"""
