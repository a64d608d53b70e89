"""What the commands that run a drill share."""
