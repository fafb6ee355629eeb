"""Takes live values apart, names them and copies them."""
