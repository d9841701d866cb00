"""What every kernel builds on: compiling and caching, passing plans, raw memory and small arithmetic."""
