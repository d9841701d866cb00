"""This package does the commands' work, from opened sources to finished outputs.

Nothing here parses arguments or prints.
"""
