"""Draws, varies and grows recipes."""
