"""The `edgegaze` command."""
