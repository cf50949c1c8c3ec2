"""A thread for each core, shared by all the photos in hand."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor


def core_count() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Cores:
    """Threads that take tiles. They end when this object is dropped or stopped."""

    def __init__(self, count: int | None = None) -> None:
        self.count = count or core_count()
        self._pool = ThreadPoolExecutor(self.count, "tile")

    def map[Item, Outcome](
        self, function: Callable[[Item], Outcome], items: Iterable[Item]
    ) -> Iterator[Outcome]:
        """Like `map`, in parallel. Unlike a pool's own, it draws only a few items ahead."""
        ahead: deque[Future[Outcome]] = deque()
        for item in items:
            ahead.append(self._pool.submit(function, item))
            if len(ahead) > 2 * self.count:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()

    def stop(self) -> None:
        """Make every `map`, now or later, raise rather than go on."""
        self._pool.shutdown(wait=False, cancel_futures=True)
