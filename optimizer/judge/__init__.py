"""The baseline, the one comparison and the statistics. Knows no model."""
