"""The kinds and fields that are read, and paths to them."""
