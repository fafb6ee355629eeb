"""The supervisor, its versions and their forks, and what each gives up."""
