"""The files that a finished run leaves for a reviewer."""
