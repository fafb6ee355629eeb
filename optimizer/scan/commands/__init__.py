"""What a scan learns from the workload, the tests and the scripts, run as whole commands."""
