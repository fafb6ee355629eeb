"""Progress and results for a person at a terminal."""
