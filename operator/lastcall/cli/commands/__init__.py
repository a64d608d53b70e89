"""One module for each command. Only the one that is asked for is imported."""
