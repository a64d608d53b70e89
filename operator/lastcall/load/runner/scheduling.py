"""Asks Linux to run this process promptly when it wakes."""

import os
import platform
import struct
import sys
from contextlib import suppress

SLICE_NANOSECONDS = 100_000
_SCHED_SETATTR = {"x86_64": 314, "aarch64": 274}
_KEEP_POLICY = 0x08
# struct sched_attr: size, policy, flags, nice, priority, runtime, deadline, period.
_ATTRIBUTES = struct.Struct("IIQiIQQQ")


def ask_for_short_slices() -> None:
    """On a busy node, a probe that waits for its turn has no request open on a pod with quick replies.

    Since Linux 6.12 any process may ask for shorter turns, which come sooner. Its share of the CPU stays the
    same. Older kernels ignore the request.
    """
    if sys.platform == "linux" and (number := _SCHED_SETATTR.get(platform.machine())):
        with suppress(ImportError, OSError):
            import ctypes

            nice = os.getpriority(os.PRIO_PROCESS, 0)
            attributes = _ATTRIBUTES.pack(_ATTRIBUTES.size, 0, _KEEP_POLICY, nice, 0, SLICE_NANOSECONDS, 0, 0)
            ctypes.CDLL(None).syscall(number, 0, attributes, 0)
