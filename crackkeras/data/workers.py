"""Batches made in other processes. Threads share one interpreter lock, and so cannot keep up with a GPU."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager

import cv2

from crackkeras.data.rendering.brush import Pixels

MakeBatch = Callable[[int], tuple[Pixels, Pixels]]

_make: MakeBatch


@contextmanager
def in_processes(make: MakeBatch, count: int) -> Iterator[MakeBatch]:
    """Give a function like `make`, which `count` threads can call at once at full speed.

    Workers are forked, and so share the decoded photos. Off Linux that is unsafe, and `make` is given back.
    """
    if count < 2 or sys.platform != "linux":
        yield make
        return
    with ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _begin, (make,)) as workers:
        threads = cv2.getNumThreads()
        cv2.setNumThreads(1)  # OpenCV's own threads would be waited for in a child that does not have them.
        try:
            workers.submit(int).result()  # The first job forks them all.
        finally:
            cv2.setNumThreads(threads)
        yield lambda step: workers.submit(_batch, int(step)).result()


def _begin(make: MakeBatch) -> None:
    global _make
    _make = make
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A worker that outlived a killed run would hold its gigabytes of decoded photos for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)


def _batch(step: int) -> tuple[Pixels, Pixels]:
    return _make(step)
