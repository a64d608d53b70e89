"""The pods that send a drill's load."""
