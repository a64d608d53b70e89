"""What Kubernetes objects mean: workloads, containers, ports, selectors, routes and meshes. Pure."""
