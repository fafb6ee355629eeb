"""The model that runs on this machine, with no server."""
