"""Follow a workload's pods and logs through a rollout."""
