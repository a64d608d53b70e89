"""Share pure work on many items among the cores."""

import os
import pickle
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from math import ceil
from typing import BinaryIO, NoReturn

# A process costs about as much as auditing 50 workloads, and each is read back by this one in turn.
FEWEST_PER_PROCESS = 200
MOST_PROCESSES = 8


def in_forks[T, R](work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`work` may run in a fork, so it must change nothing, and its results must be picklable.

    A pool from multiprocessing takes longer to import than this saves on 500 items, and its workers outlive
    a parent that is killed.
    """
    processes = min(os.process_cpu_count() or 1, len(items) // FEWEST_PER_PROCESS, MOST_PROCESSES)
    # Only there is a fork safe.
    if processes < 2 or sys.platform != "linux" or threading.active_count() > 1:
        return list(map(work, items))
    size = ceil(len(items) / processes)
    own, *others = (items[start : start + size] for start in range(0, len(items), size))
    with ExitStack() as stack:
        pipes: list[BinaryIO] = []
        for share in others:
            pipes.append(_start(work, share, pipes, stack))
        results = list(map(work, own))
        for share, pipe in zip(others, pipes, strict=True):
            done = None
            with suppress(EOFError, pickle.UnpicklingError):
                done = pickle.load(pipe)
            # The fork failed or was killed. If the work itself is at fault, it now raises here.
            results += map(work, share) if done is None else done
    return results


def _start[T](
    work: Callable[[T], object], share: Sequence[T], earlier: list[BinaryIO], stack: ExitStack
) -> BinaryIO:
    """The pipe from which the share's results can be read."""
    reading, writing = os.pipe()
    with os.fdopen(writing, "wb") as sink:
        try:
            pid = os.fork()
        except OSError:
            pid = None
        if pid == 0:
            # With no reader left but the parent, a write fails once that has gone.
            for descriptor in (reading, *(each.fileno() for each in earlier)):
                os.close(descriptor)
            _serve(work, share, sink)
    if pid:
        stack.callback(os.waitpid, pid, 0)
    return stack.enter_context(os.fdopen(reading, "rb"))


def _serve[T](work: Callable[[T], object], share: Sequence[T], sink: BinaryIO) -> NoReturn:
    try:
        # All of it is made before the first write, which waits for the parent to finish its own share.
        sink.write(pickle.dumps(list(map(work, share))))
        sink.flush()
    finally:
        os._exit(0)
