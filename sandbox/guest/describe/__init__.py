"""Turns annotations into shapes, and example calls into recipes."""
