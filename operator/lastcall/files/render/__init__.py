"""Render charts, overlays and what Flux and Argo CD deploy, with helm and kustomize."""
