"""These kernels track one face or many, and join the other kernels into one call for each frame."""
