"""What a guest is given: a snapshot of the project, and an interpreter."""
