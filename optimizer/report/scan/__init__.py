"""The formats of a scan."""
