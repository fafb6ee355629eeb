"""Runs tasks on a Dask cluster. Needs the `cluster` extra."""
