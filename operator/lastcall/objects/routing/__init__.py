"""How requests reach a workload's containers."""
