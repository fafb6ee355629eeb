"""Workloads, the race between two versions, and the profile."""
