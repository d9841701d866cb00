"""This package has one module for each subcommand, with a function `command` whose docstring is its help.

All are imported to print the help, so they import NumPy and anything heavier only when they run.
"""
