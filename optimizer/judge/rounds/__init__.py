"""Judges changes that build on one another, where the target is more than a function."""
