"""Describing a site by standing in it and looking."""
