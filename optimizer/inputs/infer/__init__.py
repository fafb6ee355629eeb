"""What the code's text says about its inputs."""
