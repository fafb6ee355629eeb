"""Runs a shell command, with probes in its Python processes."""
