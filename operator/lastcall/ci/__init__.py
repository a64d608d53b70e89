"""`lastcall ci`: apply manifests to a cluster, drill their workloads, and keep the reports."""
