"""What a container runs, and how it takes a stop signal."""
