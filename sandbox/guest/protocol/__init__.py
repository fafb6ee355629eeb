"""All that passes between host and guest, as typed messages on the standard library alone."""
