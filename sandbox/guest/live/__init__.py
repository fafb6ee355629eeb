"""Watches a command's calls into the project where they happen, and forks there to vary them."""
