"""What the syntax shows: who uses what, and the slow patterns."""
