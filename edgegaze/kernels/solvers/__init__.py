"""The estimators' predictions: Ono's alternating least squares and PCA baseline, Nicolls' dot product, and
radial basis functions."""
