"""What a running drill is made of: its state, its runners and its processes."""
