"""Cutting, resampling, normalising and drawing grey pictures."""
