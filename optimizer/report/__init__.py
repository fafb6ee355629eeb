"""Views of events and results, for a terminal, a CI system and a reviewer."""
