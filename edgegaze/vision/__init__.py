"""This package has the vision that needs no calibration: images, face detectors, crops and the network."""
