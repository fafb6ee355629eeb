"""The one comparison of two outcomes."""
