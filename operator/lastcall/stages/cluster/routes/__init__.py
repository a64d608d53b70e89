"""Which ways into a workload get load."""
