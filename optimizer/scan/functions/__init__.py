"""Measures one function at a time on grown inputs: here, from the cache or on a cluster."""
