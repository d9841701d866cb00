"""These modules support every kernel: compiling and caching, passing plans, raw memory and arithmetic.

A *plan* is a named tuple of a kernel's parameters, scratch space and result arrays.
"""
