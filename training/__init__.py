"""The scripts that make the weights in edgegaze/audience/weights/."""
