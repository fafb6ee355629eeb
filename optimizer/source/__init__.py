"""Finds a target and its context, and splices a rewrite into a patch. Runs none of it."""
