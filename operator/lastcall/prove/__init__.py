"""`lastcall prove`: find a patch on a copy of a workload, and prove it."""
