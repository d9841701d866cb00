"""This package trains the gaze networks. docs/model-card.md gives the steps."""
