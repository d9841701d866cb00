"""These modules support every kernel: compiling and caching, passing plans, raw memory and arithmetic."""
