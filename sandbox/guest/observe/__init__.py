"""Makes calls, and reports what they did and what they cost."""
