"""This package holds the scripts that make the weights in edgegaze/vision/weights/."""
