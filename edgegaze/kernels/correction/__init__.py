"""The default method's personal correction: its samples, its Gaussian process, and its use on a frame."""
