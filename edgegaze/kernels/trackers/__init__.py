"""The trackers of one face and of many, which join the other kernels into one call a frame."""
