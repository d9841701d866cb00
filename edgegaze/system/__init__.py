"""This package reads facts about the machine, and holds the checks that `edgegaze doctor` makes on it."""
