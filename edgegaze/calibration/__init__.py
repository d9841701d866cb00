"""This package fits a personal model to labelled pictures, and measures how accurate that model is."""
