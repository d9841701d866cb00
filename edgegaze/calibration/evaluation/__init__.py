"""This package measures a model on frames that it was not trained on.

The *labels' units* are those of the calibration's targets, such as screen fractions or pixels.
"""
