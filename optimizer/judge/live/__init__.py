"""Judges a change at the calls that a command makes, in the command's own processes."""
