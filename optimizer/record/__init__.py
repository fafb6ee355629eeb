"""The folder that a run leaves: its layout, and how it is written and read back."""
