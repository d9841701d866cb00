"""This package does the commands' work, from opened sources to finished outputs.

Nothing here parses arguments or prints.

Its modules use these terms:

- A *sink* is an output of `track`, which is given each frame's result.
- The *correction* is the regression, fitted to one person, from the networks' gaze rays to screen points.
"""
