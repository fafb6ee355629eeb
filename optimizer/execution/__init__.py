"""Runs versions of a project and its commands in a pool of sandboxes. Decides nothing."""
