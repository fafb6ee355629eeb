"""Imports one version of the project."""
