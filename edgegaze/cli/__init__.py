"""This package is the `edgegaze` command line."""
