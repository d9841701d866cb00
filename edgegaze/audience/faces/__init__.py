"""This package checks tracked faces and their picture for movement, darkness and freezing."""
