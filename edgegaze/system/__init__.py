"""Facts about the machine, and the checks that `edgegaze doctor` makes on it."""
