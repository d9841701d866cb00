"""This package holds the Numba kernels, which do the per-frame numerical work.

Kernels read and write arrays, do no I/O, and import nothing from the rest of edgegaze. They cannot allocate,
so each takes a *plan*: a named tuple of its parameters, its scratch space and the arrays for its results.
"""
