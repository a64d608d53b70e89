"""A private, sealed copy of a workload."""

from lastcall.stages.cluster.copy.stage import CopyStage

__all__ = ["CopyStage"]
