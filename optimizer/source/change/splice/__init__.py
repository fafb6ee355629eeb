"""Puts a rewrite into its file."""
