"""This package works out which way a face looks in the room, and at which zone."""
