"""What is stored in the cluster about a workload. The operator and the CLI both write it."""
