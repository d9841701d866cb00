"""One module a subcommand, each with a function named `command`.

All are imported to print the help, so they import NumPy and anything heavier only when they run.
"""
