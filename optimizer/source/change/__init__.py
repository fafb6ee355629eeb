"""A change: where it comes from, what it touches, and how it is shown and applied."""
