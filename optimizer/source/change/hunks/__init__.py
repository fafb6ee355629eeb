"""What a change touches, and what has to be seen to run before it counts as judged."""
