"""Servers for coding agents and for editors, as callers of one warm workspace."""
