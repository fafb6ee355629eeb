"""Keeps credentials and recorded data out of what is shown or sent. Start at `mask.Mask`."""
