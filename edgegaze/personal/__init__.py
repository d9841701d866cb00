"""This package holds a person's model, the trackers that apply it and learn in use, and gaze events."""
