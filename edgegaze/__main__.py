"""This module runs the command line for `python -m edgegaze`."""

from edgegaze.cli.app import main

main()
