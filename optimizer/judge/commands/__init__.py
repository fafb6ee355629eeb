"""The project's own tests and workload, run on both versions."""
