"""The run record, and the views of it: terminal, JSON and timings."""
