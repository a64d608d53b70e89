"""Keep workloads' findings up to date, publish them, and warn at `kubectl apply`."""
