"""Records the calls that a command makes, and replays them."""
