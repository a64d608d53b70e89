"""The operator."""

# Before kopf, which would otherwise import all of the kubernetes package, for 10 MB that nothing uses.
import lastcall.kube.library  # noqa: F401
