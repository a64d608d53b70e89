"""What well-known servers do at their stop signal, and how to mend each. Pure."""
