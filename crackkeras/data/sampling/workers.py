"""Batches made in other processes. Threads share one interpreter lock, and so cannot keep up with a GPU."""

import mmap
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from queue import SimpleQueue

import cv2
import numpy as np

from crackkeras.data.rendering.brush import Pixels

MakeBatch = Callable[[int], tuple[Pixels, Pixels]]

_make: MakeBatch
_slots: list[tuple[Pixels, Pixels]]


@contextmanager
def in_processes(make: MakeBatch, count: int) -> Iterator[MakeBatch]:
    """Give a function like `make`, which `count` threads can call at once at full speed.

    Workers are forked, and so share the decoded photos. Off Linux that is unsafe, and `make` is given back.
    """
    if count < 2 or sys.platform != "linux":
        yield make
        return
    # Batches come back in shared memory, as a pipe would take longer than making them.
    like, free = make(0), SimpleQueue[int]()
    slots = [(_shared(like[0]), _shared(like[1])) for _ in range(count + 1)]
    for slot in range(len(slots)):
        free.put(slot)

    def fetch(step: int) -> tuple[Pixels, Pixels]:
        slot = free.get()
        try:
            workers.submit(_fill, slot, int(step)).result()
            return slots[slot][0].copy(), slots[slot][1].copy()
        finally:
            free.put(slot)

    with ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _begin, (make, slots)) as workers:
        threads = cv2.getNumThreads()
        cv2.setNumThreads(1)  # OpenCV's own threads would be waited for in a child that does not have them.
        try:
            workers.submit(int).result()  # The first job forks them all.
        finally:
            cv2.setNumThreads(threads)
        yield fetch


def _shared(like: Pixels) -> Pixels:
    return np.ndarray(like.shape, like.dtype, mmap.mmap(-1, like.nbytes))


def _begin(make: MakeBatch, slots: list[tuple[Pixels, Pixels]]) -> None:
    global _make, _slots
    _make, _slots = make, slots
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A worker that outlived a killed run would hold its gigabytes of decoded photos for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)


def _fill(slot: int, step: int) -> None:
    for shared, made in zip(_slots[slot], _make(step), strict=True):
        shared[...] = made
