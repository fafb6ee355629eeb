"""Takes a candidate apart, and holds it to the rules."""
