"""A model proposes faster Python functions. Only measurements decide."""
