"""A project's root, files, git repository, packages and tests."""
