"""The search for a difference, and whether it went far enough."""
