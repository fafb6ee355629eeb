"""What a program reads besides its arguments: data files, databases and variables."""
