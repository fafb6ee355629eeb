"""What the original does: its domain, its inputs and their outcomes."""
